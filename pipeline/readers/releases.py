"""Read a folder in the Hugging Face layout, such as `publish` writes."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import InputError
from replytree.pipeline.arrow.columns import conformed, find, take_rows
from replytree.pipeline.readers.tables import read_cells
from replytree.pipeline.store.merge import thread_keys
from replytree.schema import THREADS


def release_files(folder: Path, table: str = "data") -> list[Path]:
    """List a table's files in one of the forms that a release holds. Other folders have none."""
    if not (folder / "README.md").is_file():
        return []
    endings = ("parquet", "jsonl", "csv") if (folder / "release.json").is_file() else ("parquet",)
    return next(filter(None, (sorted(folder.glob(f"{table}/*.{ending}")) for ending in endings)), [])


def read_facts(paths: Sequence[Path]) -> pa.Table:
    """Read the `threads` tables of releases."""
    facts = []
    for path in paths:
        cells = read_cells(path)
        try:
            facts.append(conformed(cells, THREADS))
        except pa.ArrowInvalid as error:
            raise InputError(f"{path} is not a release's table of threads ({error})") from error
    return pa.concat_tables(facts)


def with_facts(batch: Batch, facts: pa.Table) -> Batch:
    """Restore what posts do not say, such as that a thread must not be trained on."""
    known = take_rows(facts, find(thread_keys(batch.threads), thread_keys(facts)))
    columns = {name: pc.coalesce(known[name], batch.threads[name]) for name in THREADS.names}
    return Batch(batch.posts, pa.table(columns, THREADS))

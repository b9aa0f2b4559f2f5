"""Write the formats of a release that are tables in the Hugging Face layout."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa

from replytree.batch import Batch
from replytree.model.flatten import flatten_batch
from replytree.model.threads import labels
from replytree.pipeline.writers.tables import write_table

# A file is written when this much waits for it, measured in memory.
_FILE_BYTES = 48 * 2**20


class ParquetFormat:
    """Writes posts and their threads as Parquet. Subclasses change what is written, or how."""

    suffix: ClassVar[str] = "parquet"
    # Each table's name and folder. The first is the one that loads by default.
    folders: ClassVar[dict[str, str]] = {"posts": "data", "threads": "threads"}
    # Why the release is refused, if nothing gets written.
    needs: ClassVar[str] = "threads"
    # What the card tells `datasets` about reading the files.
    loading_options: ClassVar[dict[str, Any]] = {}

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.schemas: dict[str, pa.Schema] = {}
        # Rows by table and split.
        self.rows: Counter[tuple[str, str]] = Counter()
        self._buffers: dict[tuple[str, str], list[pa.Table]] = defaultdict(list)
        self._files: Counter[tuple[str, str]] = Counter()

    def usable(self, batch: Batch) -> Batch:
        """Return the threads that this format can use."""
        return batch

    def add(self, batch: Batch, split: str) -> None:
        self._put("posts", split, batch.posts)
        self._put("threads", split, _public_threads(batch))

    def finish(self) -> None:
        for table, split in list(self._buffers):
            self._write(table, split)

    def pattern(self, table: str, split: str = "*") -> str:
        return f"{self.folders[table]}/{split}-*.{self.suffix}"

    def _put(self, table: str, split: str, rows: pa.Table) -> None:
        if len(rows):
            self.schemas[table] = rows.schema
            self.rows[table, split] += len(rows)
            self._buffers[table, split].append(rows)
            if sum(part.nbytes for part in self._buffers[table, split]) >= _FILE_BYTES:
                self._write(table, split)

    def _write(self, table: str, split: str) -> None:
        path = self.folder / self.pattern(table, split).replace("*", f"{self._files[table, split]:05}")
        write_table(pa.concat_tables(self._buffers.pop((table, split))), path)
        self._files[table, split] += 1


class JsonLinesFormat(ParquetFormat):
    suffix = "jsonl"


class CsvFormat(ParquetFormat):
    suffix = "csv"
    # Or a comment that says "null" or "NA" would be read as missing.
    loading_options: ClassVar[dict[str, Any]] = {"keep_default_na": False, "na_values": [""]}


class BenchmarkFormat(ParquetFormat):
    """Writes threads as a flat page shows them, and their true links apart."""

    folders: ClassVar[dict[str, str]] = {"posts": "data", "answers": "answers"}
    needs = "stated or nested links"

    def usable(self, batch: Batch) -> Batch:
        return batch.take(batch.any_by_thread(labels(batch) >= 0))

    def add(self, batch: Batch, split: str) -> None:
        answers = batch.posts.select(["site", "thread_id", "post_id", "parent_id", "parent_source"])
        self._put("posts", split, flatten_batch(batch).posts)
        self._put("answers", split, answers.filter(labels(batch) >= 0))


def _public_threads(batch: Batch) -> pa.Table:
    """Drop the time of fetching, which would make releases of the same content differ."""
    return batch.threads.drop_columns("fetched_at")

"""Bring exports, saved pages and tables into a dataset or one table."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.messages import pluralize
from replytree.pipeline.arrow.columns import as_mask, with_columns
from replytree.pipeline.arrow.quotes import with_quotes
from replytree.pipeline.readers import ImportReport, ReadOptions, Source, read_batches
from replytree.pipeline.readers.detect import as_list
from replytree.pipeline.readers.link_rules import with_given_rules
from replytree.pipeline.readers.report import InputFault
from replytree.pipeline.store import DatasetWriter, checked_output, record_output
from replytree.pipeline.store.merge import merge_into
from replytree.pipeline.writers.tables import is_table_path, require_table_path, write_batches, write_table
from replytree.progress import progress

logger = logging.getLogger("replytree")

_FAULTS = pa.schema(dict.fromkeys(InputFault._fields, pa.string()) | {"row": pa.int64()})


@dataclass(repr=False)
class ImportSummary:
    """Counts the input. `comments` counts neither roots nor placeholders; `replies` answer a comment."""

    output: Path
    threads: int = 0
    comments: int = 0
    replies: int = 0
    # Of the threads, those that the dataset had already.
    threads_merged: int = 0
    tally: ImportReport = field(default_factory=ImportReport)

    def __repr__(self) -> str:
        return "\n".join([*(line for _, line in self.tally.lines()), self.sentence])

    @property
    def sentence(self) -> str:
        files = ", ".join(f"{count:,} {name}" for name, count in self.tally.formats.items() if count)
        origin = files and f" from {files}"
        merged = f"; {self.threads_merged:,} of the threads were there already" if self.threads_merged else ""
        return (
            f"Imported {pluralize(self.comments, 'comment')} ({self.replies:,} in reply to another) "
            f"in {pluralize(self.threads, 'thread')}{origin} into {self.output}{merged}."
        )

    def count(self, batch: Batch) -> None:
        self.threads += len(batch)
        self.comments += int(np.sum(batch.threads["comments_found"]))
        roots = batch.posts["post_id"].take(batch.starts[batch.thread_of_row])
        is_reply = as_mask(pc.not_equal(batch.posts["parent_id"], roots)) & ~as_mask(batch.posts["deleted"])
        self.replies += int(is_reply.sum())


def import_files(
    sources: Source | Sequence[Source],
    output: str | Path,
    *,
    faults: str | Path | None = None,
    **reading: Any,
) -> ImportSummary:
    """Write one table, or add to a dataset, where a stored thread is merged with its new copy.

    `faults` names a table in which to list every fault. `reading` takes the fields of `ReadOptions`.
    """
    sources, output, options = as_list(sources), Path(output), ReadOptions(**reading)
    is_table = is_table_path(output)
    output = checked_output(output, sources, is_added_to=not is_table)
    if faults is not None:
        require_table_path(faults := checked_output(faults, sources))
        if faults.resolve() == output.resolve():
            raise UsageError("the faults and the output must be different files")
    summary = ImportSummary(output)
    with progress("Importing posts") as advance:

        def counted() -> Iterator[Batch]:
            for batch in read_batches(sources, options, summary.tally, output):
                summary.count(batch)
                advance(len(batch.posts))
                yield batch
            if not summary.threads:
                reasons = " ".join(line for _, line in summary.tally.lines())
                raise InputError(f"the input holds no posts, so nothing was written. {reasons}".rstrip(". "))

        if is_table:
            write_batches(map(with_quotes, counted()), output)
        else:
            _add_to_dataset(counted(), output, options, summary)
    record_output(sources, output, "import")
    if faults is not None:
        listed = [fault._asdict() for fault in chain.from_iterable(summary.tally.faults.values())]
        write_table(pa.Table.from_pylist(listed, _FAULTS), faults)
    for level, line in summary.tally.lines():
        logger.log(level, "%s", line)
    return summary


def _add_to_dataset(
    batches: Iterator[Batch], folder: Path, options: ReadOptions, summary: ImportSummary
) -> None:
    # Bad input usually shows by the first batch, and then no folder is made.
    batches = chain([next(batches)], batches)
    with DatasetWriter(folder) as writer:

        def store(batch: Batch) -> None:
            summary.tally.leave_out("forgotten thread", len(batch) - len(writer.put(batch)))

        stored_ids = set(writer.dataset.threads()["thread_id"].to_pylist())
        if not stored_ids:
            _in_background(store, map(with_quotes, batches))
            return
        for batch in batches:
            keys = zip(*(batch.threads[name].to_pylist() for name in ("site", "thread_id")), strict=True)
            ids = [writer.stored_id(site, thread_id) for site, thread_id in keys]
            if stored := Batch.concat(writer.dataset.batches(stored_ids.intersection(ids))):
                summary.threads_merged += len(stored)
                batch = with_given_rules(merge_into(_with_ids(batch, ids), stored), options)
            if not (batch.posts.equals(stored.posts) and batch.threads.equals(stored.threads)):
                store(with_quotes(batch))


def _in_background(store: Callable[[Batch], None], batches: Iterator[Batch]) -> None:
    """Store each batch while the next is being read."""
    with ThreadPoolExecutor(1) as background:
        storing = background.submit(store, next(batches))
        for batch in batches:
            storing.result()
            storing = background.submit(store, batch)
        storing.result()


def _with_ids(batch: Batch, thread_ids: list[str]) -> Batch:
    ids = pa.array(thread_ids, pa.string())
    posts = with_columns(batch.posts, thread_id=ids.take(batch.thread_of_row))
    return Batch(posts, with_columns(batch.threads, thread_id=ids))

"""Bring exports, saved pages and tables into a dataset or one table."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.errors import InputError, UsageError
from replytree.messages import pluralize
from replytree.pipeline.arrow.columns import as_mask
from replytree.pipeline.arrow.quotes import with_quotes
from replytree.pipeline.readers import ImportReport, ReadOptions, Source, read_batches
from replytree.pipeline.readers.detect import as_list
from replytree.pipeline.readers.identities import remember_identities
from replytree.pipeline.readers.link_rules import with_given_rules
from replytree.pipeline.readers.report import InputFault
from replytree.pipeline.store import DatasetWriter, checked_output, is_dataset, record_output
from replytree.pipeline.store.importer import Importer, MergeCounts
from replytree.pipeline.store.sites import SiteRecords
from replytree.pipeline.store.tombstones import Tombstones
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
    # Of those, the ones left as they were, since much would be lost or their ids belong to other posts.
    threads_held: int = 0
    # Stored posts that the input shows to have been deleted or rewritten.
    posts_removed: int = 0
    warnings: list[str] = field(default_factory=list)
    tally: ImportReport = field(default_factory=ImportReport)

    def __repr__(self) -> str:
        return "\n".join([*(line for _, line in self.tally.lines()), *self.warnings, self.sentence])

    @property
    def sentence(self) -> str:
        files = ", ".join(f"{count:,} {name}" for name, count in self.tally.formats.items() if count)
        origin = files and f" from {files}"
        merged = f"; {self.threads_merged:,} of the threads were there already" if self.threads_merged else ""
        if self.posts_removed:
            merged += (
                f", and {pluralize(self.posts_removed, 'stored post')} had since been deleted or rewritten"
            )
        return (
            f"Imported {pluralize(self.comments, 'comment')} ({self.replies:,} in reply to another) "
            f"in {pluralize(self.threads, 'thread')}{origin} into {self.output}{merged}."
        )

    def count(self, batch: Batch) -> None:
        self.threads += len(batch)
        self.comments += int(np.sum(batch.threads["comments_found"]))
        roots = batch.posts["post_id"].take(batch.root_of_row)
        is_reply = as_mask(pc.not_equal(batch.posts["parent_id"], roots)) & ~as_mask(batch.posts["deleted"])
        self.replies += int(is_reply.sum())


def import_files(
    sources: Source | Sequence[Source],
    output: str | Path,
    *,
    faults: str | Path | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> ImportSummary:
    """Write one table, or add to a dataset, where a stored thread is merged with its new copy.

    `overwrite` takes the input as the newest copy, even where it looks older or would remove much.
    `faults` names a table in which to list every fault. `reading` takes the fields of `ReadOptions`.
    """
    sources, output, options = as_list(sources), Path(output), ReadOptions(**reading)
    is_table = is_table_path(output)
    output = checked_output(output, [*sources, options.articles], is_added_to=not is_table)
    if faults is not None:
        require_table_path(faults := checked_output(faults, [*sources, options.articles]))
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
            _add_to_dataset(counted(), sources, options, summary, overwrite)
    record_output(sources, output, "import")
    if faults is not None:
        listed = [fault._asdict() for fault in chain.from_iterable(summary.tally.faults.values())]
        write_table(pa.Table.from_pylist(listed, _FAULTS), faults)
    for level, line in summary.tally.lines():
        logger.log(level, "%s", line)
    for warning in summary.warnings:
        logger.warning("%s", warning)
    return summary


def _add_to_dataset(
    batches: Iterator[Batch],
    sources: Sequence[Source],
    options: ReadOptions,
    summary: ImportSummary,
    overwrite: bool,
) -> None:
    # Bad input usually shows by the first batch, and then no folder is made.
    batches, report = chain([next(batches)], batches), summary.tally
    with DatasetWriter(summary.output) as writer:
        paths = (Path(source).expanduser() for source in sources if isinstance(source, str | Path))
        for dataset in (datasets := list(filter(is_dataset, paths))):
            _inherit_tombstones(writer, dataset)
        importer = Importer(writer, partial(with_given_rules, options=options), overwrite=overwrite)

        def remembered(batch: Batch) -> Batch:
            # Before the batch is stored, so that a kill leaves no digest whose key is lost.
            remember_identities(writer.folder, report)
            return batch

        importer.add(map(remembered, batches), report.withdrawn)
        for dataset in datasets:
            writer.sites.update(SiteRecords(dataset))
    counts = importer.counts
    summary.threads_merged, summary.threads_held = counts.merged, counts.held + counts.reused
    summary.posts_removed = counts.removed_posts
    report.leave_out("forgotten thread", counts.forgotten)
    report.leave_out("thread that the site has since withdrawn", counts.withdrawn)
    report.leave_out("post that has since been edited or deleted", counts.outdated_posts)
    summary.warnings = list(_warnings(counts))


def _inherit_tombstones(writer: DatasetWriter, source: Path) -> None:
    """Take over what another dataset has forgotten, so that it stays out here too."""
    if not (forgotten := Tombstones(source)) or forgotten.is_within(writer.forgotten):
        return
    if len(writer.dataset.threads()) or writer.forgotten:
        # Lists with different salts cannot be joined.
        logger.warning(
            "what %s has forgotten is not kept out of %s; run `forget` there too", source, writer.folder
        )
    else:
        writer.forgotten = forgotten.copied_to(writer.folder)


def _warnings(counts: MergeCounts) -> Iterator[str]:
    if counts.withdrawn or counts.outdated_posts:
        yield "the dataset is newer than what was left out; to take the input anyway, add --overwrite"
    if counts.held:
        yield (
            f"held back: {pluralize(counts.held, 'stored thread')} would lose much, and will not be"
            " published; if the loss is real, import again with --overwrite"
        )
    if counts.reused:
        yield (
            f"held back: the ids of {pluralize(counts.reused, 'thread')} belong to other stored posts;"
            " give --site to store them apart, or --overwrite to replace the stored ones"
        )

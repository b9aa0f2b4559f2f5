"""Read anything that counts as IN, as batches of whole threads."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from replytree.assembly import assemble
from replytree.batch import Batch
from replytree.errors import InputError
from replytree.pipeline.arrow.columns import common_schema, conformed
from replytree.pipeline.arrow.quotes import with_quotes
from replytree.pipeline.readers.detect import Source, SourceDetector, as_list
from replytree.pipeline.readers.link_rules import with_given_rules
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.releases import read_facts, with_facts
from replytree.pipeline.readers.report import ImportReport, InputFault
from replytree.pipeline.readers.tables import read_tables
from replytree.pipeline.readers.tables.grouping import BATCH_BYTES
from replytree.pipeline.store.merge import each_thread_once
from replytree.pipeline.writers.thread_flags import flagged_posts, with_unset_flags
from replytree.records import Thread
from replytree.schema import INPUT_ROW, POSTS

__all__ = ["ImportReport", "ReadOptions", "Source", "as_frame", "load", "read_batches"]

logger = logging.getLogger("replytree")

# What a post takes as Python objects, beside its text.
_BYTES_PER_POST = 1000


def load(source: Source | Sequence[Source], **options: Any) -> pd.DataFrame:
    """Read datasets, exports, saved pages or tables as a DataFrame of posts.

    `options` are the fields of `ReadOptions`.
    """
    options.setdefault("find_quotes", True)
    return as_frame(read_batches(source, ReadOptions(**options)))


def as_frame(batches: Iterable[Batch]) -> pd.DataFrame:
    tables = list(map(flagged_posts, batches))
    schema = common_schema([POSTS, *(table.schema for table in tables)])
    posts = pa.concat_tables([schema.empty_table(), *(conformed(table, schema) for table in tables)])
    frame: pd.DataFrame = with_unset_flags(posts).to_pandas()
    return frame.drop(columns=INPUT_ROW, errors="ignore")


def read_batches(
    sources: Source | Sequence[Source],
    options: ReadOptions | None = None,
    report: ImportReport | None = None,
    output: Path | None = None,
) -> Iterator[Batch]:
    """Read datasets, then exports, then tables. Omissions and repairs go to `report`, or the log.

    `output` is passed over if it lies in a folder that is read.
    """
    options = options or ReadOptions()
    with ExitStack() as cleanup:
        detector = SourceDetector(options, report or ImportReport(), cleanup, output)
        if options.articles:
            detector.add_articles(options.articles)
        for source in as_list(sources):
            detector.add(source)
        is_empty = True
        # Two files of one export may be two copies of its threads.
        copies = len(detector.datasets) + len(detector.threads) + bool(detector.parts)
        copies += sum(len(files) if export.holds_copies else 1 for export, files in detector.exports.items())
        for batch in each_thread_once(_read(detector)) if copies > 1 else _read(detector):
            is_empty = False
            batch = with_given_rules(batch, options)
            yield with_quotes(batch) if options.find_quotes else batch
    if is_empty and detector.report.unreadable:
        raise InputError(detector.report.unreadable[0])
    has_files = detector.exports or any(part.path for part in detector.parts)
    if is_empty and options.keep_everything and has_files:
        left_out = "".join(f" {line}" for _, line in detector.report.lines() if line.startswith("Left out"))
        raise InputError(f"the input holds no posts.{left_out}".rstrip("."))
    if report is None:
        for level, line in detector.report.lines():
            logger.log(level, "%s", line)


def _read(detector: SourceDetector) -> Iterator[Batch]:
    options, report = detector.options, detector.report
    for dataset in detector.datasets:
        yield from dataset.batches()
    yield from _batched(map(deepcopy, detector.threads), "the Thread", report)
    for export, files in detector.exports.items():
        label = str(files[0]) if len(files) == 1 else export.name
        yield from _batched(export.read(files, options, report), label, report)
    facts = read_facts(detector.thread_tables) if detector.thread_tables else None
    for batch in read_tables(detector.parts, options, report, detector.output):
        yield batch if facts is None else with_facts(batch, facts)


def _batched(threads: Iterable[Thread | Batch], label: str, report: ImportReport) -> Iterator[Batch]:
    held, size = [], 0
    for thread in threads:
        if isinstance(thread, Batch):
            yield thread
            continue
        for fault in assemble(thread):
            report.add_fault(InputFault(fault.kind, label, thread.thread_id, fault.post_id))
            report.leave_out(fault.kind, int(fault.kind == "duplicate id"))
        report.outcomes[thread.outcome] += 1
        held.append(thread)
        size += sum(len(post.text) + _BYTES_PER_POST for post in thread.posts)
        if size >= BATCH_BYTES:
            yield Batch.from_threads(held)
            held, size = [], 0
    if held:
        yield Batch.from_threads(held)

"""Read one table of posts, which may lie in several files, as batches of threads."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.names import simplified
from replytree.parsers.fields.nesting import IS_ARTICLE
from replytree.parsers.fields.values import NULLS, TOP_MARKS
from replytree.pipeline.arrow.columns import (
    Mask,
    Rows,
    as_mask,
    common_schema,
    conformed,
    is_among,
    null_where,
    with_columns,
)
from replytree.pipeline.arrow.spool import Spool
from replytree.pipeline.readers.link_rules import with_inferred_rules
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport, InputFault
from replytree.pipeline.readers.tables.articles import ArticleTable, repeated_facts, with_root_facts
from replytree.pipeline.readers.tables.cleaning import ChunkNormalizer
from replytree.pipeline.readers.tables.grouping import THREAD, ThreadGrouper
from replytree.pipeline.readers.tables.raw_table import (
    IS_AGE,
    MONTH_FIRST,
    ROW,
    WORKING_PREFIX,
    RawTable,
    working,
)
from replytree.pipeline.readers.tables.thread_builder import ThreadBuilder
from replytree.pipeline.readers.tables.times import TimeReader
from replytree.pipeline.readers.tables.values import exact_types, read_flags
from replytree.pipeline.writers.thread_flags import THREAD_FLAGS
from replytree.schema import INPUT_ROW, POSTS, PREDICTIONS
from replytree.trees import depths

_PART = working("part_number")
# A shorter thread can be in display order by chance.
_MIN_POSTS_FOR_DISPLAY_ORDER = 12


class TableReader:
    """Read every file of a table first, since some questions are settled only by the last row."""

    def __init__(self, spool: Spool, options: ReadOptions, report: ImportReport) -> None:
        self._spool, self._options, self._import_report = spool, options, report
        self._grouper, self._times = ThreadGrouper(spool), TimeReader(options)
        self._labels: list[str] = []
        self._schema = pa.schema([])
        # For the columns that CSV carries along: the types that their text could have.
        self._types: dict[str, list[pa.DataType]] = {}
        self._dropped: dict[str, None] = {}
        self._notes: dict[tuple[int, str], None] = {}
        self._mapping: FieldMapping | None = None
        self._is_ours = True
        self._has_links = self._has_top_marks = False

    def add(
        self,
        part: RawTable,
        normalizer: ChunkNormalizer,
        chunks: Iterator[pa.Table],
        notes: Sequence[str],
        first_row: int,
    ) -> int:
        """Take in a file whose rows are counted from `first_row`, and return the count after it."""
        for chunk in chunks:
            indices = np.arange(first_row, first_row := first_row + len(chunk))
            chunk = normalizer.clean(with_columns(chunk, **{INPUT_ROW: indices}), self._times)
            chunk = with_columns(chunk, **{_PART: np.full(len(chunk), len(self._labels), np.int32)})
            self._note_types(chunk, part)
            if not self._has_links:
                is_top = is_among(chunk["parent_id"], TOP_MARKS)
                self._has_top_marks |= bool(is_top.any())
                self._has_links = bool(
                    (
                        as_mask(chunk["parent_id"].is_valid())
                        & ~is_top
                        & ~is_among(chunk["parent_id"], NULLS)
                    ).any()
                )
            self._grouper.add(chunk)
        self._labels.append(part.label)
        self._dropped |= normalizer.dropped
        self._notes |= dict.fromkeys((logging.INFO, note) for note in (*notes, *normalizer.notes()))
        mapping = normalizer.mapping
        self._notes |= dict.fromkeys((logging.WARNING, note) for note in normalizer.warnings())
        self._is_ours &= normalizer.is_ours
        first = self._mapping or mapping
        self._mapping = replace(first, columns=dict(mapping.columns) | dict(first.columns))
        return first_row

    def batches(self, articles: Sequence[ArticleTable]) -> Iterator[Batch]:
        """Return the batches. An ambiguous table is refused at once, and the rest is done lazily."""
        assert self._mapping
        is_day_first = self._times.is_day_first(self._label)
        for level, note in self._notes:
            self._note(level, note)
        batches = self._arranged(self._mapping, is_day_first, articles)
        may_be_flat = (
            self._has_top_marks and not self._has_links and not self._is_ours and not self._mapping.depth_cap
        )
        if self._mapping.platform == "wordpress" or may_be_flat:
            return with_inferred_rules(batches, self._spool, self._options)
        return batches

    @property
    def _label(self) -> str:
        others = len(self._labels) - 1
        return self._labels[0] + (f" and {others} more" if others else "")

    def _note(self, level: int, note: str) -> None:
        self._import_report.add_note(level, self._label, note)

    def _note_types(self, chunk: pa.Table, part: RawTable) -> None:
        for name, column in zip(chunk.column_names, chunk.columns, strict=True):
            is_extra = name not in (*POSTS.names, *PREDICTIONS.names, "split") and not _is_working(name)
            if is_extra and column.null_count < len(column):
                is_open = (
                    part.format == "CSV" and column.type == pa.string() and simplified(name)[-2:] != "id"
                )
                self._types[name] = exact_types(column, self._types.get(name)) if is_open else []
        self._schema = common_schema([self._schema, chunk.schema])

    def _arranged(
        self, mapping: FieldMapping, is_day_first: bool, articles: Sequence[ArticleTable]
    ) -> Iterator[Batch]:
        schema = pa.schema(
            (column.name, next(iter(self._types.get(column.name, ())), column.type))
            for column in self._schema
            if column.name not in self._dropped and column.name != MONTH_FIRST
        ).append(pa.field(THREAD, pa.int64()))
        if articles and mapping.comments_only is None:
            mapping = replace(mapping, comments_only=True)
        builder = ThreadBuilder(
            mapping, self._options, self._label, is_ours=self._is_ours, note=self._note, on_fault=self._report
        )
        for pieces in self._grouper.groups():
            rows = pa.concat_tables(
                conformed(each if is_day_first else _month_first(each), schema) for each in pieces
            )
            threads = np.array(rows[THREAD])
            batch = builder.build(rows, threads - threads.min())
            for facts in (*(table.facts_of(batch) for table in articles), repeated_facts(batch)):
                batch = with_root_facts(batch, facts) if facts else batch
            yield self._finished(batch, rows, mapping)

    def _finished(self, batch: Batch, rows: pa.Table, mapping: FieldMapping) -> Batch:
        facts = {"utc_assumed": np.full(len(batch), self._times.utc_assumed)}
        if mapping.platform:
            facts["platform"] = pa.repeat(mapping.platform, len(batch))
        if rows["position"].null_count and 2 * rows["created_at"].null_count > len(rows):
            facts["display_ordered"] = _is_display_ordered(batch)
        for name in set(THREAD_FLAGS) & set(batch.posts.column_names):
            facts[name] = facts.get(name, False) | batch.any_by_thread(as_mask(read_flags(batch.posts[name])))
        if IS_AGE in batch.posts.column_names:
            times = null_where(batch.posts["created_at"], as_mask(batch.posts[IS_AGE]))
            batch = batch.with_columns(created_at=times)
        unwanted = [
            *filter(_is_working, batch.posts.column_names),
            *(() if self._options.keep_everything else THREAD_FLAGS),
        ]
        return Batch(batch.without_columns(unwanted).posts, with_columns(batch.threads, **facts))

    def _report(self, rows: pa.Table, kind: str, faulty: Rows) -> None:
        if kind == "duplicate id" and not self._options.keep_everything:
            self._import_report.leave_out("duplicate id", len(faulty))
        places = rows.select([_PART, "thread_id", "post_id", ROW]).take(faulty)
        for part, *place in zip(*places.to_pydict().values(), strict=True):
            self._import_report.add_fault(InputFault(kind, self._labels[part], *place))


def _is_working(name: str) -> bool:
    return name.startswith(WORKING_PREFIX) or name in (ROW, THREAD, IS_ARTICLE)


def _month_first(piece: pa.Table) -> pa.Table:
    return with_columns(piece, created_at=piece[MONTH_FIRST]) if MONTH_FIRST in piece.column_names else piece


def _is_display_ordered(batch: Batch) -> Mask:
    """Mark the threads whose rows walk the tree as a nested page does, with ids out of order."""
    parents, thread_of = batch.rows_of("parent_id"), batch.thread_of_row
    depth = depths(parents)
    is_comment = batch.posts["position"].to_numpy() > 0
    # In such a walk, a post's parent is the last row above it that is one level higher.
    by_depth = np.sort(depth * len(depth) + np.arange(len(depth)))
    last_above = by_depth[np.searchsorted(by_depth, (depth - 1) * len(depth) + np.arange(len(depth))) - 1]
    strays = is_comment & ((last_above % len(depth) != parents) | (depth > np.roll(depth, 1) + 1))
    ids = pc.utf8_lpad(batch.posts["post_id"], 40, "0")
    falls = np.append(False, as_mask(pc.less(ids[1:], ids[:-1]))) & (batch.posts["position"].to_numpy() > 1)
    stray_count, fall_count, replies = (np.bincount(thread_of, each) for each in (strays, falls, depth > 1))
    is_long = np.diff(batch.starts) >= _MIN_POSTS_FOR_DISPLAY_ORDER
    is_walk: Mask = (stray_count == 0) & (fall_count > 0) & (replies > 0) & is_long
    return is_walk

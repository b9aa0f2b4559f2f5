"""Read one table of posts, which may lie in several files, as batches of threads."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.batch import Batch
from replytree.pipeline.arrow.columns import (
    Mask,
    Rows,
    as_mask,
    common_schema,
    conformed,
    find,
    is_among,
    joined,
    take_rows,
    with_columns,
)
from replytree.pipeline.arrow.spool import Spool
from replytree.pipeline.arrow.thread_order import NULLS, ZEROS, Arrangement
from replytree.pipeline.readers.link_rules import with_inferred_rules
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport, InputFault
from replytree.pipeline.readers.tables.cleaning import MONTH_FIRST, SECTION, ChunkNormalizer
from replytree.pipeline.readers.tables.grouping import THREAD, ThreadGrouper
from replytree.pipeline.readers.tables.names import OUR_NAMES, simplified
from replytree.pipeline.readers.tables.raw_table import ROW, RawTable
from replytree.pipeline.readers.tables.times import TimeReader
from replytree.pipeline.readers.tables.values import exact_types, read_flags
from replytree.pipeline.writers.thread_flags import THREAD_FLAGS
from replytree.schema import INPUT_ROW, PREDICTIONS
from replytree.trees import depths

logger = logging.getLogger("replytree")

_PART = "_part_number"
_WORKING_COLUMNS = (ROW, THREAD, _PART, MONTH_FIRST, SECTION)
# A shorter thread can be in display order by chance.
_MIN_POSTS_FOR_DISPLAY_ORDER = 12


class TableReader:
    """Read every file of a table first, since some questions are settled only by the last row."""

    def __init__(self, spool: Spool, options: ReadOptions, report: ImportReport) -> None:
        self._spool, self._options, self._import_report = spool, options, report
        self._grouper, self._times = ThreadGrouper(spool), TimeReader(options)
        self._parents = _ParentEvidence()
        self._labels: list[str] = []
        self._schema = pa.schema([])
        # For the columns that CSV carries along: the types that their text could have.
        self._types: dict[str, list[pa.DataType]] = {}
        self._dropped: dict[str, None] = {}
        self._notes: dict[str, None] = {}
        self._is_wordpress = self._has_parents = False
        self._doubtful_roots = 0

    def add(
        self, part: RawTable, normalizer: ChunkNormalizer, chunks: Iterator[pa.Table], first_row: int
    ) -> int:
        """Take in a part whose rows are counted from `first_row`; give the count after it."""
        for chunk in chunks:
            indices = np.arange(first_row, first_row := first_row + len(chunk))
            chunk = normalizer.clean(with_columns(chunk, **{INPUT_ROW: indices}), self._times)
            chunk = with_columns(chunk, **{_PART: np.full(len(chunk), len(self._labels), np.int32)})
            self._note_types(chunk, part)
            self._parents.add(chunk)
            self._grouper.add(chunk)
        self._labels.append(part.label)
        self._dropped |= normalizer.dropped
        self._notes |= dict.fromkeys(normalizer.notes())
        self._is_wordpress |= normalizer.is_wordpress
        self._has_parents |= "parent_id" in normalizer.columns
        return first_row

    def batches(self) -> Iterator[Batch]:
        """Return the batches. An ambiguous table is refused at once, and the rest is done lazily."""
        is_day_first = self._times.is_day_first(self._label)
        for note in self._notes:
            logger.info("%s: %s", self._label, note)
        comments_only = self._is_comments_only()
        batches = self._arranged(is_day_first, comments_only)
        if self._is_wordpress or (comments_only and self._has_parents and not self._parents.has_links):
            return with_inferred_rules(batches, self._spool, self._options)
        return batches

    @property
    def _label(self) -> str:
        others = len(self._labels) - 1
        return self._labels[0] + (f" and {others} more" if others else "")

    def _note_types(self, chunk: pa.Table, part: RawTable) -> None:
        for name, column in zip(chunk.column_names, chunk.columns, strict=True):
            if name not in (*OUR_NAMES, SECTION, *PREDICTIONS.names) and column.null_count < len(column):
                is_open = (
                    part.format == "CSV" and column.type == pa.string() and simplified(name)[-2:] != "id"
                )
                self._types[name] = exact_types(column, self._types.get(name)) if is_open else []
        self._schema = common_schema([self._schema, chunk.schema])

    def _is_comments_only(self) -> bool:
        if self._options.comments_only is not None or self._is_wordpress:
            return self._options.comments_only is not False
        if self._parents.suggests_comments_only:
            logger.info(
                "%s: read as comments without their articles, as several in a thread have the parent 0; "
                "if the first row of each thread is its article, pass --no-comments-only",
                self._label,
            )
        return self._parents.suggests_comments_only

    def _arranged(self, is_day_first: bool, comments_only: bool) -> Iterator[Batch]:
        schema = pa.schema(
            (column.name, next(iter(self._types.get(column.name, ())), column.type))
            for column in self._schema
            if column.name not in self._dropped and column.name != MONTH_FIRST
        ).append(pa.field(THREAD, pa.int64()))
        for pieces in self._grouper.groups():
            pieces = [conformed(piece if is_day_first else _month_first(piece), schema) for piece in pieces]
            yield self._batch(pa.concat_tables(pieces), comments_only)
        if self._doubtful_roots and self._options.comments_only is None:
            logger.warning(
                "%s: it is unclear whether the first row is the article in %s of the threads; it was "
                "taken to be. Pass --comments-only if the table holds comments alone, or else "
                "--no-comments-only",
                self._label,
                f"{self._doubtful_roots:,}",
            )

    def _batch(self, rows: pa.Table, comments_only: bool) -> Batch:
        threads = np.array(rows[THREAD])
        arrangement = Arrangement(rows, threads - threads.min(), comments_only=comments_only)
        self._doubtful_roots += arrangement.doubtful_roots()
        posts = arrangement.arrange(
            partial(self._report, rows),
            top_level=comments_only and self._has_parents,
            keep_repeats=self._options.keep_everything,
        )
        batch = Batch.from_posts(posts.select([n for n in posts.column_names if n not in _WORKING_COLUMNS]))
        facts = {"utc_assumed": np.full(len(batch), self._times.utc_assumed)}
        if SECTION in posts.column_names:
            known = np.flatnonzero(as_mask(posts[SECTION].is_valid()))
            firsts = find(pa.array(np.arange(len(batch))), pa.array(batch.thread_of_row[known]))
            facts["section"] = take_rows(posts[SECTION].take(known), firsts)
        if self._is_wordpress:
            facts["platform"] = pa.repeat("wordpress", len(batch))
        if rows["position"].null_count and 2 * rows["created_at"].null_count > len(rows):
            facts["display_ordered"] = _is_display_ordered(batch)
        for name in set(THREAD_FLAGS) & set(posts.column_names):
            facts[name] = facts.get(name, False) | batch.any_by_thread(as_mask(read_flags(posts[name])))
        batch = batch if self._options.keep_everything else batch.without_columns(THREAD_FLAGS)
        return Batch(batch.posts, with_columns(batch.threads, **facts))

    def _report(self, rows: pa.Table, kind: str, faulty: Rows) -> None:
        if kind == "duplicate id" and not self._options.keep_everything:
            self._import_report.leave_out("duplicate id", len(faulty))
        for row in faulty.tolist():
            part, *place = (rows[name][row].as_py() for name in (_PART, "thread_id", "post_id", ROW))
            self._import_report.add_fault(InputFault(kind, self._labels[part], *place))


class _ParentEvidence:
    """Collect what the parent column says of whether a table holds comments alone."""

    def __init__(self) -> None:
        self.has_links = False
        self._zeros = 0
        self._threads_with_zeros: set[str] = set()
        self._has_roots = False

    def add(self, chunk: pa.Table) -> None:
        is_zero = is_among(chunk["parent_id"], ZEROS)
        is_empty = as_mask(chunk["parent_id"].is_null()) | is_among(chunk["parent_id"], NULLS)
        self.has_links |= bool((~is_zero & ~is_empty).any())
        self._has_roots |= bool(is_empty.any() or is_among(chunk["post_id"], ZEROS).any())
        if not self._has_roots:
            self._zeros += int(is_zero.sum())
            self._threads_with_zeros.update(
                joined(chunk["site"], chunk["thread_id"]).filter(is_zero).to_pylist()
            )

    @property
    def suggests_comments_only(self) -> bool:
        return not self._has_roots and self._zeros > len(self._threads_with_zeros)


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

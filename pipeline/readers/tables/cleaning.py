"""Convert a file's own columns and values to ours, a chunk at a time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.errors import InputError
from replytree.pipeline.arrow.columns import Column, Mask, as_mask, as_text, is_among, is_text, matches
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport, InputFault
from replytree.pipeline.readers.tables import values, wordpress
from replytree.pipeline.readers.tables.names import (
    choose_columns,
    holds_addresses,
    is_private,
    recognise,
    simplified,
)
from replytree.pipeline.readers.tables.raw_table import ROW, RawTable, is_replytree_table
from replytree.pipeline.readers.tables.times import TimeReader, is_blank
from replytree.schema import POSTS, PREDICTIONS

# Holds `created_at` as it would be if the month comes first, until the whole table has been seen.
MONTH_FIRST = "_month_first"
# Holds the section of each row's thread.
SECTION = "_section"
_TOTALS = ("Total", "TOTAL", "Totals", "Grand Total", "Sum")
_CLOCK = r"^\s*\d\d?:\d\d"


class ChunkNormalizer:
    """Give each chunk of one table the columns of `POSTS`. `position` stays the table's own."""

    def __init__(self, part: RawTable, sample: pa.Table, options: ReadOptions, report: ImportReport) -> None:
        self._part, self._options, self._import_report = part, options, report
        sample = self._flattened(sample)
        self.columns = choose_columns(sample, options.columns, part.label)
        scores = self._column("score", sample)
        self._refused = (
            {"score"} if values.read_scores(scores).null_count > _is_empty(scores).sum() else set()
        )
        self.columns = {ours: name for ours, name in self.columns.items() if ours not in self._refused}
        self.is_wordpress = wordpress.is_wordpress(self.columns)
        self.dropped: dict[str, None] = {}
        self._is_ours = is_replytree_table(sample.column_names)
        self._has_exact_ids = self._is_ours or values.has_dotted_ids(sample[self.columns["post_id"]])
        people = () if options.keep_everything else ("author", "author_id")
        self._addresses = [ours for ours in people if holds_addresses(self._column(ours, sample))]

    def notes(self) -> Iterator[str]:
        """Yield what the user should know of how the columns were read."""
        if renamed := [f"{name} as {ours}" for ours, name in self.columns.items() if name != ours]:
            yield f"read {', '.join(renamed)}"
        if "thread_id" not in self.columns:
            yield "read as one thread, as no column is known to be thread_id"
        if self.dropped:
            yield f"dropped the e-mail, IP or avatar columns {', '.join(self.dropped)}"
        if self._addresses:
            yield f"replaced the e-mail or IP addresses in {', '.join(self._addresses)} by digests"

    def clean(self, chunk: pa.Table, times: TimeReader) -> pa.Table:
        given, chunk = chunk, self._flattened(chunk)
        # A key of JSON may first appear far down the file.
        found = recognise(chunk.column_names, self.columns)
        self.columns = {ours: found[ours] for ours in found if ours not in self._refused} | self.columns
        is_kept = self._posts_among(chunk)
        if not is_kept.all():
            given, chunk = given.filter(is_kept), chunk.filter(is_kept)
        ours = {name: self._read(name, chunk) for name in POSTS.names if name != "created_at"}
        if self.is_wordpress:
            ours |= wordpress.read_markup(ours)
        ours |= self._filled_ids(ours, chunk)
        ours |= self._read_times(ours, chunk, times)
        if "split" in self.columns:
            ours["split"] = pc.utf8_lower(values.trimmed(self._column("split", chunk)))
        if "section" in self.columns:
            ours[SECTION] = values.tidied(self._column("section", chunk))
        others = self._extra_columns(given if self._options.keep_everything else chunk)
        return pa.table(dict.fromkeys(POSTS.names) | others | ours)

    def _flattened(self, chunk: pa.Table) -> pa.Table:
        """Add a column for each field of a record, such as `author.name`, and for each part of the path."""
        while any(pa.types.is_struct(kind) for kind in chunk.schema.types):
            chunk = chunk.flatten()
        columns = {name: pa.repeat(value, len(chunk)) for name, value in self._part.constants.items()}
        for name, column in zip(chunk.column_names, chunk.columns, strict=True):
            columns[name] = (
                column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
            )
        return pa.table(columns)

    def _column(self, ours: str, chunk: pa.Table) -> Column:
        name = self.columns.get(ours)
        return chunk[name] if name in chunk.column_names else pa.nulls(len(chunk), pa.string())

    def _posts_among(self, chunk: pa.Table) -> Mask:
        ids, texts = (self._column(name, chunk) for name in ("post_id", "text"))
        reasons = {}
        if (has_no_id := _is_empty(ids)).any():
            reasons["row with no id and no text"] = has_no_id & _is_empty(texts)
        if is_text(ids.type) and is_text(texts.type):
            is_header = pc.and_(pc.equal(ids, self.columns["post_id"]), pc.equal(texts, self.columns["text"]))
            reasons["repeated header"] = as_mask(is_header)
            if (is_total := is_among(ids, _TOTALS)).any():
                reasons["row of totals"] = is_total & _is_empty(texts)
        if self.is_wordpress and not self._options.keep_everything:
            reasons |= wordpress.unpublished(chunk)
        is_kept = np.ones(len(chunk), bool)
        for reason, is_out in reasons.items():
            self._import_report.leave_out(reason, int((is_out & is_kept).sum()))
            is_kept &= ~is_out
        return is_kept

    def _read(self, ours: str, chunk: pa.Table) -> Column:
        column = self._column(ours, chunk)
        if column.null_count == len(column) and ours not in ("position", "text", "deleted"):
            return pa.nulls(len(column), POSTS.field(ours).type)
        try:
            read = self._reader(ours)(column)
        except values.CellError as error:
            place = f"{self._part.label}, row {chunk[ROW][error.index]}, column {self.columns[ours]}"
            raise InputError(f"{place}: {str(column[error.index])[:60]!r} {error.problem}") from None
        return values.without_addresses(read) if ours in self._addresses else read

    def _reader(self, ours: str) -> Callable[[Column], Column]:
        is_exact = self._is_ours or self._part.format in ("Parquet", "DataFrame")
        read_ids = partial(values.read_ids, is_exact=self._has_exact_ids)
        readers: dict[str, Callable[[Column], Column]] = {
            **dict.fromkeys(("site", "thread_id", "post_id", "parent_id", "author_id"), read_ids),
            "position": values.read_positions,
            "parent_source": values.read_sources,
            "author": (lambda names: values.empty_as_null(as_text(names))) if is_exact else values.tidied,
            "text": lambda texts: as_text(_without_nan(texts)).fill_null(""),
            "quotes": _read_quotes,
            "deleted": values.read_flags,
            "score": values.read_scores,
        }
        return readers.get(ours, as_text if is_exact else values.tidied)

    def _filled_ids(self, ours: dict[str, Column], chunk: pa.Table) -> dict[str, Column]:
        site = self._options.site or self._part.site
        filled = {
            "site": ours["site"].fill_null(site),
            "thread_id": ours["thread_id"].fill_null(self._part.site),
        }
        if ours["post_id"].null_count:
            identity = (ours["post_id"], ours["author"], self._column("created_at", chunk), ours["text"])
            rows = zip(*(column.to_pylist() for column in identity), strict=True)
            filled["post_id"] = pa.array([post_id or values.digest(*rest) for post_id, *rest in rows])
            self._report("no id", as_mask(ours["post_id"].is_null()), ours | filled, chunk)
        if "thread_id" in self.columns:
            self._report("no thread id", as_mask(ours["thread_id"].is_null()), ours | filled, chunk)
        return filled

    def _read_times(self, ours: dict[str, Column], chunk: pa.Table, times: TimeReader) -> dict[str, Column]:
        shown = _with_clock(self._column("created_at", chunk), chunk)
        day_first, month_first = times.read(shown, self.columns.get("created_at", ""))
        read = {"created_at": day_first} | ({} if month_first is day_first else {MONTH_FIRST: month_first})
        if day_first.null_count > shown.null_count:
            shown = values.trimmed(shown)
            is_unread = as_mask(day_first.is_null()) & ~is_blank(shown)
            self._report("unreadable date", is_unread, ours, chunk)
            read["created_text"] = pc.coalesce(ours["created_text"], pc.if_else(is_unread, shown, None))
        return read

    def _extra_columns(self, chunk: pa.Table) -> dict[str, Column]:
        """Return the columns that have no role and are carried along."""
        others = {}
        is_keeping, has_predictions = (
            self._options.keep_everything,
            "predicted_parent_id" in chunk.schema.names,
        )
        for name, column in zip(chunk.column_names, chunk.columns, strict=True):
            is_used = self.columns.get(name) == name if is_keeping else name in self.columns.values()
            # Rounding loses some of a score, and a table that is written has no column for the section.
            if name == self.columns.get("section") or (
                name == self.columns.get("score") and not _is_score(name, column)
            ):
                is_used = False
            if is_used or (name.startswith("Unnamed: ") and column.null_count == len(column)):
                continue
            if not is_keeping and (name in self.dropped or is_private(name, column)):
                self.dropped[name] = None
            else:
                others[f"original_{name}" if name in (*POSTS.names, "split") else name] = _extra_column(
                    name, column, has_predictions
                )
        return others

    def _report(self, kind: str, is_faulty: Mask, ours: dict[str, Column], chunk: pa.Table) -> None:
        places = pa.table([ours["thread_id"], ours["post_id"], chunk[ROW]], ["thread_id", "post_id", "row"])
        for place in places.filter(is_faulty).to_pylist():
            self._import_report.add_fault(InputFault(kind, self._part.label, **place))


def _is_empty(column: Column) -> Mask:
    if is_text(column.type):
        column = as_text(column).fill_null("")
        return as_mask(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)))
    return as_mask(column.is_null(nan_is_null=True))


def _is_score(name: str, column: Column) -> bool:
    """Say whether the column `score` holds all that this one does, under the same name."""
    return name == "score" and values.read_scores(column).null_count == _is_empty(column).sum()


def _without_nan(column: Column) -> Column:
    return pc.if_else(pc.is_nan(column), None, column) if pa.types.is_floating(column.type) else column


def _read_quotes(column: Column) -> Column:
    kind = POSTS.field("quotes").type
    return values.read_as(column, kind) or pa.nulls(len(column), kind)


def _with_clock(days: Column, chunk: pa.Table) -> Column:
    """Join a column of days with a `time` column beside it."""
    clocks = next((as_text(chunk[name]) for name in chunk.column_names if simplified(name) == "time"), None)
    if clocks is None or not (is_clock := matches(clocks, _CLOCK)).any():
        return days
    texts = pc.replace_substring_regex(as_text(days), r" 00:00:00(\.0+)?$", "")
    return pc.if_else(is_clock & ~matches(texts, ":"), pc.binary_join_element_wise(texts, clocks, " "), texts)


def _extra_column(name: str, column: Column, has_predictions: bool) -> Column:
    """Give all text one type, and the columns that `reconstruct` adds their own types."""
    if has_predictions and name in PREDICTIONS.names:
        return values.read_as(column, PREDICTIONS.field(name).type) or column
    return as_text(column) if is_text(column.type) or pa.types.is_dictionary(column.type) else column

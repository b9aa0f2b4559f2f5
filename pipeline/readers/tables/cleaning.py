"""Convert a file's own columns and values to ours, a chunk at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replytree.errors import InputError
from replytree.parsers.fields.names import ARTICLE_ROLES, simplified
from replytree.parsers.fields.nesting import IS_ARTICLE, NESTED_IN, digest
from replytree.parsers.fields.roles import Inference, infer_roles
from replytree.pipeline.arrow.columns import (
    Column,
    Mask,
    as_mask,
    as_text,
    find,
    is_among,
    is_text,
    matches,
    null_where,
    take_rows,
)
from replytree.pipeline.arrow.thread_order import bare_ids
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport, InputFault
from replytree.pipeline.readers.tables import fillers, parents, values, wordpress
from replytree.pipeline.readers.tables.privacy import AddressMask, is_private
from replytree.pipeline.readers.tables.raw_table import (
    IS_AGE,
    IS_UNZONED,
    MONTH_FIRST,
    ROW,
    RawTable,
    flat_chunk,
    is_replytree_table,
    working,
)
from replytree.pipeline.readers.tables.roles import (
    HIDDEN,
    choose_mapping,
    describe,
    sample_values,
    warnings,
)
from replytree.pipeline.readers.tables.times import TimeReader, is_blank, read_ages
from replytree.schema import INPUT_ROW, POSTS, PREDICTIONS

_CLOCK = r"^\s*\d\d?:\d\d"
_ZONE = r"(?:Z|UTC|GMT|:\d\d(?:\.\d+)? ?[+-]\d\d(?::?\d\d)?)$"
# The columns of these roles stay beside what is read from them, which may hold less.
_WORKING_ROLES = ("section", "reply_to", "parent_text", "children")
_KEPT_ROLES = (*_WORKING_ROLES, "score", "downvotes", "depth", "path", "kind", "fetched_at")


class ChunkNormalizer:
    """Give each chunk of one table the columns of `POSTS`, and a working column for each other role."""

    def __init__(
        self,
        part: RawTable,
        sample: pa.Table,
        known: Inference | None,
        options: ReadOptions,
        report: ImportReport,
        addresses: AddressMask,
    ) -> None:
        self._part, self._options, self._import_report = part, options, report
        self.site = part.site
        sample = self._flattened(sample)
        self._is_inferred = known is None
        self.mapping, self._doubts = choose_mapping(sample, known, options, part.label)
        self._names = dict.fromkeys(sample.column_names)
        self.is_wordpress = wordpress.is_wordpress(sample.column_names)
        if self.is_wordpress:
            self.mapping = replace(self.mapping, platform="wordpress", comments_only=True, markup="html")
        self.dropped: dict[str, None] = {}
        self.is_ours = is_replytree_table(sample.column_names)
        self._has_exact_ids = self.is_ours or values.has_dotted_ids(self._column("post_id", sample))
        # A handle on Mastodon looks like an e-mail address.
        is_masked = not (options.keep_everything or self.is_ours or self.mapping.platform == "mastodon")
        self._addresses = addresses if is_masked else None
        self._masked: dict[str, None] = {}
        # An example of a relative time that could not be dated.
        self._age: str | None = None
        threads = self._column("thread_id", sample)
        # A sheet may name each thread only in its first row.
        self._fills_down = "thread_id" in self.mapping.columns and 2 * threads.null_count > len(threads) > 3
        self._last_thread = pa.nulls(1, pa.string())

    def notes(self) -> Iterator[str]:
        """Yield what the user should know of how the columns were read."""
        if not self.is_ours:
            yield from describe(self.mapping, list(self._names), self.dropped)
        if self.dropped:
            yield f"dropped the e-mail, IP or avatar columns {', '.join(self.dropped)}"
        if self._masked:
            yield f"replaced the e-mail or IP addresses in {', '.join(self._masked)} by made-up names"

    def warnings(self) -> Iterator[str]:
        yield from warnings(Inference(self.mapping, self._doubts))
        if self._age:
            yield (
                f"times such as {self._age!r} give only the order, and are kept in created_text; to date"
                " them, pass --fetched-at with the time of the download"
            )

    def clean(self, chunk: pa.Table, times: TimeReader) -> pa.Table:
        given, chunk = chunk, self._flattened(chunk)
        self._learn_new_columns(chunk)
        is_kept = np.ones(len(chunk), bool)
        for reason, is_out in self._rows_left_out(chunk):
            self._import_report.leave_out(reason, int((is_out & is_kept).sum()))
            is_kept &= ~is_out
        if not is_kept.all():
            given, chunk = given.filter(is_kept), chunk.filter(is_kept)
        ours = {
            name: self._read(name, chunk) for name in POSTS.names if name not in ("created_at", "parent_id")
        }
        ours["parent_id"] = parents.read_parents(
            [self._read("parent_id", chunk, name) for name in self.mapping.columns.get("parent_id", ())],
            self._read("path", chunk),
            ours["post_id"],
            self.mapping.id_separator,
        )
        is_elsewhere = ~values.is_empty(self._column("parent_elsewhere", chunk))
        ours["parent_id"] = null_where(ours["parent_id"], is_elsewhere)
        ours |= self._working_columns(chunk)
        ours |= self._filled_threads(ours, chunk)
        ours |= self._read_times(ours, chunk, times)
        ours["post_id"] = self._filled_ids(ours, chunk)
        ours |= self._read_ages(ours, chunk)
        if "downvotes" in self.mapping.columns:
            against = pc.abs(values.read_scores(self._column("downvotes", chunk))).fill_null(0)
            ours["score"] = pc.subtract(ours["score"], against)
        if "split" in self.mapping.columns:
            ours["split"] = pc.utf8_lower(values.trimmed(self._column("split", chunk)))
        others = self._extra_columns(given if self._options.keep_everything else chunk)
        return pa.table(dict.fromkeys(POSTS.names) | others | ours)

    def _flattened(self, chunk: pa.Table) -> pa.Table:
        """Add a column for each field of a record, such as `author.name`, and for each part of the path."""
        chunk = flat_chunk(chunk)
        columns = {name: pa.repeat(value, len(chunk)) for name, value in self._part.constants.items()}
        for name, column in zip(chunk.column_names, chunk.columns, strict=True):
            columns[name] = (
                column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
            )
        return pa.table(columns)

    def _learn_new_columns(self, chunk: pa.Table) -> None:
        """Give roles to keys of JSON that first appear far down the file."""
        new = set(chunk.column_names) - self._names.keys() - set(HIDDEN)
        self._names |= dict.fromkeys(chunk.column_names)
        if new and self._is_inferred:
            columns = self.mapping.columns
            found = infer_roles(sample_values(chunk), columns).mapping.columns
            added = {role: names for role, names in found.items() if names[0] in new}
            self.mapping = replace(self.mapping, columns=added | dict(columns))

    def _column(self, role: str, chunk: pa.Table) -> Column:
        names = self.mapping.columns.get(role, ())
        columns = [chunk[name] for name in names if name in chunk.column_names]
        if role == "thread_id":
            # The post that starts a thread may have 0 for it, and then its own id is the thread's.
            columns[:-1] = [null_where(each, is_among(as_text(each), ["0"])) for each in columns[:-1]]
        return values.first_filled(columns, len(chunk))

    def _rows_left_out(self, chunk: pa.Table) -> Iterator[tuple[str, Mask]]:
        column = partial(self._column, chunk=chunk)
        yield "row with no id and no text", fillers.bare_rows(column, "post_id" in self.mapping.columns)
        if is_text(column("text").type) and self._part.format in ("CSV", "Excel"):
            own = chunk.drop_columns([name for name in HIDDEN if name in chunk.column_names])
            if not self.is_ours:
                yield "row of totals or dashes", fillers.totals_and_rules(own, column("text"))
            own = own.drop_columns(list(self._part.constants))
            yield "repeated header", fillers.headers(own, column("text"), self.mapping.columns["text"][0])
        if not self._options.keep_everything:
            yield from wordpress.unpublished(chunk).items() if self.is_wordpress else ()
            for name, unwanted in self.mapping.skip.items():
                for value in unwanted if name in chunk.column_names else ():
                    yield f"{name} {value}", is_among(as_text(chunk[name]), [value])

    def _read(self, role: str, chunk: pa.Table, name: str | None = None) -> Column:
        """Read the columns of a role, or the one of them that is named."""
        column = self._column(role, chunk) if name is None else values.column_or_nulls(chunk, name)
        own = ARTICLE_ROLES.get(role, role)
        if column.null_count == len(column) and role not in ("position", "text", "deleted"):
            return pa.nulls(len(column), POSTS.field(own).type if own in POSTS.names else pa.string())
        try:
            read = self._reader(own)(column)
        except values.CellError as error:
            name = name or self.mapping.columns[role][0]
            place = f"{self._part.label}, row {chunk[ROW][error.index]}, column {name}"
            raise InputError(f"{place}: {str(column[error.index])[:60]!r} {error.problem}") from None
        if own == "author_id" and not self.is_ours:
            # Blogs and forums give every guest the same id.
            read = null_where(read, is_among(read, ["0", "-1"]))
        if self._addresses and own in ("author", "author_id", "reply_to"):
            masked = self._addresses.apply(read)
            self._masked |= {} if masked is read else {role: None}
            return masked
        return read

    def _reader(self, role: str) -> Callable[[Column], Column]:
        is_exact = self.is_ours or self._part.format in ("Parquet", "DataFrame")
        read_ids = partial(values.read_ids, is_exact=self._has_exact_ids)
        read_names = (lambda names: values.empty_as_null(as_text(names))) if is_exact else values.tidied
        readers: dict[str, Callable[[Column], Column]] = {
            **dict.fromkeys(("site", "thread_id", "post_id", "author_id"), read_ids),
            "parent_id": partial(values.read_parent_ids, is_exact=self._has_exact_ids),
            "position": values.read_positions,
            "parent_source": values.read_sources,
            "author": wordpress.read_names if self.is_wordpress else read_names,
            **dict.fromkeys(("text", "parent_text"), partial(values.read_texts, markup=self.mapping.markup)),
            "quotes": values.read_quotes,
            "deleted": values.read_flags,
            "score": values.read_scores,
        }
        return readers.get(role, as_text if is_exact else values.tidied)

    def _working_columns(self, chunk: pa.Table) -> dict[str, Column]:
        columns = self.mapping.columns
        roles = (*_WORKING_ROLES, *(role for role in ARTICLE_ROLES if role != "thread_created_at"))
        found = {working(role): self._read(role, chunk) for role in roles if role in columns}
        if "thread_created_at" in columns:
            times = TimeReader(self._options).read(self._column("thread_created_at", chunk), "")
            # The order of day and month is settled only for the comments' own times.
            is_sure = as_mask(pc.equal(*times))
            found[working("thread_created_at")] = null_where(times.day_first, ~is_sure)
        kinds = parents.read_kinds(self._column("kind", chunk))
        if "depth" in columns:
            found[working("depth")] = parents.read_depths(
                self._column("depth", chunk), columns["depth"][0], self.mapping.reply_pattern
            )
        elif "kind" in columns:
            found[working("depth")] = kinds
        if IS_ARTICLE in chunk.column_names:
            found[IS_ARTICLE] = values.read_flags(chunk[IS_ARTICLE])
        elif "kind" in columns:
            found[IS_ARTICLE] = pc.equal(kinds, 0)
        return found

    def _filled_threads(self, ours: dict[str, Column], chunk: pa.Table) -> dict[str, Column]:
        threads = ours["thread_id"]
        if "thread_id" in self.mapping.columns and len(chunk):
            if threads.null_count:
                # An article may have no thread, and be the thread of other rows.
                threads = pc.coalesce(
                    threads, take_rows(threads, find(*map(bare_ids, (ours["post_id"], threads))))
                )
                above = pc.fill_null_forward(pa.concat_arrays([self._last_thread, values.combined(threads)]))[
                    1:
                ]
                is_filled = as_mask(ours["parent_id"].is_valid()) | self._fills_down
                threads = pc.if_else(is_filled, above, threads)
            self._last_thread = values.combined(threads[-1:])
        filled = {
            "site": ours["site"].fill_null(self._options.site or self.site),
            "thread_id": threads.fill_null(self.site),
        }
        if "thread_id" in self.mapping.columns and threads.null_count < len(threads):
            self._report("no thread id", as_mask(threads.is_null()), ours | filled, chunk)
        return filled

    def _filled_ids(self, ours: dict[str, Column], chunk: pa.Table) -> Column:
        ids = ours["post_id"]
        if "post_id" not in self.mapping.columns:
            return values.digests(
                ours["author"], ours["created_at"].cast(pa.int64()), values.gist(ours["text"])
            )
        if ids.null_count and "thread_id" in self.mapping.columns:
            # In a table of articles and comments, an article may have only its thread's id.
            is_article = as_mask(ours.get(IS_ARTICLE, ours["title"].is_valid()))
            ids = pc.coalesce(ids, null_where(ours["thread_id"], ~is_article))
        if not ids.null_count:
            return ids
        identity = (ids, ours["author"], self._column("created_at", chunk), ours["text"])
        rows = zip(*(column.to_pylist() for column in identity), strict=True)
        filled = pa.array([post_id or digest(*rest) for post_id, *rest in rows])
        self._report("no id", as_mask(ids.is_null()), ours | {"post_id": filled}, chunk)
        return filled

    def _read_times(self, ours: dict[str, Column], chunk: pa.Table, times: TimeReader) -> dict[str, Column]:
        shown = _with_clock(self._column("created_at", chunk), chunk)
        day_first, month_first = times.read(shown, self.mapping.columns.get("created_at", [""])[0])
        read = {"created_at": day_first} | ({} if month_first is day_first else {MONTH_FIRST: month_first})
        if times.mixes_zones:
            read[IS_UNZONED] = pa.array(~matches(values.trimmed(shown), _ZONE))
        return read

    def _read_ages(self, ours: dict[str, Column], chunk: pa.Table) -> dict[str, Column]:
        """Keep the times that could not be read as text, and date or at least order the relative ones."""
        shown = self._column("created_at", chunk)
        if ours["created_at"].null_count <= shown.null_count:
            return {}
        shown = values.trimmed(shown)
        unread = null_where(shown, as_mask(ours["created_at"].is_valid()) | is_blank(shown))
        given = pa.repeat(pa.scalar(self._options.fetched_at, pa.string()), len(chunk))
        fetched = values.first_filled([given, self._column("fetched_at", chunk)], len(chunk))
        now = TimeReader(self._options).read(fetched, "").day_first
        times = read_ages(unread, now, self._options.timezone)
        self._report("unreadable date", as_mask(unread.is_valid()) & as_mask(times.is_null()), ours, chunk)
        read = {name: pc.coalesce(ours[name], times) for name in ("created_at", MONTH_FIRST) if name in ours}
        if (is_age := as_mask(times.is_valid()) & as_mask(now.is_null())).any():
            self._age = self._age or unread[int(is_age.argmax())].as_py()
            read[IS_AGE] = pa.array(is_age)
        return read | {"created_text": pc.coalesce(ours["created_text"], unread)}

    def _extra_columns(self, chunk: pa.Table) -> dict[str, Column]:
        """Return the columns that have no role and are carried along."""
        columns, is_keeping = self.mapping.columns, self._options.keep_everything
        used = {name for role, names in columns.items() if role not in _KEPT_ROLES for name in names}
        if is_keeping:
            unchanged = (
                name for name in (*POSTS.names, "split") if name != "text" or not self.mapping.markup
            )
            used = {name for name in unchanged if columns.get(name) == (name,) and name != "score"}
            # The reader of JSON made these up, and the user's file has none of them.
            used |= {
                name for names in columns.values() for name in names if name.startswith(("../", NESTED_IN))
            }
        if columns.get("score") == ("score",) and values.are_scores(self._column("score", chunk)):
            used.add("score")
        has_predictions = "predicted_parent_id" in chunk.column_names
        others = {}
        for name, column in zip(chunk.column_names, chunk.columns, strict=True):
            is_padding = name.startswith("Unnamed: ") and column.null_count == len(column)
            if name in used or is_padding or (name in HIDDEN and name not in (ROW, INPUT_ROW)):
                continue
            if not is_keeping and (name in self.dropped or is_private(name, column)):
                self.dropped[name] = None
            else:
                kept_as = f"original_{name}" if name in (*POSTS.names, "split") else name
                others[kept_as] = _extra_column(name, column, has_predictions)
        return others

    def _report(self, kind: str, is_faulty: Mask, ours: dict[str, Column], chunk: pa.Table) -> None:
        places = pa.table([ours["thread_id"], ours["post_id"], chunk[ROW]], ["thread_id", "post_id", "row"])
        for place in places.filter(is_faulty).to_pylist():
            self._import_report.add_fault(InputFault(kind, self._part.label, **place))


def _with_clock(days: Column, chunk: pa.Table) -> Column:
    """Join a column of days with a `time` column beside it."""
    names = (name for name in chunk.column_names if simplified(name) in ("time", "uhrzeit", "heure", "hora"))
    clocks = next((as_text(chunk[name]) for name in names), None)
    if clocks is None or not (is_clock := matches(clocks, _CLOCK)).any():
        return days
    texts = pc.replace_substring_regex(as_text(days), r" 00:00:00(\.0+)?$", "")
    return pc.if_else(is_clock & ~matches(texts, ":"), pc.binary_join_element_wise(texts, clocks, " "), texts)


def _extra_column(name: str, column: Column, has_predictions: bool) -> Column:
    """Give all text one type, and the columns that `reconstruct` adds their own types."""
    if has_predictions and name in PREDICTIONS.names:
        return values.read_as(column, PREDICTIONS.field(name).type) or column
    return as_text(column) if is_text(column.type) or pa.types.is_dictionary(column.type) else column

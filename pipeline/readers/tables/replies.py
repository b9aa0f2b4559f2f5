"""Join a table of replies to the table of the comments that they answer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from replytree.errors import InputError
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.names import name_scores, parse_name
from replytree.parsers.fields.roles import Inference, infer_roles
from replytree.pipeline.arrow.columns import Column, find, take_rows, with_columns
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.pipeline.readers.tables import values
from replytree.pipeline.readers.tables.articles import MOST_TABLES_COMPARED
from replytree.pipeline.readers.tables.raw_table import Content, RawTable, flat_chunk, is_replytree_table
from replytree.pipeline.readers.tables.roles import PARENT_THREAD, choose_mapping, sample_values


class _Table(NamedTuple):
    part: RawTable
    sample: pa.Table
    mapping: FieldMapping

    def read(self, role: str, chunk: pa.Table | None = None) -> Column:
        """Read a role's columns as ids, from the sample or another chunk."""
        cells = self.sample if chunk is None else flat_chunk(chunk)
        columns = [values.column_or_nulls(cells, name) for name in self.mapping.columns.get(role, ())]
        return values.read_ids(values.first_filled(columns, len(cells)), is_exact=False)


def join_reply_tables(parts: Sequence[RawTable], options: ReadOptions) -> list[RawTable]:
    """Make one site of each table that is named for replies and the table that has their parents."""
    named = [part for part in parts if "reply" in parse_name(part.site).concepts]
    if not named or not len(named) < len(parts) <= MOST_TABLES_COMPARED:
        return list(parts)
    tables = list(_sampled(parts, options))
    joined: dict[RawTable, RawTable] = {}
    for replies in (table for table in tables if table.part in named):
        for comments in (table for table in tables if table.part not in named):
            if key := _parent_column(replies, comments):
                joined |= _joined(comments, replies, key)
                break
    # The first table of a site gives the facts of its source.
    return [
        joined.get(part, part) for part in sorted(parts, key=lambda part: part in joined and part in named)
    ]


def _sampled(parts: Sequence[RawTable], options: ReadOptions) -> Iterator[_Table]:
    for part in parts:
        # The error is raised again when the table is read.
        with suppress(InputError):
            content = part.open(ImportReport())
            sample = flat_chunk(next(content.chunks))
            if not is_replytree_table(sample.column_names):
                yield _Table(
                    part, sample, choose_mapping(sample, content.inference, options, part.label).mapping
                )


def _parent_column(replies: _Table, comments: _Table) -> str | None:
    """Return the column of the replies that holds ids of the comments, unless the tables are copies."""
    if 2 * (find(replies.read("text"), comments.read("text")) >= 0).sum() > len(replies.sample):
        return None
    ids, scores = comments.read("post_id"), {}
    for name in replies.sample.column_names:
        concepts = parse_name(name).concepts
        if name_scores(name).get("parent_id", 0) >= 0.5 or concepts == {"comment", "id"}:
            column = values.read_ids(values.trimmed(replies.sample[name]), is_exact=False)
            if 4 * (find(column, ids) >= 0).sum() > len(column):
                scores[name] = name_scores(name).get("parent_id", 0)
    return max(scores, key=scores.__getitem__, default=None)


def _joined(comments: _Table, replies: _Table, key: str) -> dict[RawTable, RawTable]:
    if key not in replies.mapping.columns.get("parent_id", ()):
        replies = replies._replace(
            mapping=infer_roles(sample_values(replies.sample), {"parent_id": (key,)}).mapping
        )
    parents = replies.read("parent_id")
    is_deep = (find(parents, replies.read("post_id")) >= 0) & (find(parents, comments.read("post_id")) < 0)
    mapping = replace(
        comments.mapping, blank_parent="top", comments_only=True, depth_cap=None if is_deep.any() else 2
    )
    return {
        comments.part: replace(
            comments.part,
            open=lambda report: comments.part.open(report)._replace(inference=Inference(mapping, {})),
        ),
        replies.part: replace(
            replies.part,
            site=comments.part.site,
            path=comments.part.path,
            open=partial(_open_replies, comments, replies),
        ),
    }


def _open_replies(comments: _Table, replies: _Table, report: ImportReport) -> Content:
    """Read the replies, each with the thread of its comment, and with no id that a comment has."""
    content = replies.part.open(report)
    known = pa.concat_tables(
        pa.table({role: comments.read(role, chunk) for role in ("post_id", "thread_id")})
        for chunk in comments.part.open(ImportReport()).chunks
    )

    def with_threads(chunk: pa.Table) -> pa.Table:
        threads = take_rows(known["thread_id"], find(replies.read("parent_id", chunk), known["post_id"]))
        return with_columns(chunk, **{PARENT_THREAD: pc.coalesce(threads, replies.read("thread_id", chunk))})

    columns, chunks = dict(replies.mapping.columns), content.chunks
    columns.pop("thread_id", None)
    if "thread_id" in comments.mapping.columns:
        columns["thread_id"], chunks = (PARENT_THREAD,), map(with_threads, chunks)
    if (find(replies.read("post_id"), known["post_id"]) >= 0).any():
        # Replies that are numbered apart from the comments get digests.
        del columns["post_id"]
    inference = Inference(replace(replies.mapping, columns=columns), {})
    return Content(chunks, inference, [*content.notes, f"joined to {comments.part.label} as its replies"])

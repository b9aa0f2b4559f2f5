"""Give each post a row of its own, in tables that put replies beside or inside the row that they answer."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from replytree.parsers.fields.names import name_scores, parse_name
from replytree.parsers.fields.nesting import names_posts, walk
from replytree.parsers.fields.values import FieldSample, repeats_texts
from replytree.pipeline.arrow.columns import as_mask, as_text, is_text, joined, with_columns
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.tables.json_decoding import Documents
from replytree.pipeline.readers.tables.json_records import read_documents
from replytree.pipeline.readers.tables.raw_table import ROW, Content
from replytree.pipeline.readers.tables.roles import listed
from replytree.pipeline.readers.tables.values import is_empty

_POST_ROLES = ("text", "author", "author_id", "created_at", "score", "post_id")
_ROWS_SAMPLED = 500
# A field of a list that was spread over columns, such as `replies/0/text` or `Reply 1`.
_ITEM = re.compile(r"(\D+?)[/._ ]?(\d{1,4})(?:[/._ ](.+))?")


def one_post_a_row(content: Content, options: ReadOptions) -> Content:
    """Return the content as it is, unless it has columns for replies, or cells that hold lists of posts."""
    first = next(content.chunks)
    chunks = chain([first], content.chunks)
    if content.inference is None and "text" not in options.given_columns:
        lists = [name for name in first.column_names if _holds_records(name, first[name])]
        items = _list_items(first)
        if lists or items:
            blocks = (_as_documents(chunk, lists, items) for chunk in chunks)
            nested = read_documents(next(blocks), blocks, options)
            return nested._replace(notes=[*content.notes, *nested.notes])
        if twins := _reply_columns(first):
            note = f"read {listed(list(twins.values()))} as replies to the comment in their row or above it"
            return Content(_stacked(chunks, twins), notes=[*content.notes, note])
    return content._replace(chunks=chunks)


def _holds_records(name: str, column: pa.ChunkedArray) -> bool:
    """Say whether cells hold lists of posts, or printed records of a post, its author or its parent."""
    may_be_record = is_text(column.type) and (
        name_scores(name).keys() & {"author", "parent_id"} or parse_name(name) == (frozenset(), 0)
    )
    for cell in column[:_ROWS_SAMPLED].drop_null().to_pylist() if may_be_record or names_posts(name) else ():
        if value := _parsed(cell):
            if not (isinstance(value, list) and names_posts(name)):
                return bool(may_be_record) and isinstance(value, dict)
            texts = (text for node in walk(value) for text in node.fields.values())
            if any(isinstance(text, str) and FieldSample("", [text]).is_prose for text in texts):
                return True
    return False


def _parsed(cell: Any) -> Any:
    """Read a list or record that was saved as JSON or as Python prints it."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                return parse(cell)
    return cell


def _list_items(chunk: pa.Table) -> dict[str, tuple[str, int, str]]:
    """Return the list, the place and the field of each column that holds a part of a list of posts."""
    found = (_ITEM.fullmatch(name) for name in chunk.column_names)
    items = {
        each[0]: (each[1], int(each[2]), (each[3] or "text").replace("/", "."))
        for each in found
        if each and names_posts(each[1]) and each[1] not in chunk.column_names
    }
    texts = (name for name, (_, _, field) in items.items() if "text" in name_scores(field))
    return (
        items
        if any(FieldSample("", chunk[name][:_ROWS_SAMPLED].to_pylist()).is_prose for name in texts)
        else {}
    )


def _as_documents(chunk: pa.Table, lists: list[str], items: Mapping[str, tuple[str, int, str]]) -> Documents:
    rows = chunk.drop_columns(ROW).to_pylist()
    for row in rows:
        records: dict[tuple[str, int], dict[str, Any]] = {}
        for column, (name, place, field) in items.items():
            if (value := row.pop(column, None)) not in (None, ""):
                records.setdefault((name, place), {})[field] = value
        row |= {name: _parsed(row.get(name)) for name in lists} | {name: [] for name, _ in records}
        for name, place in sorted(records):
            row[name].append(records[name, place])
    return Documents(rows, chunk[ROW].to_pylist())


def _reply_columns(chunk: pa.Table) -> dict[str, str]:
    """Pair each column of a comment with the one of its reply, if replies have a text and an author."""
    best: dict[tuple[str, bool], tuple[float, str]] = {}
    for name in chunk.column_names:
        concepts = parse_name(name).concepts
        is_reply = "reply" in concepts
        if "parent" in concepts or not (roles := set(_POST_ROLES) & name_scores(name).keys()):
            continue
        role = max(roles, key=name_scores(name).__getitem__)
        if role != "text" or FieldSample(name, chunk[name][:_ROWS_SAMPLED].to_pylist()).is_prose:
            best[role, is_reply] = max(best.get((role, is_reply), (0, "")), (name_scores(name)[role], name))
    roles_paired = [role for role in _POST_ROLES if (role, False) in best and (role, True) in best]
    if "text" not in roles_paired:
        return {}
    # Without authors, a cell may as well hold all the replies, unless each has a row.
    comments, replies = (
        FieldSample("", chunk[best["text", side][1]][:_ROWS_SAMPLED].to_pylist()) for side in (False, True)
    )
    has_rows = (
        len(comments.distinct) < 0.9 * len(comments.cells) and not replies.is_fixed_by(comments)
    ) or comments.fill + replies.fill == 1
    if repeats_texts(replies, comments) or not ("author" in roles_paired or has_rows):
        return {}
    return {best[role, False][1]: best[role, True][1] for role in roles_paired}


def _stacked(chunks: Iterator[pa.Table], twins: Mapping[str, str]) -> Iterator[pa.Table]:
    """Yield each comment once, though it is repeated beside every reply, and then its replies."""
    text, reply_text = next(iter(twins.items()))
    last_key = None
    for chunk in chunks:
        cells = {name: as_text(chunk[name]) for pair in twins.items() for name in pair}
        keys = [last_key, *joined(*(cells[name].fill_null("") for name in twins)).to_pylist()]
        has_reply = ~is_empty(cells[reply_text])
        is_repeat = has_reply & as_mask(pa.array(map(str.__eq__, map(str, keys), keys[1:]), pa.bool_()))
        last_key, rest = keys[-1], chunk.drop_columns(list(twins.values()))
        comments = with_columns(
            rest, **{name: cells[name] for name in twins}, is_reply=np.zeros(len(rest), bool)
        )
        # What a reply has no column for is its comment's, unless it describes the whole thread.
        unknown = {
            name: pa.nulls(len(rest), rest[name].type)
            for name in rest.column_names
            if _is_of_post(name, rest[name], has_reply & is_empty(cells[text]))
        }
        replies = with_columns(
            rest,
            **unknown | {name: cells[twin] for name, twin in twins.items()},
            is_reply=np.ones(len(rest), bool),
        )
        rows = np.flatnonzero(np.column_stack([~is_empty(cells[text]) & ~is_repeat, has_reply]))
        yield pa.concat_tables([comments, replies]).take(rows // 2 + rows % 2 * len(rest))


def _is_of_post(name: str, column: pa.ChunkedArray, is_reply_alone: np.ndarray) -> bool:
    """Say whether a column describes the comment alone. One that rows with only a reply fill does not."""
    is_named = any(name_scores(name).get(role, 0) >= 0.8 for role in _POST_ROLES)
    return is_named and not (is_reply_alone & ~is_empty(column)).any()

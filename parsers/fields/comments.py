"""Read the comments in some JSON documents, such as the replies that a comment widget fetched."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from html import unescape
from typing import Any

from replytree.parsers.api.fragments import Json, erased, label
from replytree.parsers.dates import parse_time
from replytree.parsers.fields.links import last_ancestor
from replytree.parsers.fields.mapping import FieldMapping
from replytree.parsers.fields.nesting import IS_ARTICLE, Record, digest, flat_columns, flatten, people, walk
from replytree.parsers.fields.structure import infer_structure, matching_mapping
from replytree.parsers.fields.values import (
    NULLS,
    TOP_MARKS,
    TRUE_WORDS,
    cell_text,
    listed_ids,
    read_votes,
    rich_text,
)
from replytree.parsers.text import Text, html_to_text
from replytree.records import Post

# A text, and two more of: a list named for comments (which counts double), an author, a time, a parent.
_LEAST_EVIDENCE = 3
_SLACK_LINK = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_HAS_BLOCKS = re.compile(r"<(?:p|br|div)\b")


def infer_mapping(documents: Sequence[Json]) -> FieldMapping | None:
    """Infer where the comments are in these documents, or return None if they hold no conversation."""
    nodes = list(walk(documents))
    if mapping := matching_mapping(nodes):
        return mapping
    inference = infer_structure(nodes, {}, least_evidence=_LEAST_EVIDENCE)
    return inference.mapping if inference else None


def read_comments(documents: Sequence[Json], mapping: FieldMapping) -> list[Post]:
    """Return each comment once, in the documents' order. A top-level comment has no `parent_id`."""
    columns, nodes = flat_columns(mapping), list(walk(documents))
    rows = [row for _, row in flatten(nodes, mapping, people(nodes, mapping)) if not row.get(IS_ARTICLE)]
    rows = [
        row for row in rows if not any(cell_text(row.get(name)) in out for name, out in mapping.skip.items())
    ]
    posts: dict[str, Post] = {}
    parents: dict[str, list[str]] = {}
    threads = set()
    for row in rows:
        post = _post({role: _first(row, names) for role, names in columns.items()}, mapping)
        posts[post.post_id] = post
        named = [cell_text(row.get(name)) for name in columns.get("parent_id", ())]
        named += [
            last_ancestor(cell_text(row.get(name)) or "", post.post_id) for name in columns.get("path", ())
        ]
        named += [post.post_id.rpartition(mapping.id_separator)[0]] if mapping.id_separator else []
        ignored = {post.post_id, *NULLS}
        threads.add(cell_text(_first(row, columns.get("thread_id", ()))))
        parents.setdefault(post.post_id, []).extend(each for each in named if each and each not in ignored)
        for child in listed_ids(_first(row, columns.get("children", ()))):
            parents.setdefault(child, []).append(post.post_id)
    # Where every comment names a parent, the one that is no comment is the article.
    absent = {named[0] for named in parents.values() if named and named[0] not in posts}
    article = absent if len(absent) == 1 and all(parents.values()) else set()
    for post_id, post in posts.items():
        named = [
            each for each in parents[post_id] if each in posts or each not in (*TOP_MARKS, *article, *threads)
        ]
        if named:
            post.parent_id, post.parent_source = label(named[0]), "stated"
    return list(posts.values())


def plain_text(source: str, markup: str | None) -> Text:
    """Convert a value in HTML, in Slack's markup or in JSON to the dataset's plain text."""
    if markup == "json":
        with suppress(ValueError, RecursionError):
            return Text((rich_text(json.loads(f"[{source}]")) or "").encode(errors="replace").decode(), [])
    if markup == "slack":
        return Text(unescape(_SLACK_LINK.sub(_slack_link, source)), [])
    if markup == "html" and ("<" in source or "&" in source):
        return html_to_text(source, keep_newlines=not _HAS_BLOCKS.search(source))
    return Text(source, [])


def _slack_link(found: re.Match[str]) -> str:
    mark, target, shown = found.groups()
    return mark.replace("!", "@") + (shown or target).lstrip("@")


def _first(row: Record, names: Sequence[str]) -> Any:
    return next((row[name] for name in names if row.get(name) not in (None, "")), None)


def _post(values: Record, mapping: FieldMapping) -> Post:
    source = values.get("text") or ""
    text, quotes = plain_text(str(source).encode(errors="replace").decode().strip(), mapping.markup)
    cells = {role: label(cell_text(value)) for role, value in values.items() if role != "text"}
    up, down = (read_votes(cells.get(role) or "") for role in ("score", "downvotes"))
    post = Post(
        post_id=cells.get("post_id") or digest(cells.get("author"), cells.get("created_at"), text),
        author=cells.get("author"),
        author_id=None if cells.get("author_id") == "0" else cells.get("author_id"),
        created_at=parse_time(cells.get("created_at")),
        created_text=cells.get("created_at"),
        title=cells.get("title"),
        text=text,
        quotes=quotes,
        url=cells.get("url"),
        score=up if up is None else up - abs(down or 0),
    )
    return erased(post) if (cells.get("deleted") or "").lower() in TRUE_WORDS else post

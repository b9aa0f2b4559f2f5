"""Find the records in JSON at any depth, and give each post a flat row."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from replytree.parsers.api.fragments import Json
from replytree.parsers.fields.mapping import Columns, FieldMapping
from replytree.parsers.fields.names import header_score, name_scores, parse_name
from replytree.parsers.fields.values import cell_text, listed_ids, rich_text

Record = dict[str, Any]

TOP = "."
# The field that holds the key under which a record stands in a map.
KEY = "_key"
# Fields that `flatten` adds: the id of the post around this one, and whether a row is an article.
NESTED_IN, IS_ARTICLE = "_nested_in", "_is_article"
# Marks a row that stands in for a post which the source leaves out.
IS_MISSING = "_is_missing"
# What an article passes on to the posts in it.
_INHERITED = ("site", "thread_id", "section", "thread_title", "thread_url")
_IDENTITY = ("author", "created_at", "text")
_ROOT_ID = "root"
_ID_LIKE = re.compile(r"\d|[/ ]|[^\x00-\x7f]")


@dataclass(slots=True, eq=False)
class Node:
    """A node is an object in a list or map, with the fields of the objects inside it under dotted names."""

    # Its path from the node that holds it, such as `replies` or `data.comments`.
    kind: str
    fields: Record
    holder: "Node | None"
    # Which of the documents it is in.
    document: int
    # What `flatten` passes down: the fields of the thread, the nearest post's id, and the article's row.
    context: Record = field(default_factory=dict)
    post_id: str | None = None
    article: Record | None = None

    def first(self, names: Iterable[str]) -> Any:
        """Return the first value that one of these fields has."""
        for name in names:
            if (value := self.fields.get(name)) is not None and value != "":
                return value
        return None

    def ancestors(self) -> Iterator["Node"]:
        node = self.holder
        while node:
            yield node
            node = node.holder


def walk(documents: Iterable[Json], posts: Collection[str] = ()) -> Iterator[Node]:
    """Yield every node, each before those inside it. Inside the kinds of `posts`, only those kinds count."""
    for number, document in enumerate(documents):
        waiting: list[tuple[str, Json, Node | None]] = [(TOP, document, None)]
        while waiting:
            kind, value, holder = waiting.pop()
            if isinstance(value, list):
                waiting += [(kind, item, holder) for item in reversed(value)]
            elif isinstance(value, dict):
                node = Node(kind, {}, holder, number)
                inner = _open(value, node.fields)
                yield node
                is_open = kind == TOP or kind not in posts
                for path, items in reversed(inner):
                    if (is_open or path in posts) and _may_hold_records(items):
                        waiting.append((path, named_rows(items) or _with_parallel_lists(items, inner), node))
            elif isinstance(value, str) and (kind == TOP or names_posts(kind)):
                yield Node(kind, {"text": value}, holder, number)


@lru_cache(1024)
def names_posts(kind: str) -> bool:
    """Say whether a list is named as one of comments, replies or messages."""
    steps = [step for step in kind.split(".") if step not in ("edges", "nodes", "items", "data", "list", "*")]
    concepts = parse_name(steps[-1]).concepts if steps else frozenset()
    return bool(concepts & {"comment", "reply", "message", "post"}) and concepts.isdisjoint(
        {"id", "user", "parent", "text", "url", "other"}
    )


def _open(record: Record, fields: Record) -> list[tuple[str, Json]]:
    """Put a record's fields under dotted names, and return the lists and maps in it."""
    inner: list[tuple[str, Json]] = []
    waiting = [("", record)]
    for prefix, values in waiting:
        if isinstance(next(iter(values.values()), None), (dict, list)) and _is_map(prefix, values):
            listed = [
                value | {KEY: key}
                if isinstance(value, dict) and not (value and _is_map("", value))
                else {KEY: key, "items": value}
                for key, value in values.items()
            ]
            inner.append((f"{prefix}*", listed))
            continue
        fields |= {prefix + key: value for key, value in values.items()} if prefix else values
        for key, value in values.items():
            if type(value) is str:
                continue
            if isinstance(value, dict):
                waiting.append((f"{prefix}{key}.", value))
                del fields[prefix + key]
            elif value and isinstance(value, list):
                inner.append((prefix + key, value))
                if "parent" in parse_name(key).concepts:
                    fields |= _reference_fields(prefix + key, value)
    return inner


def _reference_fields(name: str, items: list[Json]) -> Record:
    """Give fields to the ids in a list of ancestors or references, where the last of each type counts."""
    records = (item if isinstance(item, dict) else {"id": item} for item in items)
    return {f"{name}.{each.get('type', 'parent')}.id": each["id"] for each in records if "id" in each}


def named_rows(items: list[Json]) -> list[Json]:
    """Make records of lists that are the rows of a table. Lists of texts alone are no rows."""
    if not items or not all(isinstance(row, list) and len(row) == len(items[0]) > 1 for row in items):
        return []
    first = items[0]
    if any(isinstance(cell, dict) for cell in first) or all(str(cell).count(" ") > 2 for cell in first):
        return []
    is_words = all(isinstance(cell, str) and not re.search(r"\d|(?: \S+){3}", cell) for cell in first)
    has_header = is_words and header_score(first) > 0
    names = first if has_header else [f"column_{number + 1}" for number in range(len(first))]
    return [dict(zip(names, row, strict=True)) for row in items[has_header:]]


def _is_sentence(value: Json) -> bool:
    return isinstance(value, str) and (" " in value or not value.isascii())


def _with_parallel_lists(items: list[Json], lists: list[tuple[str, Json]]) -> list[Json]:
    """Make records of a list of texts, where lists of the same length give their authors, times or votes."""
    if not isinstance(items[0], str):
        return items
    beside = {
        name: values
        for name, values in lists
        if len(values) == len(items) and not isinstance(values[0], dict | list)
        if name_scores(name).keys() & {"author", "created_at", "score"}
        if len(items) > 3 or "comment" in parse_name(name).concepts
    }
    if any(values is items for values in beside.values()):
        return []
    return (
        [{"text": text} | {name: beside[name][at] for name in beside} for at, text in enumerate(items)]
        if beside
        else items
    )


def _may_hold_records(values: list[Json]) -> bool:
    """Pass over lists of numbers and ids. A list of sentences may be one of comments."""
    return any(isinstance(each, dict | list) or _is_sentence(each) for each in values[:20])


def _is_map(name: str, values: Record) -> bool:
    """Say whether an object's keys are data, such as ids or addresses, and not the names of fields."""
    if not all(isinstance(value, dict | list) for value in values.values()):
        return False
    data_keys = sum(bool(_ID_LIKE.search(key)) and (len(key) > 12 or not key.isalpha()) for key in values)
    if 2 * data_keys > len(values):
        return True
    if any(parse_name(key).concepts for key in values):
        return False
    shapes = {
        tuple(value[0] if isinstance(value, list) else value)
        for value in values.values()
        if value and isinstance(value[0] if isinstance(value, list) else value, dict)
    }
    # An id may have no digit, but it is no word such as `data`.
    holds_posts = names_posts(name.rstrip(".")) and all(parse_name(key).unknown_words for key in values)
    is_alike = len(shapes) == 1 and len(min(shapes)) > 1
    return is_alike and (len(values) > 2 or (holds_posts and has_text(min(shapes))))


def has_text(names: Iterable[str]) -> bool:
    return any(name_scores(name).get("text", 0) >= 0.9 for name in names)


def flat_columns(mapping: FieldMapping) -> Columns:
    """Return the roles of the fields in the rows that `flatten` gives."""
    # The field that gives an article its title or address may be its thread's key too.
    key = mapping.article.get("thread_id")
    columns: dict[str, tuple[str, ...]] = {
        role: (f"../{names[0]}" + f" ({role})" * (names == key and role != "thread_id"),)
        for role, names in mapping.article.items()
        if role != "post_id"
    }
    columns |= mapping.columns
    if mapping.people:
        columns["author"] = (".".join(mapping.people[::2]), *columns.get("author", ()))
    if mapping.is_nested or mapping.article:
        columns.setdefault("post_id", ("_id",))
    if mapping.ancestors:
        columns["deleted"] = (*columns.get("deleted", ()), IS_MISSING)
    if mapping.is_nested:
        columns["parent_id"] = (*columns.get("parent_id", ()), NESTED_IN)
    return columns


def flatten(
    nodes: Iterable[Node], mapping: FieldMapping, names: Mapping[str | None, Any]
) -> Iterator[tuple[Node, Record]]:
    """Yield a row for each post, and then for each article that has a title or text.

    `names` is what `people` gives.
    """
    columns, kinds = flat_columns(mapping), set(mapping.records)
    # These tell posts from the wrappers and "load more" stubs that may share their list.
    signs = {name for role in ("text", "created_at", "deleted") for name in mapping.columns.get(role, ())}
    needs_ids = bool(mapping.is_nested or mapping.article)
    articles: dict[str, tuple[Node, Record]] = {}
    repeats = Counter[str]()
    previous = None
    for node in nodes:
        if holder := node.holder:
            node.context, node.post_id, node.article = holder.context, holder.post_id, holder.article
        if node.kind not in kinds or signs.isdisjoint(node.fields):
            if _is_article(node, mapping):
                row = {columns[role][0]: node.first(fields) for role, fields in mapping.article.items()}
                inherited = (columns[role][0] for role in _INHERITED if role in mapping.article)
                node.context = {name: row[name] for name in inherited}
                node.article = articles.setdefault(repr(node.context), (node, row))[1]
            continue
        if previous and previous.kind == mapping.ancestors != node.kind and previous.holder is holder:
            yield from _post_between(previous, node, columns)
        previous = node
        row = _post_row(node, kinds, columns)
        if names:
            row[columns["author"][0]] = names.get(cell_text(node.first(columns["author_id"])))
        if mapping.is_nested:
            row[NESTED_IN] = node.post_id
            node.context = node.context | {
                name: row[name] for name in columns.get("thread_id", ()) if row.get(name)
            }
        if needs_ids:
            _set_id(node, row, columns, repeats)
        yield node, row
    for node, row in articles.values():
        if any(row.get(name) for role in ("title", "text") for name in columns.get(role, ())):
            id_field = columns["post_id"][0]
            yield node, row | {id_field: row.get(id_field) or _ROOT_ID, IS_ARTICLE: True}


def people(nodes: Iterable[Node], mapping: FieldMapping) -> dict[str | None, Any]:
    """Return each person's name by their id, where the mapping has a list of people."""
    if not mapping.people or "author_id" not in mapping.columns:
        return {}
    kind, id_field, name_field = mapping.people
    listed = (node.fields for node in nodes if node.kind == kind)
    return {cell_text(fields.get(id_field)): fields.get(name_field) for fields in listed}


def _post_between(ancestor: Node, reply: Node, columns: Columns) -> Iterator[tuple[Node, Record]]:
    """Yield a placeholder for the post between the last of its ancestors and its first reply."""
    ids, parents = columns.get("post_id", ()), columns.get("parent_id", ())
    above, missing = ancestor.first(ids), reply.first(parents)
    if above and missing and above != missing:
        yield reply, {ids[0]: missing, parents[0]: above, IS_MISSING: True}


def _post_row(node: Node, kinds: set[str], columns: Columns) -> Record:
    row = node.fields | node.context
    for name in kinds:
        row.pop(name, None)
    for role in ("text", "thread_id", "post_id"):
        for name in columns.get(role, ()):
            if isinstance(value := row.get(name), list):
                row[name] = rich_text(value) if role == "text" else "/".join(listed_ids(value))
    return row


def _set_id(node: Node, row: Record, columns: Columns, repeats: Counter[str]) -> None:
    id_field = columns["post_id"][0]
    node.post_id = cell_text(node.first(columns["post_id"]))
    if node.post_id is None:
        identity = digest(node.context, *(node.first(columns.get(role, ())) for role in _IDENTITY))
        repeats[identity] += 1
        node.post_id = row[id_field] = identity + (f"-{repeats[identity]}" if repeats[identity] > 1 else "")
    elif node.article and cell_text(node.article.get(id_field)) == node.post_id:
        # Articles and comments are often numbered apart.
        node.article[id_field] = _ROOT_ID


def digest(*values: object) -> str:
    """Return a short, stable id for a post that has none."""
    return hashlib.sha256("\0".join(map(str, values)).encode(errors="replace")).hexdigest()[:16]


def _is_article(node: Node, mapping: FieldMapping) -> bool:
    keys = mapping.article.get("thread_id") or [name for names in mapping.article.values() for name in names]
    return node.kind in (mapping.holders or (TOP,)) and node.first(keys) is not None

"""Pick out, from all that a page fetched, the replies that hold its own comments."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from replytree.parsers.api.fragments import Json
from replytree.parsers.fields import FieldMapping, infer_mapping, read_comments
from replytree.parsers.fields.nesting import walk
from replytree.parsers.traffic.comments import CommentSet
from replytree.parsers.traffic.counts import list_status
from replytree.parsers.traffic.exchanges import COMMENT_WORDS, Exchange, leaves, words_in

# A sidebar's comments are from the whole site.
_SITE_WIDE = frozenset(
    {"recent", "latest", "last", "newest", "popular", "trending", "hot", "most", "related"}
)
_KIND_OF_LIST = re.compile(
    r"type|kind|mode|list|view|event|action|method|op|operationName|query", re.IGNORECASE
)
_ARTICLE_FIELD = re.compile(
    r"(?:article|story|asset|page|locator) (?:url|uri|key|title|slug|path)|(?:article|story|asset) id"
    r"|post title"
)
# A shorter value in a request may equal one in an earlier reply by chance.
_SHORTEST_CURSOR = 6


def find_comments(
    exchanges: Sequence[Exchange], article_url: str, known: FieldMapping | None = None
) -> CommentSet | None:
    """Return an article's comments, or None if no reply holds any.

    `known` is the mapping of the site's other articles, which a short thread may not be enough to infer.
    """
    groups: defaultdict[tuple[str, ...], list[Exchange]] = defaultdict(list)
    for exchange in exchanges:
        if exchange.mentions(article_url) or not _is_site_wide(exchange):
            groups[exchange.endpoint].append(exchange)
    candidates = filter(None, (_read_group(group, article_url, known) for group in groups.values()))
    best = max(candidates, key=lambda found: _rank(found, article_url), default=None)
    if best is None:
        return None
    first = best.exchanges[0][0]
    later = [each for each in exchanges[exchanges.index(first) :] if each.endpoint in groups]
    # The first pass finds the related requests, whose replies may show more of the fields.
    found = _collect(later, article_url, best.mapping)
    mapping = refined(found.mapping, found.documents)
    return found if mapping == found.mapping else _collect(later, article_url, mapping)


def shows_no_comments(exchanges: Sequence[Exchange], article_url: str) -> bool:
    """Return whether a request for the article's comments was answered with an empty list of them."""
    for exchange in exchanges:
        asked = exchange.without(article_url)
        if is_empty(exchange.document) and (exchange.mentions(article_url) or not _is_site_wide(exchange)):
            keys = " ".join(_lists_in(exchange.document))
            if COMMENT_WORDS.search(f"{asked} {keys}"):
                return True
    return False


def is_empty(document: Json) -> bool:
    """Return whether a reply has a list or a total, and neither tells of any comment."""
    totals, has_more = list_status(document, 1)
    lists = _lists_in(document).values()
    has_records = any(isinstance(item, dict) for items in lists for item in items[:1])
    return bool(lists or totals) and not (has_records or has_more or any(totals))


def refined(mapping: FieldMapping, documents: Sequence[Json]) -> FieldMapping:
    """Return a mapping that reads more of these replies, such as their parents, or else the same one."""
    # A mapping that states a cap was written by someone who knows the widget.
    inferred = None if mapping.depth_cap and "parent_id" in mapping.columns else infer_mapping(documents)
    if inferred is None or inferred.columns.get("post_id") != mapping.columns.get("post_id"):
        return mapping
    records = tuple(dict.fromkeys((*mapping.records, *inferred.records)))
    merged = replace(
        inferred,
        records=records,
        columns={**mapping.columns, **inferred.columns},
        is_nested=mapping.is_nested or inferred.is_nested,
    )
    before, after = _yield(mapping, documents), _yield(merged, documents)
    return merged if after != before and all(map(int.__ge__, after, before)) else mapping


def _yield(mapping: FieldMapping, documents: Sequence[Json]) -> tuple[int, ...]:
    """Count what a mapping reads: comments, links, distinct parents, authors, times and deletions."""
    posts = read_comments(documents, mapping)
    filled = (
        sum(bool(getattr(post, name)) for post in posts) for name in ("parent_id", "created_at", "deleted")
    )
    named = sum(bool(post.author or post.deleted) for post in posts)
    return len(posts), len({post.parent_id for post in posts}), named, *filled


def _read_group(group: list[Exchange], article_url: str, known: FieldMapping | None) -> CommentSet | None:
    """Read the replies of one endpoint, if they are comments rather than, say, other articles."""
    group = [each for each in group if each.mentions(article_url)] or group
    documents = [exchange.document for exchange in group]
    mapping = known if known and read_comments(documents, known) else infer_mapping(documents)
    if mapping is None:
        return None
    found = CommentSet(mapping)
    for exchange in group:
        if found.posts or read_comments([exchange.document], mapping):
            found.add(exchange)
    words = " ".join([group[0].without(article_url), *mapping.records])
    has_replies = any(post.parent_id in found.posts for post in found.posts.values())
    if not found.posts or not (has_replies or COMMENT_WORDS.search(words)):
        return None
    return found if group[0].mentions(article_url) or not _spans_articles(found) else None


def _rank(found: CommentSet, article_url: str) -> tuple[bool, bool, int]:
    first = found.exchanges[0][0]
    is_main_list = bool(found.top_level) and not re.search(
        "repl|child", first.endpoint[2] + first.operation, re.I
    )
    return is_main_list, first.mentions(article_url), len(found.posts)


def _collect(exchanges: Sequence[Exchange], article_url: str, mapping: FieldMapping) -> CommentSet:
    """Add the first exchange, and each later one that goes on from those before it."""
    found, first = CommentSet(mapping), exchanges[0]
    names_article, values = first.mentions(article_url), set[str]()
    for exchange in exchanges:
        parent_id = found.parent_asked_for(exchange)
        is_same_kind = exchange.endpoint == first.endpoint
        is_continued = any(value in values for _, value in exchange.parameters)
        if names_article and exchange.mentions(article_url):
            is_own = True
        else:
            is_own = is_same_kind and not names_article and not _is_for_another(exchange, first)
        if not (is_own or parent_id or is_continued):
            continue
        found.mapping = _with_lists_in(exchange.document, found.mapping)
        if (is_own and is_same_kind) or read_comments([exchange.document], found.mapping):
            found.add(exchange, parent_id)
            texts = (str(value) for _, value in leaves(exchange.document, in_lists=True))
            values.update(
                text for text in texts if _SHORTEST_CURSOR <= len(text) < 500 and re.search(r"\d", text)
            )
    return found


def _with_lists_in(document: Json, mapping: FieldMapping) -> FieldMapping:
    """Add the lists whose records are like the comments, if a reply keeps them at a path of its own."""
    nodes = list(walk([document]))
    if any(node.kind in mapping.records for node in nodes):
        return mapping
    wanted = [
        set(names) for role in ("post_id", "text", "created_at") if (names := mapping.columns.get(role))
    ]
    kinds = (node.kind for node in nodes if not any(names.isdisjoint(node.fields) for names in wanted))
    return replace(mapping, records=tuple(dict.fromkeys((*mapping.records, *kinds))))


def _is_for_another(exchange: Exchange, first: Exchange) -> bool:
    """Return whether a request differs from the first in the id of the article."""
    names = re.compile(
        r"(?:post|story|article|asset|page|content|container)_?(?:id|key|url)|ur[il]|path|slug", re.I
    )
    own = {pair for pair in first.parameters if names.fullmatch(pair[0])}
    return any(names.fullmatch(name) and (name, value) not in own for name, value in exchange.parameters)


def _is_site_wide(exchange: Exchange) -> bool:
    """Return whether a request that does not name the article asks for the same on every page."""
    path = urlsplit(exchange.url).path
    if not exchange.parameters and not re.search(r"\d|[\w-]{12}", re.sub(r"/v\d+/", "/", path)):
        return True
    kinds = (
        re.split("[({]", value)[0] for name, value in exchange.parameters if _KIND_OF_LIST.fullmatch(name)
    )
    return not _SITE_WIDE.isdisjoint(words_in(" ".join([path, *kinds])))


def _spans_articles(found: CommentSet) -> bool:
    """Return whether the comments say that they are from more than one article."""
    names = {name for record in list(found.records.values())[:20] for name in record}
    for name in filter(lambda name: _ARTICLE_FIELD.fullmatch(" ".join(words_in(name))), names):
        values = (str(record[name]) for record in found.records.values() if record.get(name))
        # A comment's own address is its article's, with a query or a fragment.
        if len({re.split("[?#]", value)[0].rstrip("/") for value in values}) > 1:
            return True
    return False


def _lists_in(document: Json) -> dict[str, list[Json]]:
    """Return the lists that lie in no other list, by their paths."""
    values = [("", document)]
    for path, value in values:
        values += [(f"{path}.{key}", each) for key, each in value.items()] if isinstance(value, dict) else ()
    return {path: value for path, value in values if isinstance(value, list)}

"""Read schema.org objects in a page's JSON-LD, and other JSON that pages embed."""

import json
from collections.abc import Iterator
from typing import Any

from replytree.anonymity import named_or_none
from replytree.parsers.posts.extraction import Extraction, give_digest_ids
from replytree.parsers.posts.timestamps import parse_timestamp
from replytree.parsers.text import html_to_line, html_to_text
from replytree.parsers.tree.document import Document
from replytree.records import Post

Json = dict[str, Any]
_ARTICLE_TYPES = ("Article", "Posting", "Question", "Recipe", "Review", "Report")
_TEXT_KEYS = ("text", "articleBody", "commentText", "description")
_REPLY_KEYS = ("comment", "acceptedAnswer", "suggestedAnswer")


def load_json(text: str | None) -> Any:
    """Parse JSON, or return None for what is not JSON."""
    try:
        return json.loads(text or "", strict=False)
    except (ValueError, RecursionError):
        return None


def json_after(marker: str, html: str, after: str = "") -> Any:
    """Return the JSON value that follows a marker in a script, or None."""
    start = html.find(marker, max(html.find(after), 0))
    try:
        return json.JSONDecoder().raw_decode(html, start + len(marker))[0] if start >= 0 else None
    except (ValueError, RecursionError):
        return None


def objects_in(value: Any) -> list[Json]:
    """Return a value that may be an object, a list of them or neither, as a list of objects."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def dig(value: Any, *keys: str) -> Any:
    """Return what nested objects hold under these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string_in(value: Any) -> str | None:
    """Return a string or number as text, less the half surrogate pairs that Parquet refuses."""
    return str(value).encode("utf-8", "ignore").decode() or None if isinstance(value, str | int) else None


def linked_article(document: Document) -> Json:
    """Return the first article, posting or question, with its author looked up; empty if there is none."""
    nodes = []
    for script in document.with_tag("script"):
        if script.get(b"type") == "application/ld+json":
            for top in objects_in(load_json(script.text)):
                inner = [] if "FAQPage" in str(top.get("@type")) else objects_in(top.get("mainEntity"))
                nodes += [top, *objects_in(top.get("@graph")), *inner]
    articles = (node for node in nodes if any(kind in str(node.get("@type")) for kind in _ARTICLE_TYPES))
    article = next(articles, {})
    for author in objects_in(article.get("author")):
        if "name" not in author and (reference := author.get("@id")):
            author.update(next((node for node in nodes if node.get("@id") == reference), {}))
    return article


def author_of(node: Json) -> str | None:
    author = node.get("author") or node.get("creator")
    name = next((person.get("name") for person in objects_in(author)), author)
    return named_or_none(html_to_line(string_in(name) or "") or None)


def time_of(node: Json) -> str:
    return string_in(node.get("datePublished") or node.get("dateCreated") or node.get("commentTime")) or ""


def text_of(node: Json) -> str:
    written = string_in(next(filter(None, map(node.get, _TEXT_KEYS)), None)) or ""
    return html_to_text(written, keep_newlines=True).text


def linked_comments(article: Json) -> Extraction:
    """Read the replies in an article's JSON-LD. Those with no author and no date are a FAQ's answers."""
    replies = list(_replies(article))
    if not any(author_of(node) or time_of(node) for node, _ in replies):
        return Extraction()
    posts = [Post(post_id="", author=author_of(node), text=text_of(node)) for node, _ in replies]
    give_digest_ids(posts)
    extraction = Extraction(posts)
    for post, (node, parent) in zip(posts, replies, strict=True):
        extraction.stamps[post.post_id] = parse_timestamp(time_of(node))
        if parent is not None:
            post.parent_id, post.parent_source = posts[parent].post_id, "nested"
    return extraction


def _replies(article: Json) -> Iterator[tuple[Json, int | None]]:
    """Yield each comment, with the number of the one that it is nested in."""
    pending: list[tuple[Json, int | None]] = [(node, None) for node in reversed(_direct_replies(article))]
    number = 0
    while pending:
        node, parent = pending.pop()
        yield node, parent
        pending += [(reply, number) for reply in reversed(_direct_replies(node))]
        number += 1


def _direct_replies(node: Json) -> list[Json]:
    return [reply for key in _REPLY_KEYS for reply in objects_in(node.get(key))]

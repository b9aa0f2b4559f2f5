"""Describe in numbers whether a page's first post opens its thread, or answers an article above it."""

import re
from datetime import datetime
from itertools import islice
from math import log1p

from replytree.parsers.classifier.models import Features
from replytree.parsers.posts.article import Article
from replytree.parsers.posts.extraction import Extraction
from replytree.parsers.posts.regions import Regions
from replytree.parsers.posts.timestamps import Timestamp
from replytree.parsers.text import line_of
from replytree.parsers.words.patterns import word_set

_SHARED = word_set("""
    named_comment is_comment under_comments announced named_post under_forum thread_address has_profile_link
    is_nested is_one
""")
_ARTICLE_BODY = re.compile(r"(?:entry|article|post|story|node)[-_]*(?:content|body|text)|selftext")
_POST_NUMBER = re.compile(r"(?:\w+ )?#\s?1|\(1\).*|1[楼#]")
_NOT_LETTERS = re.compile(r"[\W_]+")
_SHORTEST_SENTENCE = 30


def opening_features(
    extraction: Extraction, regions: Regions, of_posts: Features, article: Article
) -> dict[str, float]:
    document, (first, *rest) = regions.document, extraction.posts
    start = regions.starts[0]
    headings = islice(document.with_tag("h1", "h2", "h3"), 20)
    titles = [document.position[heading] for heading in headings if line_of(heading) == article.title]
    after_title = max((place for place in titles if place < start), default=max(start - 60, 0)) + 1
    between = [
        text for part in document.texts for text in part[after_title:start] if text not in document.title
    ]
    names = " ".join(element.get("class", "") for element in document.elements[after_title:start]).lower()
    summary = _letters(document.meta.get("og:description") or document.meta.get("description") or "")[:200]
    opens_summary = len(opening := _letters(first.text)[:20]) > 10 and opening in summary
    sizes = sorted(len(post.text) for post in extraction.posts)
    when = extraction.stamps[first.post_id].when
    gap = 0.0
    if isinstance(when, datetime) and isinstance(published := article.stamp.when, datetime):
        gap = abs((when.replace(tzinfo=None) - published.replace(tzinfo=None)).total_seconds()) + 1
    return {name: of_posts[name] for name in sorted(_SHARED)} | {
        "prose_after_title": log1p(sum(len(text) for text in between if len(text) > _SHORTEST_SENTENCE)),
        "elements_after_title": log1p(start - after_title + 1),
        "has_article_body": bool(_ARTICLE_BODY.search(names)),
        "has_byline": "author" in names or "byline" in names,
        "has_pager": "pagina" in names or "pager" in names,
        "is_numbered": any(map(_POST_NUMBER.fullmatch, document.texts[0][start : start + 40])),
        "says_article": "article:published_time" in document.meta,
        "holds_title": bool(titles) and regions.owners[titles[0]] == 0,
        "opens_summary": opens_summary,
        "summary_is_above": len(summary) > 30 and summary[:30] in _letters(" ".join(between)[:3000]),
        "is_only_top": bool(rest) and all(post.parent_id for post in rest),
        "is_longer": log1p(len(first.text)) - log1p(sizes[len(sizes) // 2]),
        "is_as_old": gap == 1,
        "is_later": gap % 1800 > 61,
        "follows_dated_text": _is_later(extraction.stamps[first.post_id], article.stamp),
        "author_returns": bool(first.author) and any(post.author == first.author for post in rest),
    }


def _is_later(post: Timestamp, above: Timestamp) -> bool:
    """Return whether a post is later than a time that is shown above it, and in the same way."""
    own, other = post.local_time, above.local_time
    return bool(own and other and above.shown and above.precision == post.precision and own > other)


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text[:3000]).lower()

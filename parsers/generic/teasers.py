"""Find links by which teasers, and comments shown from other pages, differ from a page's own posts."""

import re
from collections.abc import Sequence
from itertools import islice

from replytree.parsers.dates.written import find_date
from replytree.parsers.generic.page_stats import PageStats, parent_of
from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.text import line_of
from replytree.parsers.tree.markup import Element
from replytree.parsers.urls import site_of
from replytree.parsers.words import hints
from replytree.parsers.words.bylines import REPLY_WORDS
from replytree.parsers.words.patterns import pattern_of
from replytree.records import Post

_SHORTEST_HEADLINE = 22
_LINKS_READ, _POSTS_READ = 12, 8
_READ_MORE = pattern_of(
    "read more, continue reading, weiterlesen, lire la suite, leer más, читать, ادامه, 阅读全文"
)
_COUNTER = re.compile(r"\W*(?:(?:\d+|no|one) [ck]omm?ent\w*|[ck]omm?ent\w*:? ?[(\[]?\d+)\W*", re.IGNORECASE)
_COMMENT_NUMBER = re.compile(r"comment\D?(\d+)$")


def destination(stats: PageStats, start: int, end: int) -> str | None:
    """Return what tells the other page that a box advertises from the rest, if it advertises one."""
    if stats.reply_links.any_in(start, end):
        return None
    links = stats.links.all_in(start, end, most=_LINKS_READ)
    return next(filter(None, (_advertised(stats, link) for link in links)), None)


def are_articles(posts: Sequence[Post], regions: Regions) -> bool:
    """Return whether the posts are listed articles, each with its title or its comments on another page."""
    counters = {
        regions.owner(link): address.partition("#")[0]
        for link, address in regions.document.links
        if "omm" in (words := link.text or "") or "oment" in words
        if _COUNTER.fullmatch(words) and not address.startswith(("#", "javascript:"))
    }
    counters.pop(NO_POST, None)
    if len(set(counters.values())) >= max(2, min(len(regions) / 2, 4)):
        return True
    if len(regions) < 2 or any(post.parent_id for post in posts):
        return False
    sample = posts[:_POSTS_READ]
    titles = set(filter(None, (_own_title(post, regions.head(index)) for index, post in enumerate(sample))))
    return bool(titles) and all(len(set(parts)) > 0.7 * len(sample) for parts in zip(*titles, strict=True))


def _own_title(post: Post, elements: list[Element]) -> tuple[str, ...]:
    """Return a post's heading and its last link to another page, if it has both and that is no byline."""
    title = next((line_of(element) for element in elements[:6] if element.tag in hints.HEADINGS[:3]), "")
    if (
        not title
        or title.startswith(("Re:", "RE:", "AW:"))
        or (post.author and post.author != title and post.author in title)
        or find_date(title)
    ):
        return ()
    links = (
        link for link in reversed(elements) if link.tag == "a" and line_of(link) not in (post.author, "")
    )
    address = next((link.get("href", "#") for link in links if line_of(link).lower() not in REPLY_WORDS), "#")
    return () if "#" in address or hints.is_profile_link(address) else (title, address)


def _advertised(stats: PageStats, link: Element) -> str | None:
    address, mark, anchor = link.get("href", "#").partition("#")
    if mark:
        # A comment's own link leads to this page, or to one with the comment's number in its address.
        number = None if anchor in stats.document.by_id else _COMMENT_NUMBER.search(anchor)
        return address if number and number[1] not in address else None
    if address.startswith("javascript:") or hints.is_profile_link(address.lower()):
        return None
    words = line_of(link)
    if len(words) < _SHORTEST_HEADLINE:
        return address if _READ_MORE.match(words.lower()) else None
    is_headline = _is_in_title(link) or _stands_alone(stats, link, words)
    # The posts of a forum all link the same subject.
    return words[-20:] if is_headline and not words.startswith(("Re", "RE", "AW")) else None


def _is_in_title(link: Element) -> bool:
    near = (parent_of(link), *islice(link.iter(), 5))
    return any(
        found.tag in hints.HEADINGS or hints.TITLE.search(found.get("class", "").lower()) for found in near
    )


def _stands_alone(stats: PageStats, link: Element, words: str) -> bool:
    """Return whether it leads to this site, and is no part of a sentence, no bare address and no date."""
    if (parent_of(link).text or "").strip() or (link.tail or "").strip() or "://" in words:
        return False
    return site_of(link.get("href")) in ("", site_of(stats.document.url)) and not find_date(words)

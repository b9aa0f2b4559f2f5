"""Read the number of comments that a page says its thread has, where no profile says where that is."""

import re

from replytree.parsers.posts.regions import NO_POST, Regions
from replytree.parsers.text import line_of
from replytree.parsers.tree.document import Document
from replytree.parsers.words import hints
from replytree.parsers.words.numbers import count_in
from replytree.parsers.words.patterns import any_of

_NUMBER = r"\d[\d,.]*"
# The number is next to the word, so that one in a title is never taken.
_HEADING = re.compile(
    rf"\W*(?:(?P<before>{_NUMBER}) ?[条件개]? ?{hints.COMMENTS_WORD}"
    rf"|{hints.COMMENTS_WORD}\w* ?[(\[:（] ?(?P<after>{_NUMBER})\W*$)"
)
_TO, _OF = any_of("through, to, -, –, bis, à, a, al, tot, по"), any_of("of, von, sur, de, di, van, из")
_RANGE = re.compile(rf"\d ?{_TO} ?\d[\d,.]* \(?{_OF} (?P<total>{_NUMBER})")
_POSTS = re.compile(
    rf"(?:^|• )(?P<total>{_NUMBER}) {any_of('posts, beiträge, messages, mensajes, berichten')}\b"
)
_PAGER_WORDS = ("pagina", "paging", "pagestats", "item-info")
_NEAR_HEADING = 25


def heading_before(regions: Regions) -> str | None:
    """Return the line that announces the posts as comments, such as "12 comments"."""
    start = regions.starts[0]
    for element in reversed(regions.document.elements[max(start - _NEAR_HEADING, 0) : start]):
        if element.tag in hints.HEADINGS and hints.COMMENTS_HEADING.match((line := line_of(element)).lower()):
            return line
    return None


def count_in_heading(document: Document, regions: Regions | None) -> int | None:
    """Read the heading above the comments, or the page's only such heading where none were found."""
    if regions is not None:
        lines = [heading_before(regions) or ""]
    else:
        headings = document.with_tag("h2", "h3", "h4")
        lines = [line_of(heading) for heading in headings if len(heading) < 3 and heading.find("a") is None]
    counts = [found["before"] or found["after"] for line in lines if (found := _HEADING.match(line.lower()))]
    count = count_in(counts[0]) if len(counts) == 1 else None
    return count and max(count - count_pings(document), 0)


def count_pings(document: Document) -> int:
    """Return how many notices of links from other blogs are listed, as a blog counts them as comments."""
    pings = {*document.with_class("pingback"), *document.with_class("trackback")}
    return sum(ping.getparent() not in pings for ping in pings)


def count_in_pager(document: Document, regions: Regions) -> int | None:
    """Read a forum's total, as in "16 through 30 (of 285 total)", less the opening post."""
    names = [name for name in document.classes if "pag" in name or "item-" in name]
    pagers = (document.with_class(name) for name in names if any(word in name for word in _PAGER_WORDS))
    for pager in document.merged(pagers)[:8]:
        line = "" if regions.owner(pager) != NO_POST else line_of(pager)[:150].lower()
        found = _RANGE.search(line) or _POSTS.search(line)
        # bbPress counts only the first level where replies nest.
        if found and "thread" not in line and (total := count_in(found["total"])):
            return total - ("repl" not in line[: found.end()])
    return None

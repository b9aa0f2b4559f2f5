"""Sort an index page's links into possible threads, further indexes and links out of scope."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from replytree.parsers.page import ParsedPage
from replytree.parsers.profiles import builtin_profile, platform_names
from replytree.spiders.html import addresses
from replytree.spiders.html.indexes import Link

Links = dict[str, Link]
_NAMED_SECTION = re.compile(r"/(?:categor(?:y|ies)|forums?)/[\w-]+$")


class Sorted(NamedTuple):
    threads: Links
    sections: Links


class LinkSorter:
    """Sorts one site's links. It learns from the start page whether that is a forum."""

    def __init__(self, start: str, *, is_blog: bool) -> None:
        self._start = start
        self._is_blog = is_blog
        self.is_forum = False

    def sort(self, links: Links, page: ParsedPage, url: str) -> Sorted:
        if page.thread_links or page.index_links:
            return _by_profile(links, page)
        topics = _where(links, lambda key, _: key.startswith("topic "))
        sections = _where(links, lambda key, _: key.startswith("section "))
        # A news site may have a few addresses like a forum's.
        least = 1 if _has_forum_markup(page) else max(3, len(links) // 4)
        self.is_forum |= not self._is_blog and len(topics | sections) >= least
        if self.is_forum:
            return self._of_forum(links, Sorted(topics, sections), url)
        return Sorted(self._of_articles(links, url), {})

    def _of_forum(self, links: Links, found: Sorted, url: str) -> Sorted:
        topics, sections = found
        # Where a board rewrites its topics' addresses, any link in a section may be one.
        if not topics and addresses.section_id(url):
            topics = _where(links, lambda key, link: key not in sections and not link.is_furniture)
        if addresses.section_id(self._start):
            return Sorted(_where(topics, lambda _, link: not link.is_furniture), {})
        if not sections and url == self._start and not _NAMED_SECTION.search(addresses.page_key(url)):
            sections = _where(links, lambda key, _: _NAMED_SECTION.search(key))
        return Sorted(topics, sections)

    def _of_articles(self, links: Links, url: str) -> Links:
        if addresses.page_key(url) == "/" and not self._is_blog:
            return links
        links = _where(links, lambda key, link: key != "/" and not link.is_furniture)
        if not self._is_blog:
            return links
        # A blog's index shows whole posts, whose links may lead out of the section.
        posts = _where(links, lambda _, link: not addresses.is_archive(link.url))
        return _where(posts, lambda _, link: link.is_headline) or posts


def _by_profile(links: Links, page: ParsedPage) -> Sorted:
    threads, indexes = _keys(page.thread_links), _keys(page.index_links)
    return Sorted(
        _where(links, lambda key, _: key in threads if threads else key not in indexes),
        _where(links, lambda key, _: key in indexes and key not in threads),
    )


def _has_forum_markup(page: ParsedPage) -> bool:
    platform = page.thread.platform or ""
    return platform in platform_names() and builtin_profile(platform).kind == "forum"


def _keys(urls: Iterable[str]) -> set[str]:
    return {addresses.page_key(addresses.first_page(url)) for url in urls}


def _where(links: Links, is_wanted: Callable[[str, Link], object]) -> Links:
    return {key: link for key, link in links.items() if is_wanted(key, link)}

"""Fetch and join the pages of one thread.

Labels and addresses only propose pages. A page continues the thread if it belongs to it and adds posts.
"""

import heapq
import re
import time
from collections.abc import Awaitable, Callable

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.diagnosis import judge_count
from replytree.parsers.joining import join_pages
from replytree.records import TRUE_SOURCES, Post, Thread
from replytree.spiders.errors import FetchError
from replytree.spiders.html.addresses import added_numbers
from replytree.spiders.html.expansions import Expansions
from replytree.spiders.html.indexes import named_count
from replytree.spiders.html.pages import FetchedPage
from replytree.spiders.html.thread_links import PagerLink, ThreadLinks
from replytree.spiders.items import Problem, ThreadItem

MOST_PAGES = 5000
# A forum's topic of more pages than this is read whole once a week, and in between only from near its end.
_MOST_PAGES_REREAD = 5
_WHOLE_AGAIN_AFTER = 7 * 86400
# Only so many parsed pages of a thread are held, for their links.
_MOST_PAGES_KEPT = 30
_LAST = 10**18
_OPPOSITE: dict[object, str] = {"next": "previous", "previous": "next"}
# An empty page may have this many more letters than the first page has around its posts.
_LONGEST_NOTICE = 80
_LONGEST_COUNT = 24
_TIME = re.compile(r"\d:\d\d| ago\b|\d+[./-]\d+[./-]\d+|\d \w{3,9},? \d{4}|\d, \d{4}")


class ThreadReader:
    """Reads one thread, starting from any of its pages.

    `fetch` takes an address, and whether that is a later page.
    """

    def __init__(
        self, lead: Lead, links: ThreadLinks, fetch: Callable[[str, bool], Awaitable[FetchedPage]]
    ) -> None:
        self._lead, self._links, self._fetch = lead, links, fetch
        self._entry = self.last_page = links.first
        self.pages: list[FetchedPage] = []
        self._parts: list[tuple[int, str, Thread]] = []
        self._post_ids: set[str] = set()
        self._queued: set[object] = set()
        self._waiting: list[tuple[int, int, PagerLink]] = []
        self._problem: Problem | None = None

    async def find_first_page(self) -> FetchedPage:
        """Go back to page 1, unless pages of the entry's pattern have proved to be first pages."""
        links, entry = self._links, self._entry
        turns, tried = {turn for _, turn in entry.turns}, {entry.key, self._lead.key}
        # In a copy of a site, first and later pages may have addresses of one pattern.
        seems_later = 1 in turns and (2 not in turns or "previous" in turns)
        stats = links.patterns.stats(links.patterns.pattern_of(entry.key) + " later" * seems_later)
        links.note_posts(entry.thread.posts)
        while (stats.first_pages < 2 or entry.thread.root.deleted) and len(tried) < MOST_PAGES:
            pager = [link for link in links.pager(links.first) if link.key not in tried]
            back = next((link for link in pager if link.turn in (1, "previous")), None)
            if not back or (page := await self._fetch_page(back, is_later=False)) is None:
                break
            tried.add(back.key)
            if not page.has_posts:
                break
            if _ids(page.thread.comments) <= _ids(links.first.thread.comments):
                stats.first_pages += links.first is entry and stats.first_pages >= 0
                break
            stats.first_pages, links.first = -1, page
            if back.turn == 1:
                break
        return links.first

    async def read(self, count: int | None, *, whole: bool) -> ThreadItem:
        """Read the other pages. `count` is the number of comments that the thread's index row shows."""
        first, notes = self._links.first, self._lead.notes
        is_recent = time.time() - notes.get("read_whole_at", 0) < _WHOLE_AGAIN_AFTER
        tail: str | None = notes.get("tail") if is_recent and self._lead.thread_id and not whole else None
        self._add(first, 0, first.thread)
        await self._turn_pages(tail)
        if first is not self._entry and _ids(self._entry.thread.comments) - self._post_ids:
            self._add(self._entry, _LAST, self._entry.parse_as_later_page().thread)
        if first.has_posts and not tail:
            await self._expand(count or first.thread.comments_expected or 0)
        elif not first.has_posts and len(self._parts) == 1:
            await self._read_comments_page()
        self._parts.sort(key=lambda part: part[0])
        thread = join_pages([part[2] for part in self._parts]) if self._parts[1:] else first.thread
        # WordPress shows the newest comments at a post's own address, so that may be the shorter one.
        named = min(first, self._entry, key=lambda page: len(page.key))
        thread.thread_id = named.thread.thread_id
        thread.url = thread.root.url = named.thread.url or named.url
        if thread.comments_expected is None and not tail and (count or 0) > len(thread.comments):
            thread.comments_expected = count
        if self._problem:
            thread.outcome = Outcome.INCOMPLETE
        elif thread.comments or thread.outcome in (Outcome.OK, Outcome.INCOMPLETE, Outcome.NO_COMMENTS):
            thread.outcome = judge_count(thread, thread.root.deleted and not tail)
        # A reply to a comment can land on any page, where a forum's posts go at the end.
        is_forum = not any(post.parent_source in TRUE_SOURCES for post in thread.comments)
        notes["tail"] = None
        if is_forum and not self._problem and len(self._parts) > (2 if tail else _MOST_PAGES_REREAD):
            notes["tail"] = self._parts[-2][1]
            notes["read_whole_at"] = notes["read_whole_at"] if tail else time.time()
        return ThreadItem(self._lead, thread, self._problem, is_update=bool(tail))

    async def _turn_pages(self, tail: str | None) -> None:
        links = self._links
        start = [links.link(tail, None, is_sure=True)] if tail else []
        lowest, highest = start[0].rank if tail else 0, 0
        self._queued.add(links.first.key)
        self._queue([*start, *links.pager(links.first)], lowest, from_first=True)
        while self._waiting and len(self._queued) < 4 * MOST_PAGES and len(self._parts) < MOST_PAGES:
            highest = max(highest, max(self._waiting)[0])
            link = heapq.heappop(self._waiting)[2]
            stats = links.stats_of(link)
            if not (link.is_sure or stats.continuations) and stats.continuation_misses >= 2:
                continue
            page = await self._fetch_page(link, is_later=True)
            if page and _ids(page.thread.comments) - self._post_ids:
                stats.continuations += 1
                self._add(page, link.rank or len(self._parts), page.thread)
                way_back = _OPPOSITE.get(link.turn, "none")
                self._queue([each for each in links.pager(page) if each.turn != way_back], lowest)
                links.own_keys.update(each.key for each, turn in page.turns if turn == way_back)
                continue
            # The pager of the thread's section, which some sites show, says nothing of the thread's own.
            is_section = link.opaque_place and links.is_listed(link.key)
            stats.continuation_misses += not (self._problem or is_section)
            # A gap leads on only to pages within the thread's known length, as some pagers never end.
            self._queue([each for each in links.pager(page) if each.rank < highest] if page else [], lowest)
        if self._waiting:
            self._problem = Problem(
                Outcome.INCOMPLETE, f"{self._entry.url} has more than {MOST_PAGES:,} pages"
            )

    def _queue(self, pager: list[PagerLink], lowest: int, *, from_first: bool = False) -> None:
        """Queue each page once, however its links are spelled."""
        for link in pager:
            added = () if link.opaque_place else added_numbers(link.key, self._links.first.key)
            is_back = added in ((), (1,)) and (
                link.turn == "previous" or (added and not from_first and not link.turn)
            )
            is_back = is_back or link.turn == 1
            names: set[object] = {link.key}
            if added:
                names.add((added, self._links.patterns.pattern_of(link.key)))
            if isinstance(link.turn, int):
                names.add((link.turn, added))
            is_numbered = not isinstance(link.turn, int) and (added, "numbered") in self._queued
            if not (is_back or is_numbered) and link.rank >= lowest and self._queued.isdisjoint(names):
                self._queued |= names | ({(added, "numbered")} if isinstance(link.turn, int) else set())
                heapq.heappush(self._waiting, (link.rank, len(self._queued), link))

    async def _fetch_page(self, link: PagerLink, *, is_later: bool) -> FetchedPage | None:
        """Fetch a page, and return it if it belongs to the thread."""
        first = self._links.first
        try:
            page = await self._fetch(link.url, is_later)
        except FetchError as error:
            if link.is_sure or error.is_outage:
                self._problem = self._problem or Problem.of(error, link.url)
            return None
        is_unread = first.thread.comments and not page.has_posts and not self._is_empty(page)
        if not is_unread and self._links.is_same_thread(page, is_sure=link.is_sure):
            return page
        is_next_thread = page.own_id is not None and not is_unread and link.turn in ("next", "previous")
        if link.is_sure and first.has_posts and not is_next_thread:
            self._problem = self._problem or Problem(
                Outcome.INCOMPLETE, f"{link.url} gave none of its thread"
            )
        # Its pager may still lead on.
        return page if is_unread and link.is_sure else None

    def _is_empty(self, page: FetchedPage) -> bool:
        """Tell a page of the thread that shows no posts from one whose posts could not be read."""
        usual, own = self._links.first.text_outside_posts(), page.text_outside_posts()
        has_byline = len(_TIME.findall(own)) > len(_TIME.findall(usual))
        added = sum(map(str.isalpha, own)) - sum(map(str.isalpha, usual))
        return bool(self._links.pager(page)) and added <= _LONGEST_NOTICE and not has_byline

    async def _read_comments_page(self) -> None:
        """Follow an article's one link such as "Comments (12)", where a site shows them on another page."""
        links, first = self._links, self._links.first
        counted = {
            anchor.key: (anchor.url, count)
            for anchor in first.anchors
            if len(anchor.text) < _LONGEST_COUNT and (count := named_count(anchor.text))
        }
        if len(counted) != 1 or first.key in counted or links.is_listed(key := min(counted)):
            return
        url, count = counted[key]
        is_other_article = links.stats(key).threads or links.stats(key) is links.stats(first.key)
        if is_other_article or (page := await self._fetch_counted(url)) is None:
            return
        if page.has_posts and page.own_id in (None, first.own_id):
            page.thread.comments_expected = count
            self._add(page, 1, page.thread)

    async def _fetch_counted(self, url: str) -> FetchedPage | None:
        try:
            return await self._fetch(url, True)
        except FetchError as error:
            self._problem = Problem.of(error, url)
            return None

    async def _expand(self, expected: int) -> None:
        posts = [post for part in self._parts for post in part[2].posts]
        expansions = Expansions(self._links, self._fetch, posts, expected)
        # Pages that are added on the way have such links too.
        pages = list(self.pages)
        while pages and len(self._parts) < MOST_PAGES:
            for anchor in pages.pop(0).onward_anchors:
                stats = None if anchor.key in self._queued else expansions.stats_to_try(anchor)
                if stats and (found := await expansions.follow(anchor, stats)):
                    self._add(found[0], _LAST, found[1])
                    pages.append(found[0])
        self._problem = self._problem or expansions.problem

    def _add(self, page: FetchedPage, rank: int, thread: Thread) -> None:
        if len(self.pages) < _MOST_PAGES_KEPT:
            self.pages.append(page)
        self.last_page = page
        self._parts.append((rank, page.url, thread))
        self._post_ids |= _ids(thread.posts)
        self._links.own_keys.add(page.key)
        self._links.note_posts(thread.posts)


def _ids(posts: list[Post]) -> set[str]:
    return {post.post_id for post in posts if not post.deleted}

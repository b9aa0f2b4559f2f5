"""Fetch and join the pages of one thread, and learn which links lead to more of it.

A link is a candidate if it has a pager's label, or if its address names the thread or one of its posts.
The page decides: it continues the thread if it belongs to it and adds posts.
"""

import heapq
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.diagnosis import judge_count
from replytree.parsers.joining import join_pages
from replytree.records import TRUE_SOURCES, Post, Thread
from replytree.spiders.errors import THREAD_ERRORS, FetchError
from replytree.spiders.html.addresses import (
    PageName,
    added_numbers,
    is_action,
    is_view,
    numbers_in,
    page_key,
)
from replytree.spiders.html.anchors import Anchor, Turn, fits_label
from replytree.spiders.html.duplicates import fingerprint
from replytree.spiders.html.pages import FetchedPage
from replytree.spiders.html.patterns import AddressPatterns, PatternStats
from replytree.spiders.html.shortfalls import MORE_POSTS
from replytree.spiders.items import Problem, ThreadItem

MOST_PAGES = 5000
# A forum's topic of more pages than this is read whole once a week, and in between only from near its end.
_MOST_PAGES_REREAD = 5
_WHOLE_AGAIN_AFTER = 7 * 86400
# A link to more of a thread may lead to nothing new on a short one, so it gets another try on a long one.
_LONG_THREAD = 20
# Only so many parsed pages of a thread are held, for their links.
_MOST_PAGES_KEPT = 30
_WORD = re.compile(r"[^\W\d_]+")


class PagerLink(NamedTuple):
    # The page's number or offset in its address, by which pages are ordered.
    rank: int
    url: str
    key: str
    turn: Turn | None
    # Both its label and its address say that it is a page of this thread, so a failure is a loss.
    is_sure: bool


@dataclass
class ThreadReader:
    """Reads one thread, starting from any of its pages."""

    lead: Lead
    entry: FetchedPage
    # It takes an address, and whether that is a later page.
    fetch: Callable[[str, bool], Awaitable[FetchedPage]]
    patterns: AddressPatterns
    # Whether an address is that of another thread or an index.
    is_known: Callable[[str], bool]
    pages: list[FetchedPage] = field(default_factory=list)
    # The links that belong to this thread, and so lead to no other.
    own_keys: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._first = self.last_page = self.entry
        self._name = PageName.of(self.entry.key, self.entry.own_id or "")
        self._post_ids: set[str] = set()
        self._post_numbers: set[int] = set()
        self._parts: list[tuple[int, str, Thread]] = []
        self._tried: set[object] = {self.entry.key, self.lead.key}
        self._problem: Problem | None = None

    async def find_first_page(self) -> FetchedPage:
        """Go back to page 1, unless pages of the entry's pattern have proved to be first pages."""
        stats = self._stats(self.entry.key)
        self._note_posts(self.entry.thread.posts)
        for _ in range(MOST_PAGES if stats.first_pages < 2 or self.entry.thread.root.deleted else 0):
            links = [link for link in self._pager(self._first) if link.key not in self._tried]
            back = [link for link in links if link.turn == 1] or [
                link for link in links if link.turn == "previous"
            ]
            if not back or (page := await self._fetch_part(back[0], is_later=False)) is None:
                break
            if _ids(page.thread.comments) <= _ids(self._first.thread.comments):
                stats.first_pages += self._first is self.entry and stats.first_pages >= 0
                break
            stats.first_pages, self._first = -1, page
            if back[0].turn == 1:
                break
        return self._first

    async def read(self, count: int | None, *, whole: bool) -> ThreadItem:
        """Read the other pages. `count` is the number of comments that the thread's index row shows."""
        notes = self.lead.notes
        is_recent = time.time() - notes.get("read_whole_at", 0) < _WHOLE_AGAIN_AFTER
        tail: str | None = notes.get("tail") if is_recent and self.lead.thread_id and not whole else None
        self._post_ids.clear()
        self._posts_read = 0
        self._add(self._first, 0, self._first.thread)
        await self._turn_pages(tail)
        if self._first.thread.comments and not tail:
            await self._try_other_links(count or self._first.thread.comments_expected or 0)
        self._parts.sort(key=lambda part: part[0])
        thread = join_pages([part[2] for part in self._parts]) if self._parts[1:] else self._first.thread
        # WordPress shows the newest comments at a post's own address, so that may be the shorter one.
        named = min(self._first, self.entry, key=lambda page: len(page.key))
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
            notes.update(
                tail=self._parts[-2][1], read_whole_at=notes["read_whole_at"] if tail else time.time()
            )
        return ThreadItem(self.lead, thread, self._problem, is_update=bool(tail))

    async def _turn_pages(self, tail: str | None) -> None:
        """Follow the pagers. A page that adds no post leads no further."""
        waiting: list[tuple[int, int, PagerLink]] = []
        start = [self._link(tail, page_key(tail), None, is_sure=True)] if tail else []
        lowest = start[0].rank if tail else 0

        def queue(links: list[PagerLink], *, from_first: bool) -> None:
            # Numbered links come first, so that a step that spells the same page otherwise is left out.
            for link in sorted(links, key=lambda link: not isinstance(link.turn, int)):
                added = added_numbers(link.key, self._first.key)
                is_back = added in ((), (1,)) and (link.turn in (1, "previous") or (added and not from_first))
                names: set[object] = {
                    link.key,
                    (added, self.patterns.pattern_of(link.key)) if added else link.key,
                }
                names |= {link.turn, added or link.key} if isinstance(link.turn, int) else set()
                is_listed = link.turn is None and added in self._tried
                if not (is_back or is_listed) and link.rank >= lowest and self._tried.isdisjoint(names):
                    self._tried |= names
                    heapq.heappush(waiting, (link.rank, len(self._tried), link))

        queue([*start, *self._pager(self._first)], from_first=True)
        while waiting and len(self._parts) < MOST_PAGES:
            link = heapq.heappop(waiting)[2]
            stats = self._stats(link.key)
            if not (link.is_sure or stats.continuations) and stats.continuation_misses >= 2:
                continue
            page = await self._fetch_part(link, is_later=True)
            if page and _ids(page.thread.comments) - self._post_ids:
                stats.continuations += 1
                self._add(page, link.rank or len(self._parts), page.thread)
                queue(self._pager(page), from_first=False)
            elif not self._problem:
                stats.continuation_misses += 1
        if waiting:
            self._problem = Problem(
                Outcome.INCOMPLETE, f"{self.entry.url} has more than {MOST_PAGES:,} pages"
            )
        if self._first is not self.entry and _ids(self.entry.thread.comments) - self._post_ids:
            self._add(self.entry, MOST_PAGES**2, self.entry.parse_as_later_page().thread)

    async def _fetch_part(self, link: PagerLink, *, is_later: bool) -> FetchedPage | None:
        """Fetch a page, and return it if it belongs to the thread."""
        self._tried.add(link.key)
        try:
            page = await self.fetch(link.url, is_later)
        except THREAD_ERRORS as error:
            if link.is_sure or not isinstance(error, FetchError) or error.is_outage:
                self._problem = self._problem or Problem.of(error, link.url)
            return None
        is_empty = self._first.thread.comments and not page.has_posts
        if not is_empty and self._is_same_thread(page, is_sure=link.is_sure):
            return page
        is_next_thread = page.own_id is not None and not is_empty and link.turn in ("next", "previous")
        if link.is_sure and self._first.has_posts and not is_next_thread:
            self._problem = self._problem or Problem(
                Outcome.INCOMPLETE, f"{link.url} gave none of its thread"
            )
        return None

    async def _try_other_links(self, expected: int) -> None:
        """Try the links that name the thread or a post, as "show all" and "5 more replies" do."""
        fingerprints: set[int | None] = set()
        for page in self.pages:
            for anchor in page.anchors:
                if len(self._parts) >= MOST_PAGES or not (stats := self._stats_to_try(anchor, expected)):
                    continue
                stats.largest_thread_tried = max(stats.largest_thread_tried, len(self._post_ids))
                fingerprints = fingerprints or {
                    fingerprint(post) for part in self._parts for post in part[2].posts
                }
                if await self._try_link(anchor, stats, fingerprints):
                    stats.continuations += 1
                    stats.continuation_misses = 0
                else:
                    stats.continuation_misses += 1

    def _stats_to_try(self, anchor: Anchor, expected: int) -> PatternStats | None:
        key = anchor.key
        if key in self.own_keys or key in self._tried or self.is_known(key):
            return None
        if not (self._name.is_in(key) or self._names_post(anchor)):
            return None
        self.own_keys.add(key)
        if is_action(key) or is_view(key):
            return None
        pattern, says_more = self.patterns.pattern_of(key, is_new=True), MORE_POSTS.search(anchor.text[:60])
        stats = self.patterns.stats(f"{pattern} {'more' if says_more else 'link'}")
        if stats.leads_elsewhere or (self.patterns.has_threads(pattern) and not self._names_post(anchor)):
            self.own_keys.discard(key)
            if not says_more:
                return None
        tries = 1 + 2 * stats.continuations + 2 * bool(says_more) + 2 * (self._posts_read <= expected)
        is_first_long = len(self._post_ids) >= _LONG_THREAD > stats.largest_thread_tried
        return stats if stats.continuation_misses < tries or (is_first_long and not anchor.fragment) else None

    async def _try_link(self, anchor: Anchor, stats: PatternStats, fingerprints: set[int | None]) -> bool:
        try:
            page = await self.fetch(anchor.url, True)
        except THREAD_ERRORS as error:
            if stats.continuations or not isinstance(error, FetchError):
                self._problem = self._problem or Problem.of(error, anchor.url)
            return False
        posts = [post for post in page.thread.comments if not post.deleted]
        shares_ids = not self._post_ids.isdisjoint(_ids(posts))
        repeated = [post for post in posts if (fingerprint(post) or -1) in fingerprints]
        is_other = page.own_id is not None and page.thread.thread_id != self._first.thread.thread_id
        if is_other or not ((shares_ids and repeated) or self._is_same_thread(page, is_sure=False)):
            stats.leads_elsewhere = not repeated and not stats.continuations and page.key == anchor.key
            return False
        new = [post for post in posts if post.post_id not in self._post_ids and post not in repeated]
        # Another view of the same posts has other ids, and its texts may differ a little.
        if not new or (repeated and not shares_ids) or page.thread.platform != self._first.thread.platform:
            return False
        for post in new if self._names_post(anchor) else ():
            # The page of a branch shows its first posts at the top level.
            if post.parent_id == page.thread.root.post_id:
                post.parent_id = post.parent_source = None
        fingerprints.update(map(fingerprint, new))
        part = replace(page.thread, posts=[page.thread.root, *new], comments_expected=None)
        self._add(page, MOST_PAGES**2, part)
        return True

    def _pager(self, page: FetchedPage) -> list[PagerLink]:
        links = []
        for anchor in page.anchors:
            if anchor.key == page.key or (turn := anchor.turn) is None or is_action(anchor.key):
                continue
            is_named = self._name.is_in(anchor.key)
            added = added_numbers(anchor.key, self._first.key)
            if isinstance(turn, int):
                is_page, is_sure = fits_label(turn, added) or (turn == 1 and is_named), is_named
            else:
                # "Next" may lead to the next thread, but then it adds no number to this one's address.
                has_slug = (self._name.slug or "") in anchor.key or self._stats(anchor.key).continuations > 0
                is_page = (
                    is_named
                    and has_slug
                    and not self.is_known(anchor.key)
                    and (bool(added) or len(anchor.key) <= len(page.key))
                )
                is_sure = is_page and (
                    anchor.element.get("rel") == "next" or self._stats(anchor.key).continuations > 0
                )
            if not is_page or (
                not is_sure and (self.is_known(anchor.key) or self._stats(anchor.key).indexes)
            ):
                continue
            if not (anchor.fragment and self._names_post(anchor)) and not page.is_in_post(anchor):
                links.append(self._link(anchor.url, anchor.key, turn, is_sure=is_sure))
        labelled = {link.key for link in links}
        for url in page.parsed.other_pages:
            if (key := page_key(url)) not in labelled and not is_action(key):
                added = added_numbers(key, self._first.key)
                is_first = not added or (added == (1,) and page.parsed.page_number == 1)
                links.append(self._link(url, key, 1 if is_first else None, is_sure=True))
        self.own_keys.update(link.key for link in links if link.is_sure)
        return links

    def _link(self, url: str, key: str, turn: Turn | None, *, is_sure: bool) -> PagerLink:
        return PagerLink(max(added_numbers(key, self._first.key), default=0), url, key, turn, is_sure)

    def _is_same_thread(self, page: FetchedPage, *, is_sure: bool) -> bool:
        first = self._first
        if page.thread.outcome is Outcome.BLOCKED:
            return False
        if page.thread.thread_id == first.thread.thread_id or (page.own_id and first.own_id):
            return page.thread.thread_id == first.thread.thread_id
        own, other = (set(_WORD.findall((each.thread.title or "").lower())) for each in (first, page))
        # A later page's title may add "Re" or "page".
        has_same_title = bool(own) and own <= other and len(other - own) <= 2
        return is_sure or (has_same_title and not first.own_id)

    def _names_post(self, anchor: Anchor) -> bool:
        return not self._post_numbers.isdisjoint(numbers_in(f"{anchor.key} {anchor.fragment}"))

    def _stats(self, key: str) -> PatternStats:
        return self.patterns.stats(self.patterns.pattern_of(key))

    def _note_posts(self, posts: list[Post]) -> None:
        self._post_ids |= _ids(posts)
        ids = (numbers_in(post.post_id) for post in posts)
        self._post_numbers.update(numbers[0] for numbers in ids if len(numbers) == 1)

    def _add(self, page: FetchedPage, rank: int, thread: Thread) -> None:
        if len(self.pages) < _MOST_PAGES_KEPT:
            self.pages.append(page)
        self.last_page = page
        self._parts.append((rank, page.url, thread))
        self.own_keys.add(page.key)
        self._posts_read += len(thread.posts) - thread.root.deleted
        self._note_posts(thread.posts)


def _ids(posts: list[Post]) -> set[str]:
    return {post.post_id for post in posts if not post.deleted}

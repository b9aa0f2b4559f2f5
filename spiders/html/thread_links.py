"""Pick out the links on a thread's page that may lead to more of the thread."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from replytree.outcomes import Outcome
from replytree.records import Post
from replytree.spiders.html.addresses import (
    PageName,
    added_numbers,
    adds_page_mark,
    differs_in_one_number,
    is_action,
    numbers_in,
    page_key,
    without_dates,
)
from replytree.spiders.html.anchors import Anchor, Turn, fits_label
from replytree.spiders.html.pages import FetchedPage
from replytree.spiders.html.patterns import AddressPatterns, PatternStats, without_numbers

_WORD = re.compile(r"[^\W\d_]+")


def _words(title: str | None) -> set[str]:
    return set(_WORD.findall((title or "").lower()))


def _is_like(first: set[str], later: set[str]) -> bool:
    """A later page's title may add "Re" or "page"."""
    return bool(first) and first <= later and len(later - first) <= 2


class PagerLink(NamedTuple):
    # The page's number or offset in its address, by which pages are ordered.
    rank: int
    url: str
    key: str
    turn: Turn | None
    # Both its label and its address say that it is a page of this thread, so a failure is a loss.
    is_sure: bool
    # Where only its label marks it as a pager, the name of its place, under which such links are counted.
    opaque_place: str = ""


class ThreadLinks:
    """Judges links and pages for one thread. `is_listed` tells the addresses of other threads and indexes."""

    def __init__(
        self,
        first: FetchedPage,
        patterns: AddressPatterns,
        is_listed: Callable[[str], bool],
        *,
        has_own_title: bool,
    ) -> None:
        self.first, self.patterns, self.is_listed = first, patterns, is_listed
        # False where all of a site's pages have one title.
        self._has_own_title = has_own_title
        self.name = PageName.of(first.key, first.own_id or "")
        # The links that belong to this thread, and so lead to no other.
        self.own_keys: set[str] = set()
        self._post_numbers: set[int] = set()

    def note_posts(self, posts: Iterable[Post]) -> None:
        ids = (numbers_in(post.post_id) for post in posts)
        self._post_numbers.update(numbers[0] for numbers in ids if len(numbers) == 1)

    def names_post(self, text: str) -> bool:
        return not self._post_numbers.isdisjoint(numbers_in(without_dates(text)))

    def is_paged(self, key: str) -> bool:
        """Tell whether two addresses, this one and the thread's, differ as two pages of a thread do."""
        return adds_page_mark(key, self.first.key) or adds_page_mark(self.first.key, key)

    def stats(self, key: str) -> PatternStats:
        return self.patterns.stats(self.patterns.pattern_of(key))

    def stats_of(self, link: PagerLink) -> PatternStats:
        return self.patterns.stats(link.opaque_place) if link.opaque_place else self.stats(link.key)

    def link(self, url: str, turn: Turn | None, *, is_sure: bool) -> PagerLink:
        key = page_key(url)
        return PagerLink((0, *added_numbers(key, self.first.key))[-1], url, key, turn, is_sure)

    def pager(self, page: FetchedPage) -> list[PagerLink]:
        """Return the links that a label or the parser marks as other pages, the numbered ones first."""
        links = [link for anchor, turn in page.turns if (link := self._judge(anchor, turn, page))]
        labelled = {link.key for link in links}
        for url in page.parsed.other_pages:
            if (key := page_key(url)) not in labelled and not is_action(key):
                added = added_numbers(key, self.first.key) and added_numbers(key, page.key)
                is_first = not added or (added == (1,) and page.parsed.page_number == 1)
                links.append(self.link(url, 1 if is_first else None, is_sure=not self.is_listed(key)))
        self.own_keys.update(link.key for link in links if link.is_sure)
        return sorted(links, key=lambda link: not isinstance(link.turn, int))

    def is_same_thread(self, page: FetchedPage, *, is_sure: bool) -> bool:
        first = self.first
        if page.thread.outcome is Outcome.BLOCKED:
            return False
        if page.thread.thread_id == first.thread.thread_id:
            return True
        if page.own_id and first.own_id:
            # In a copy of a site, ids in addresses may be garbled, but no other thread begins at page 2.
            has_same_title = self._has_own_title and page.thread.title == first.thread.title
            return has_same_title and page.parsed.page_number != 1
        own, other = (_words(each.thread.title) for each in (first, page))
        if own <= (whole := _words(first.parsed.tree.findtext("head/title"))) and not _is_like(own, other):
            own, other = whole, _words(page.parsed.tree.findtext("head/title"))
        if self._has_own_title and _is_like(own, other):
            return is_sure or not first.own_id
        # In a copy of a site, a redirect to the next thread is a page whose address names this one.
        is_other = (
            page.has_posts and len(own - other) > 1 and len(other - own) > 1 and page.parsed.page_number == 1
        )
        return is_sure and not is_other

    def _judge(self, anchor: Anchor, turn: Turn, page: FetchedPage) -> PagerLink | None:
        key = anchor.key
        if anchor.fragment and self.names_post(anchor.fragment):
            return None
        is_paged, added = self.is_paged(key), added_numbers(key, self.first.key)
        is_named = is_paged or self.name.is_in(key)
        if isinstance(turn, int):
            is_named |= fits_label(turn, added) and differs_in_one_number(key, self.first.key) and turn < 4
            is_page, is_sure = fits_label(turn, added) or (turn == 1 and is_named), is_named
            # Years in a sidebar are numbered links too.
            is_page &= is_named or turn <= 3 or self.stats(key).continuations > 0
        else:
            # "Next" may lead to the next thread, whose address adds no number or has the same pattern.
            has_turned = self.stats(key).continuations > 0
            is_named = is_named and (is_paged or has_turned or (self.name.slug or "") in key)
            if is_named:
                is_page = bool(added) or len(key) <= len(page.key)
            else:
                is_like = self.patterns.pattern_of(key) == self.patterns.pattern_of(self.first.key)
                is_page = bool(added) and not is_like and not self.stats(key).threads
            is_sure = is_named and (
                has_turned or (is_paged and bool(added)) or anchor.element.get("rel") == "next"
            )
        if self.is_listed(key) and not (is_page and is_sure and isinstance(turn, int) and added):
            return None
        is_foreign = (not is_named and self._has_other_slug(key)) or (
            not is_paged and page.is_in_post(anchor)
        )
        if is_foreign and not isinstance(turn, int):
            return None
        if is_page and not is_foreign and (is_named or not self.stats(key).indexes):
            return self.link(anchor.url, turn, is_sure=is_sure)
        # Some addresses say nothing of their thread or page. Then only the page's title can tell.
        names = (near.get("class", "") for near in islice(anchor.element.iterancestors(), 2))
        place = f"pager in {without_numbers(' '.join(names))}"
        may_try = turn in (2, "next") or self.patterns.stats(place).continuations > 0
        if may_try and self._has_own_title and (isinstance(turn, int) or not is_named):
            return PagerLink(turn if isinstance(turn, int) else 0, anchor.url, key, turn, False, place)
        return None

    def _has_other_slug(self, key: str) -> bool:
        slug = PageName.of(key).slug or ""
        is_other = without_numbers(slug) != without_numbers(self.name.slug or "")
        return "-" in slug and is_other and not self.stats(key).continuations

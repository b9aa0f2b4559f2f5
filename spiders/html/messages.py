"""Join the messages of a site that gives each a page of its own, as mail archives do.

Its indexes list many links with one subject. Those are a thread, and any nesting among them gives parents.
"""

import re
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

from replytree.ledger import Lead
from replytree.links import mark_capped
from replytree.outcomes import Outcome
from replytree.parsers.posts.message import read_message, subject_of
from replytree.parsers.posts.nesting import by_depth
from replytree.parsers.posts.regions import NO_POST
from replytree.parsers.profiles import GENERIC
from replytree.quotes import split_quotes
from replytree.records import Post, Thread
from replytree.spiders.errors import FetchError
from replytree.spiders.html.addresses import numbers_in, page_key
from replytree.spiders.html.anchors import Anchor
from replytree.spiders.html.pages import FetchedPage, PageFetcher
from replytree.spiders.html.patterns import without_numbers
from replytree.spiders.items import Problem, ThreadItem

_FEWEST_REPLIES, _LEAST_SHARE = 2, 0.25
_SHORTEST_SUBJECT = 3
_THREAD_VIEW = re.compile(r"\W*(?:by )?threads?(?: index| view)?\W*", re.IGNORECASE)
# Archives stop indenting at some depth, which is this or more.
_LOWEST_CAP = 2


class MessageGroup(NamedTuple):
    first: Anchor
    # For the address of each later message, that of its parent if the index shows one.
    replies: dict[str, str | None]
    depth_cap: int | None


class MessageLists:
    """Finds and reads such threads on one site. What it has learnt is in `saved`, which is JSON."""

    def __init__(self, pages: PageFetcher, saved: dict[str, Any]) -> None:
        self._pages = pages
        # For each shape of address that was tried, whether its pages hold one message.
        self._shapes: dict[str, bool] = saved
        self._thread_view: FetchedPage | None = None

    async def probe(self, page: FetchedPage) -> None:
        """Find out whether an index lists single messages, and fetch its view by thread if it has one."""
        evidence = self._pages.evidence
        has_threads = page.thread.platform != GENERIC or evidence.platforms or evidence.has_layout
        if has_threads and not any(self._shapes.values()):
            return
        shape, subjects = _by_subject(page)
        if shape not in self._shapes:
            await self._try_reply(shape, subjects)
        views = (anchor for anchor in page.onward_anchors if _THREAD_VIEW.fullmatch(anchor.text))
        view = next(views, None) if self._shapes.get(shape) else None
        if view and not (self._thread_view and self._thread_view.key == view.key):
            self._thread_view = await self._fetch_if_there(view.url)

    async def _try_reply(self, shape: str, subjects: dict[str, list[Anchor]]) -> None:
        """If subjects repeat, see whether a later link's page has that subject and no other post."""
        pairs = [(first, later) for first, *others in subjects.values() for later in others]
        if len(pairs) < max(_FEWEST_REPLIES, _LEAST_SHARE * len(subjects)):
            return
        first, later = pairs[0]
        if reply := await self._fetch_if_there(later.url):
            # A title may recur by chance, but only a reply says "Re", is indented or is laid out as mail.
            is_reply = _depth(later) > _depth(first) or len(later.text) > len(first.text)
            is_reply |= reply.parsed.tree.find("body/pre") is not None
            has_subject = self._message(reply).title == subject_of(later.text)
            self._shapes[shape] = is_reply and has_subject and len(reply.parsed.post_elements) < 2

    async def _fetch_if_there(self, url: str) -> FetchedPage | None:
        try:
            return self._pages.parse(await self._pages.download(url, {}, is_optional=True))
        except FetchError:
            return None

    def groups(self, page: FetchedPage) -> list[MessageGroup]:
        """Return the threads that an index lists message by message, with the parents that are known."""
        groups = self._groups_on(page)
        threaded = self._groups_on(self._thread_view) if groups and self._thread_view else []
        return [*threaded, *groups]

    def _groups_on(self, page: FetchedPage) -> list[MessageGroup]:
        shape, subjects = _by_subject(page) if any(self._shapes.values()) else ("", {})
        if not self._shapes.get(shape):
            return []
        depths = {each: _depth(each) for anchors in subjects.values() for each in anchors}
        deepest = max(depths.values()) - min(depths.values())
        groups = []
        for anchors in subjects.values():
            first = min(anchors, key=lambda anchor: numbers_in(anchor.key))
            parents = zip(anchors, by_depth([depths[anchor] for anchor in anchors]), strict=True)
            replies = {each.url: None if up == NO_POST else anchors[up].url for each, up in parents}
            del replies[first.url]
            groups.append(MessageGroup(first, replies, deepest if deepest >= _LOWEST_CAP else None))
        return groups

    async def read(self, lead: Lead, first: FetchedPage) -> ThreadItem:
        """Fetch the replies that a lead's notes name, and return the thread."""
        posts, problem = [self._message(first)], None
        if len(first.parsed.post_elements) > 2:
            problem = Problem(Outcome.INCOMPLETE, f"{first.url} is listed as one message, but has several")
        for url, parent in lead.notes["replies"].items():
            try:
                posts.append(self._message(self._pages.parse(await self._pages.download(url, {}))))
            except FetchError as error:
                problem = problem or Problem.of(error, url)
                continue
            posts[-1].title = None
            if parent:
                posts[-1].parent_id, posts[-1].parent_source = _post_id(parent), "nested"
        thread: Thread = first.thread
        thread.posts, thread.comments_expected = posts, len(lead.notes["replies"])
        thread.outcome = Outcome.INCOMPLETE if problem else Outcome.OK
        if cap := lead.notes.get("depth_cap"):
            thread.depth_cap = cap
            mark_capped(thread, cap)
        return ThreadItem(lead, thread, problem)

    def _message(self, page: FetchedPage) -> Post:
        post = read_message(page.parsed.tree, _post_id(page.url), self._pages.zone, datetime.now(UTC))
        post.url, post.quotes = page.url, split_quotes(post.text)[1]
        return post


def _by_subject(page: FetchedPage) -> tuple[str, dict[str, list[Anchor]]]:
    """Return the commonest shape among a page's links, and the links of that shape by their subjects."""
    named = {anchor.key: anchor for anchor in page.onward_anchors if len(anchor.text) >= _SHORTEST_SUBJECT}
    shape = max(shapes := Counter(map(shape_of, named)), key=shapes.__getitem__, default="")
    subjects = defaultdict(list)
    for key, anchor in named.items():
        if shape_of(key) == shape:
            subjects[subject_of(anchor.text)].append(anchor)
    return shape, subjects


def shape_of(key: str) -> str:
    """Return the last part of an address without its numbers, as the folder may name a month."""
    return without_numbers(key.rpartition("/")[2])


def _depth(anchor: Anchor) -> int:
    return sum(1 for _ in anchor.element.iterancestors("ul", "ol", "dl"))


def _post_id(url: str) -> str:
    return page_key(url).rpartition("/")[2].removesuffix(".html")

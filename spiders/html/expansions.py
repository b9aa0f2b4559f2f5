"""Try the links that name a thread or one of its posts, as "show all" and "5 more replies" do.

Most such links only repeat the thread, so each pattern gets few tries until one has added posts.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from replytree.records import Post, Thread
from replytree.spiders.errors import FetchError
from replytree.spiders.html.addresses import adds_page_mark, numbers_in
from replytree.spiders.html.anchors import Anchor
from replytree.spiders.html.duplicates import fingerprint
from replytree.spiders.html.pages import FetchedPage
from replytree.spiders.html.patterns import PatternStats
from replytree.spiders.html.shortfalls import MORE_POSTS
from replytree.spiders.html.thread_links import ThreadLinks
from replytree.spiders.items import Problem

# A link to more of a thread may lead to nothing new on a short one, so it gets another try on a long one.
_LONG_THREAD = 20


class Expansions:
    """Expands one thread, whose posts so far are `posts`. The site counts `expected` comments for it."""

    def __init__(
        self,
        links: ThreadLinks,
        fetch: Callable[[str, bool], Awaitable[FetchedPage]],
        posts: list[Post],
        expected: int,
    ) -> None:
        self._links, self._fetch, self._expected = links, fetch, expected
        self._posts = {post.post_id: post for post in posts if not post.deleted}
        # A collapsed post has a byline but no text, like a deleted one.
        self._stubs = {post.post_id: post for post in posts if post.deleted and post.created_at}
        self.problem: Problem | None = None

    def stats_to_try(self, anchor: Anchor) -> PatternStats | None:
        """Claim a link that names the thread, and return its pattern's counts if it is worth a try."""
        links, key = self._links, anchor.key
        if key in links.own_keys or links.is_listed(key):
            return None
        names_post = links.names_post(f"{key} {anchor.fragment}")
        if not (names_post or links.name.is_in(key) or adds_page_mark(key, links.first.key)):
            return None
        stub = next((number for number in map(str, numbers_in(key)) if number in self._stubs), None)
        if stub in self._posts:
            links.own_keys.add(key)
            return None
        says_more = stub is not None or MORE_POSTS.search(anchor.text[:60]) is not None
        if anchor.is_view and not says_more:
            links.own_keys.add(key)
            return None
        pattern = links.patterns.pattern_of(key, is_new=True)
        stats = links.patterns.stats(f"{pattern} {'more' if says_more else 'link'}")
        # A small number may be another thread's id as well as a post's.
        is_permalink = names_post and (bool(anchor.fragment) or max(numbers_in(key), default=0) > 99)
        if not says_more and (
            stats.leads_elsewhere or (links.patterns.has_threads(pattern) and not is_permalink)
        ):
            return None
        links.own_keys.add(key)
        size = len(self._posts.keys() | self._stubs.keys())
        tries = 1 + 2 * (stats.continuations + says_more + (size <= self._expected))
        is_first_long = size >= _LONG_THREAD > stats.largest_thread_tried and not anchor.fragment
        return (
            stats
            if (stats.continuation_misses < tries or is_first_long) and (size > 1 or says_more)
            else None
        )

    async def follow(self, anchor: Anchor, stats: PatternStats) -> tuple[FetchedPage, Thread] | None:
        """Fetch a link, and return its page and the posts that it adds, if any."""
        stats.largest_thread_tried = max(stats.largest_thread_tried, len(self._posts))
        stats.continuation_misses += 1
        try:
            page = await self._fetch(anchor.url, True)
        except FetchError as error:
            if stats.continuations:
                self.problem = self.problem or Problem.of(error, anchor.url)
            return None
        if not (new := self._new_posts(page, anchor, stats)):
            return None
        stats.continuations, stats.continuation_misses = stats.continuations + 1, 0
        for post in new if self._links.names_post(f"{anchor.key} {anchor.fragment}") else ():
            # The page of a branch shows its first posts at the top level.
            if post.parent_id == page.thread.root.post_id:
                post.parent_id = post.parent_source = None
            if (stub := self._stubs.get(post.post_id)) and stub.parent_id:
                post.parent_id, post.parent_source = stub.parent_id, stub.parent_source
        self._posts |= {post.post_id: post for post in new}
        return page, replace(page.thread, posts=[page.thread.root, *new], comments_expected=None)

    def _new_posts(self, page: FetchedPage, anchor: Anchor, stats: PatternStats) -> list[Post]:
        first = self._links.first.thread
        known = {fingerprint(post) for post in self._posts.values()} - {None}
        posts = [post for post in page.thread.comments if not post.deleted]
        unseen = [post for post in posts if fingerprint(post) not in known]
        repeats = len(unseen) < len(posts) or any(post.post_id in self._stubs for post in posts)
        shares_ids = any(post.post_id in self._posts or post.post_id in self._stubs for post in posts)
        is_other = page.own_id is not None and page.thread.thread_id != first.thread_id
        # What a link to more gives may be bare posts, with no page around them.
        is_sure = bool(MORE_POSTS.search(anchor.text[:60])) and not page.thread.title
        is_sure |= adds_page_mark(anchor.key, self._links.first.key)
        if is_other or not ((shares_ids and repeats) or self._links.is_same_thread(page, is_sure=is_sure)):
            stats.leads_elsewhere = (
                bool(unseen) and not (repeats or stats.continuations) and page.key == anchor.key
            )
            if stats.leads_elsewhere:
                self._links.own_keys.discard(anchor.key)
            return []
        # Another view of the same posts has other ids, and its texts may differ a little.
        if (
            repeats and 2 * len(unseen) <= len(posts) and not shares_ids
        ) or page.thread.platform != first.platform:
            return []
        return [post for post in unseen if post.post_id not in self._posts]

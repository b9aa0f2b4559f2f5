"""Crawl Blogger through the feeds on the blog's own host."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from scrapy.http import Response

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.api import blogger
from replytree.parsers.api.fragments import Json, ThreadFragment, join
from replytree.parsers.page import read_page
from replytree.records import Thread
from replytree.spiders.base import Listing
from replytree.spiders.errors import FetchError, NotServed
from replytree.spiders.origins import on_origin_of
from replytree.spiders.service import ServiceSpider, not_gone, or_not_served

POSTS_PER_REQUEST = 25
COMMENTS_PER_REQUEST = 200
_SIGN = re.compile(rb"""<meta[^>]+content=["']blogger["']|www\.blogger\.com/feeds/\d+/posts/default""", re.I)
_POST_PATH = re.compile(r"/\d{4}/\d\d/.+\.html$")
_LABEL = "/search/label/"


class BloggerSpider(ServiceSpider):
    name = "blogger"

    @classmethod
    def claims_url(cls, url: str) -> bool:
        """Claim a label's address unseen, since robots.txt closes its page but not its feed."""
        return urlsplit(url).path.startswith(_LABEL)

    @classmethod
    def claims_page(cls, response: Response) -> bool:
        return bool(_SIGN.search(response.body.partition(b"</head>")[0]))

    async def prepare(self) -> None:
        url = self.start_page.url if hasattr(self, "start_page") else self.url
        path, self._feeds = urlsplit(url).path, urljoin(url, "/feeds")
        self._label = path.removeprefix(_LABEL) if self.claims_url(url) else None
        self._listed: dict[str, ThreadFragment] = {}
        if path != "/" and not self._label and not _POST_PATH.match(path):
            raise NotServed(f"the feeds do not cover {path}", Outcome.NO_COMMENTS)
        with or_not_served(400, 401, 403, 404):
            newest, _ = await self._page("comments/default", 1, 1)
            if not newest or newest[0].is_cut:
                raise NotServed("the blog's feeds do not give its comments in full", Outcome.NO_COMMENTS)
            if _POST_PATH.match(path):
                posts, _ = await self._page("posts/default", 1, 1, path=path)
                if not posts:
                    raise NotServed(f"the feeds do not have {path}", Outcome.NO_COMMENTS)
                self.named, self._listed = _lead(posts[0]), {posts[0].key: posts[0]}
        self._newest, self.first_page = _written(newest[0]), None if self.named else "1"

    async def changed(self) -> list[Lead]:
        seen, leads = self.cursor.get("newest_comment", self._newest), []
        if self._newest > seen:
            async for comment, _ in self._all("comments/default"):
                if _written(comment) <= seen:
                    break
                is_post = _POST_PATH.search(comment.url or "")
                if is_post and (not self._label or self.frontier.get(comment.key)):
                    leads.append(Lead(comment.key, comment.url))
        self.cursor["newest_comment"] = self._newest
        return leads

    async def list_page(self, token: str) -> Listing:
        feed = f"posts/default/-/{self._label}" if self._label else "posts/default"
        posts, total = await self._page(feed, int(token), POSTS_PER_REQUEST)
        self._listed = {post.key: post for post in posts}
        following = int(token) + len(posts)
        has_more = posts and following <= total and not self.is_too_old(posts[-1].root.created_text)
        return Listing([_lead(post) for post in posts], str(following) if has_more else None)

    async def read(self, lead: Lead) -> Thread:
        post = self._listed.pop(lead.key, None) or (await self._page(f"posts/default/{lead.key}"))[0][0]
        if post.is_cut and post.url:
            await self._complete_from_page(post, post.url)
        fragments = [post]
        if post.counted != 0:
            with not_gone():
                async for comment, post.counted in self._all(f"{lead.key}/comments/default"):
                    fragments.append(comment)
        return join(fragments)

    async def _complete_from_page(self, post: ThreadFragment, url: str) -> None:
        """Replace the summary that a "Short" feed gives with the article on the post's page."""
        with suppress(FetchError):
            page = await self.fetch(on_origin_of(url, self._feeds) or url)
            root = read_page(page.body, page.url).thread.root
            # A summary ends with an ellipsis where it is cut.
            if root.text and len(root.text) >= 0.9 * len(post.root.text):
                post.root.text, post.root.quotes, post.is_cut = root.text, root.quotes, False

    async def _all(self, feed: str) -> AsyncIterator[tuple[ThreadFragment, int]]:
        """Yield a feed's entries by index, since its `next` links lead to another host."""
        start = 1
        while True:
            fragments, total = await self._page(feed, start, COMMENTS_PER_REQUEST)
            for fragment in fragments:
                yield fragment, total
            start += len(fragments)
            if not fragments or start > total:
                return

    async def _page(
        self, feed: str, start: int | None = None, size: int | None = None, **params: str
    ) -> tuple[list[ThreadFragment], int]:
        """Fetch some entries, and how many the feed has."""
        url = f"{self._feeds}/{feed}"
        paging = {"alt": "json", "start-index": start, "max-results": size}
        reply: Json = await self.fetch_json(url, params=paging | params)
        total = reply["feed"]["openSearch$totalResults"]["$t"] if "feed" in reply else 1
        return blogger.read(reply, url), int(total)


def _lead(post: ThreadFragment) -> Lead:
    return Lead(post.key, post.url, str(post.counted), post.root.created_at)


def _written(comment: ThreadFragment) -> float:
    written = comment.comments[0].created_at
    return written.timestamp() if written else 0

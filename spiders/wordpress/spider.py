"""Read a hundred posts at a time, then all their comments in one listing."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta

from scrapy.http import Response

from replytree.ledger import Lead
from replytree.links import unlabel
from replytree.outcomes import Outcome
from replytree.parsers.api.fragments import Json
from replytree.parsers.api.wordpress import read_post, section_of
from replytree.parsers.dates import parse_time
from replytree.parsers.page import ParsedPage, read_page
from replytree.records import Post, Thread
from replytree.spiders.base import Listing, SiteSpider
from replytree.spiders.errors import THREAD_ERRORS, FetchError, Gone, NotServed
from replytree.spiders.html import HtmlSpider
from replytree.spiders.items import Problem, ThreadItem
from replytree.spiders.wordpress.changes import changed_posts, summary_of
from replytree.spiders.wordpress.forum import forum_spider
from replytree.spiders.wordpress.rest import CLOSED, PER_PAGE, RestApi, UnsortedListingError
from replytree.spiders.wordpress_page import WordPressPage, is_wordpress


class WordPressSpider(SiteSpider):
    name = "wordpress"
    batch_size = PER_PAGE
    _forum: HtmlSpider | None = None

    @classmethod
    def claims_page(cls, response: Response) -> bool:
        return is_wordpress(response)

    def api_root(self) -> str:
        root = self.api_url or self._page.api or f"{self._page.home}wp-json/"
        return f"{root.rstrip('/')}/wp/v2/"

    async def prepare(self) -> None:
        self._page = page = WordPressPage.of(self.start_page)
        if not (page.is_whole_site or page.post_id or page.post_filter):
            raise NotServed("the REST API cannot list this section; use the html spider")
        self.client.site, self._api = page.site, RestApi(self.client, self.api_root())
        has_served = "routes" in self.cursor
        try:
            self._latest = await self._api.latest_comments(post=page.post_id)
        except FetchError as error:
            if error.is_outage and has_served:
                raise
            raise NotServed(f"the REST API is closed: {error}") from None
        has_replies = any(comment.get("parent") for comment in self._latest.records)
        if not has_served or self.options.refresh:
            sample = None if has_replies else await self._sample_page()
            is_elsewhere = sample and (
                sample.thread.comments or sample.thread.outcome is Outcome.SCRIPT_LOADED
            )
            if is_elsewhere and not self._latest.records and not has_served:
                raise NotServed("the site keeps its comments outside WordPress", Outcome.SCRIPT_LOADED)
            # This tells of a site that has too few comments to show that it has no threading.
            self.cursor["offers_no_reply"] = sample is not None and sample.offers_replying is False
            self.cursor.setdefault("routes", ["posts", "pages"])
            with suppress(*THREAD_ERRORS):
                self.cursor["routes"] = await self._api.post_routes()
        self._is_flat = self.cursor["offers_no_reply"] and not has_replies
        self.site_comments = self._latest.total if page.is_whole_site else None

    async def _sample_page(self) -> ParsedPage | None:
        """Fetch the page of the post with the latest comment, or else of the latest post."""
        try:
            response = self.start_page
            if not self._page.post_id:
                commented = self._latest.records[0]["post"] if self._latest.records else None
                posts = await self._api.page("posts", 1, per_page=1, include=commented, _fields="link")
                response = await self.fetch(posts.records[0]["link"])
            return read_page(response.text, response.url)
        except THREAD_ERRORS:
            return None

    async def changes(self) -> AsyncIterator[Lead]:
        if self._page.post_id:
            yield Lead(self._page.post_id, self.url)
            return
        if summary := self.cursor.get("summary"):
            posts = (lead for lead in self.frontier.stored() if lead.key.isdecimal())
            for post_id in await changed_posts(self._api, self._latest, summary, posts):
                if self._page.is_whole_site or self.frontier.get(post_id):
                    yield Lead(post_id)
        self.cursor["summary"] = summary_of(self._latest)
        if self._page.is_whole_site and (forum := await forum_spider(self, self._page)):
            # The API's count is of the blog alone.
            self._forum, self.site_comments = forum, None
            async for lead in forum.changes():
                yield lead

    def queue_more(self) -> bool:
        return self._forum is not None and self._forum.queue_more()

    def second_looks(self) -> list[Lead]:
        return self._forum.second_looks() if self._forum else []

    def final_problem(self) -> Problem | None:
        return self._forum.final_problem() if self._forum else None

    def listings(self) -> list[str]:
        routes = (
            self.cursor["routes"] if self._page.is_whole_site else [] if self._page.post_id else ["posts"]
        )
        # By id, as posts modified in the same second come in no fixed order and could slip between pages.
        return [f"{route}:id:1" for route in routes]

    def top_of(self, listing: str) -> str:
        return listing.replace(":id:", ":modified:")

    async def list_page(self, token: str) -> Listing:
        route, order, number = token.split(":")
        params = {"orderby": order, "_fields": "id,link,date_gmt,modified_gmt"}
        params |= {} if self._page.is_whole_site else self._page.post_filter or {}
        if since := self.options.since:
            # The server compares it with site time.
            params["after"] = (since - timedelta(days=1)).isoformat(timespec="seconds")
        try:
            page = await self._api.page(route, int(number), **params)
        except FetchError as error:
            is_past_the_end = error.status == 400 and number != "1"
            if is_past_the_end or (error.status in CLOSED and route != "posts"):
                return Listing([])
            raise
        return Listing(
            list(map(_lead, page.records)), None if page.is_last else f"{route}:{order}:{int(number) + 1}"
        )

    async def visit(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]:
        if posts := [lead for lead in leads if lead.key.isdecimal()]:
            async for item in self._visit_posts(posts):
                yield item
        if self._forum:
            async for item in self._forum.visit([lead for lead in leads if not lead.key.isdecimal()]):
                yield item

    async def _visit_posts(self, leads: list[Lead]) -> AsyncIterator[ThreadItem]:
        """Halve a group that fails, so that one bad post costs only itself."""
        unread = {lead.key: lead for lead in leads}
        try:
            async for visit in self._read_group(dict(unread)):
                del unread[visit.lead.key]
                yield visit
        except THREAD_ERRORS as error:
            if len(leads) == 1:
                yield ThreadItem.failed(leads[0], error)
                return
            rest = leads if isinstance(error, UnsortedListingError) else list(unread.values())
            for half in filter(None, (rest[: len(rest) // 2], rest[len(rest) // 2 :])):
                async for visit in self._visit_posts(half):
                    yield visit

    async def _read_group(self, leads: dict[str, Lead]) -> AsyncIterator[ThreadItem]:
        posts = await self._api.posts(list(leads), self.cursor["routes"])
        for key in leads.keys() - posts.keys():
            yield ThreadItem.failed(leads[key], Gone(f"post {key} is not public"))
        async for key, comments, counted in self._api.comments_by_post(
            [key for key in leads if key in posts]
        ):
            route, fields = posts[key]
            leads[key].notes["count"] = len(comments) if counted is None else counted
            # Most pages and products are not for discussion.
            if comments or counted or route == "posts" or self._page.post_id:
                yield ThreadItem(leads[key], self._thread(fields, comments, counted))
            else:
                yield ThreadItem(leads[key], is_gone=True)

    def _thread(self, fields: Json, comments: list[Post], counted: int | None) -> Thread:
        root = read_post(fields)
        for comment in comments:
            comment.url = root.url and f"{root.url}#comment-{comment.post_id}"
        thread = Thread(
            site=self._page.site,
            thread_id=f"{self._page.site}/{fields['id']}",
            posts=[root, *comments],
            url=root.url,
            platform="wordpress",
            language=self._page.language,
            section=section_of(fields),
            comments_expected=counted,
            outcome=Outcome.INCOMPLETE if len(comments) < (counted or 0) else Outcome.OK,
        )
        if self._is_flat and all(comment.parent_id == root.post_id for comment in comments):
            unlabel(thread)
        return thread


def _lead(post: Json) -> Lead:
    return Lead(str(post["id"]), post.get("link"), post.get("modified_gmt"), parse_time(post.get("date_gmt")))

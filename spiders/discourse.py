"""Crawl Discourse forums through the JSON that stands behind each page."""

import re
from contextlib import suppress
from itertools import count
from urllib.parse import urljoin, urlsplit

from scrapy.http import Response

from replytree.ledger import Lead
from replytree.parsers.api import discourse
from replytree.parsers.api.fragments import Json, identifier, join
from replytree.parsers.dates import parse_time
from replytree.records import Thread
from replytree.spiders.base import Listing
from replytree.spiders.errors import THREAD_ERRORS, Gone
from replytree.spiders.service import ServiceSpider, not_gone, or_not_served

POSTS_PER_REQUEST = 20
_SIGN = re.compile(rb"""<meta[^>]+content=["']Discourse\b|id=["']data-discourse-setup""")
_FOLDER = re.compile(rb'(?:data-base-uri=|name="discourse-base-uri" content=)"(/[^"]*|)"')
_ROUTE = re.compile(r"/(?:t|c|tags?|latest|top|categories)(?:[/.]|$)")
_TOPIC = re.compile(r"/t/(?:[^/]+/)??(\d+)(?:[/.]|$)")
_SECTION = re.compile(r"(/(?:c|tags?)/.+?)(?:/l/\w+|\.json)?/?$")


class DiscourseSpider(ServiceSpider):
    name = "discourse"
    _has_asked_categories = False

    @classmethod
    def claims_page(cls, response: Response) -> bool:
        return bool(_SIGN.search(response.body))

    async def prepare(self) -> None:
        path = urlsplit(self.start_page.url).path
        stated = _FOLDER.search(self.start_page.body)
        folder = (stated[1].decode() if stated else _ROUTE.split(path)[0]).rstrip("/")
        self._forum = urljoin(self.start_page.url, "/").rstrip("/") + folder
        route = path.removeprefix(folder)
        if topic := _TOPIC.match(route):
            self.named, first = self._lead(topic[1]), self._topic_url(topic[1])
        else:
            section = _SECTION.match(route)
            # A category may have another order as its default.
            first = self.first_page = (
                f"{self._forum}{section[1] if section else '/latest'}.json?order=activity"
            )
        # A static copy of a forum has its pages but not its JSON.
        with or_not_served(404):
            self._fetched = {first: await self.fetch_json(first)}

    async def list_page(self, token: str) -> Listing:
        listed = (await self._fetch_once(token))["topic_list"]
        topics, more = listed["topics"], listed.get("more_topics_url")
        leads = [self._lead(str(topic["id"]), topic) for topic in topics]
        if (
            not topics
            or not more
            or (not topics[-1].get("pinned") and self.is_too_old(topics[-1].get("bumped_at")))
        ):
            return Listing(leads)
        following = urlsplit(more)
        return Listing(
            leads, urljoin(token, f"{following.path.removesuffix('.json')}.json?{following.query}")
        )

    async def read(self, lead: Lead) -> Thread:
        url = self._topic_url(lead.key)
        topic = await self._fetch_once(url)
        with not_gone():
            if "stream" in topic["post_stream"]:
                rest = await self._rest_by_id(lead.key, topic["post_stream"])
            else:
                rest = await self._rest_by_page(url, topic)
        thread = join([fragment for reply in (topic, *rest) for fragment in discourse.read(reply, url)])
        thread.section = thread.section and await self._category_name(thread.section)
        return thread

    async def _category_name(self, number: str) -> str:
        """Look a category up in the forum's list, which is fetched at most once a run."""
        names: dict[str, str] = self.cursor.setdefault("categories", {})
        if number not in names and not self._has_asked_categories:
            self._has_asked_categories = True
            with suppress(*THREAD_ERRORS):
                site = await self.fetch_json(f"{self._forum}/site.json")
                names |= {str(each["id"]): identifier(each["name"]) for each in site["categories"]}
        return names.get(number, number)

    async def _rest_by_id(self, key: str, first: Json) -> list[Json]:
        shown = {post["id"] for post in first["posts"]}
        wanted = [post_id for post_id in first["stream"] if post_id not in shown]
        url = f"{self._forum}/t/{key}/posts.json"
        return [
            {"id": key}
            | await self.fetch_json(url, params={"post_ids[]": wanted[at : at + POSTS_PER_REQUEST]})
            for at in range(0, len(wanted), POSTS_PER_REQUEST)
        ]

    async def _rest_by_page(self, url: str, topic: Json) -> list[Json]:
        """Fetch the later pages of a topic of 10,000 posts, which does not list their ids."""
        pages, reached = [], max(post["post_number"] for post in topic["post_stream"]["posts"])
        for number in count(2):
            try:
                page = await self.fetch_json(url, params={"page": number})
            except Gone:
                break
            numbers = [post["post_number"] for post in page["post_stream"]["posts"]]
            if max(numbers, default=0) <= reached:
                break
            pages.append(page)
            reached = max(numbers)
        return pages

    async def _fetch_once(self, url: str) -> Json:
        return self._fetched.pop(url, None) or await self.fetch_json(url)

    def _topic_url(self, key: str) -> str:
        return f"{self._forum}/t/{key}.json"

    def _lead(self, key: str, topic: Json = None) -> Lead:
        lead = Lead(key, f"{self._forum}/t/{key}")
        if topic:
            lead.stamp = " ".join(str(topic.get(name)) for name in ("posts_count", "bumped_at"))
            lead.started_at = parse_time(topic.get("created_at"))
        return lead

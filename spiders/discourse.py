"""Crawl Discourse forums through the JSON that stands behind each page."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from itertools import count
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from scrapy.http import Response

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.api import discourse
from replytree.parsers.api.fragments import Json, identifier, join
from replytree.parsers.dates import parse_time
from replytree.records import Thread
from replytree.spiders.base import Listing
from replytree.spiders.client import with_query
from replytree.spiders.errors import THREAD_ERRORS, FetchError, Gone
from replytree.spiders.service import ServiceSpider, not_gone, or_not_served

POSTS_PER_REQUEST = 20
_SIGN = re.compile(rb"""<meta[^>]+content=["']Discourse\b|id=["']data-discourse-setup""")
_FOLDER = re.compile(rb'(?:data-base-uri=|name="discourse-base-uri" content=)"(/[^"]*|)"')
_ROUTE = re.compile(r"/(?:[tnc]|tags?|latest|top|hot|new|categories)(?:[/.]|$)")
_TOPIC = re.compile(r"/[tn]/(?:[^/]+/)??(\d+)(?:[/.]|$)")
_SECTION = re.compile(r"(/(?:c|tags?)/.+?)(?:/l/\w+)?(?:\.json)?/?$")
# Without these a forum that translates its posts gives the translations. Older versions know the second.
_ORIGINALS = "automatically_translate=false; content-localization-show-original=true"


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
            # A category's own address gives its default view, which may be only its top topics.
            first = self.first_page = (
                f"{self._forum}{section[1] + '/l' if section else ''}/latest.json?order=activity"
            )
        # A static copy of a forum has its pages but not its JSON.
        with or_not_served(404):
            self._fetched = {first: await self.fetch_json(first)}

    async def list_page(self, token: str) -> Listing:
        """List a page. A token's fragment is when the last topic before that page was bumped."""
        url, _, reached = token.partition("#")
        try:
            listed = (await self._fetch_once(url))["topic_list"]
        except FetchError as error:
            if error.status != HTTPStatus.BAD_REQUEST or not reached:
                raise
            return await self.list_page(self._list_before(url, reached))
        topics, more = listed["topics"], listed.get("more_topics_url")
        leads = [self._lead(str(topic["id"]), topic) for topic in topics]
        if (
            not topics
            or not more
            or (not topics[-1].get("pinned") and self.is_too_old(topics[-1].get("bumped_at")))
        ):
            return Listing(leads)
        query = _query_of(url) | _query_of(more)
        return Listing(
            leads, f"{with_query(url.partition('?')[0], query)}#{topics[-1].get('bumped_at') or ''}"
        )

    def _list_before(self, url: str, reached: str) -> str:
        """Begin again from the day reached, since a list answers 400 past its last allowed page."""
        now = datetime.now(UTC)
        days, query = (now - (parse_time(reached) or now)).days, _query_of(url)
        if days <= int(query.get("bumped_before", 0)):
            raise FetchError(f"the forum lists no topics from before {reached}", Outcome.INCOMPLETE)
        return with_query(url.partition("?")[0], query | {"page": None, "bumped_before": days})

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

    async def fetch_json(self, url: str, **details: Any) -> Any:
        headers = {"Accept": "application/json", "Cookie": _ORIGINALS}
        return await super().fetch_json(url, headers=headers, **details)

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


def _query_of(url: str) -> dict[str, Any]:
    return dict(parse_qsl(urlsplit(url).query))

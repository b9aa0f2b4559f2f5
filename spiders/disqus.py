"""Crawl Disqus through API 3.0 with the user's own key."""

import os
import re
import time
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from scrapy.http import Response

from replytree.ledger import Lead
from replytree.outcomes import Outcome
from replytree.parsers.api import disqus
from replytree.parsers.api.fragments import Json, join
from replytree.parsers.dates import parse_time
from replytree.parsers.urls import site_of
from replytree.records import Thread
from replytree.spiders.base import Listing
from replytree.spiders.client import read_json_object
from replytree.spiders.errors import FetchError, Gone, NotServed, StopSite
from replytree.spiders.service import ServiceSpider, not_gone

PAGE_SIZE = 100
_KEY_VARIABLES = {"api_key": "DISQUS_API_KEY", "api_secret": "DISQUS_API_SECRET"}
_FORUM_IN_URL = re.compile(
    r"https?://(?:(?!www\.)([\w-]+)\.disqus\.com(?:/|$)|(?:www\.)?disqus\.com/home/forums?/([\w-]+))"
)
_FORUM_IN_PAGE = re.compile(
    rb"""//([\w-]+)\.disqus\.com/(?:embed|count)\.js|disqus_?shortname["']?\s*[=:]\s*["']([\w-]+)""", re.I
)
_IDENTIFIER = re.compile(
    rb"""(?:disqus_?identifier|page\.identifier)["']?\s*[=:]\s*["']([^"'\\]+)["']\s*[;,}\n]""", re.I
)
_FIRST_PAGE = "first"
_OVER_LIMIT = (13, 14)
_REFUSED = (4, 5, 9, 11, 12, 17)


class DisqusSpider(ServiceSpider):
    name = "disqus"
    api_url = "https://disqus.com/api/3.0"
    # 1,000 requests an hour.
    least_delay = 3.6

    @classmethod
    def claims_url(cls, url: str) -> bool:
        return bool(_FORUM_IN_URL.match(url))

    @classmethod
    def claims_page(cls, response: Response) -> bool:
        return bool(_keys() and _FORUM_IN_PAGE.search(response.body))

    async def prepare(self) -> None:
        if not _keys():
            raise StopSite("Disqus needs a key of your own; register one with it, and set DISQUS_API_KEY")
        self._listed: dict[str, Json] = {}
        self._section = ""
        if named := _FORUM_IN_URL.match(self.url):
            self._forum = named[1] or named[2]
        elif embedded := _FORUM_IN_PAGE.search(self.start_page.body):
            self._forum = (embedded[1] or embedded[2]).decode()
            await self._narrow_to(self.start_page)
        else:
            raise NotServed(
                "the page names no Disqus forum; give https://FORUM.disqus.com", Outcome.NO_COMMENTS
            )
        self.client.site = disqus.site_of_forum(self._forum)
        self.first_page = None if self.named else _FIRST_PAGE

    async def _narrow_to(self, page: Response) -> None:
        """Take the page for one thread if Disqus has one for it, and else for a section."""
        if urlsplit(page.url)[2:4] == ("/", ""):
            return
        identifier = _IDENTIFIER.search(page.body)
        wanted = f"ident:{identifier[1].decode(errors='replace')}" if identifier else f"link:{page.url}"
        try:
            self.named = self._lead(
                (await self._get("threads/details", forum=self._forum, thread=wanted))["response"]
            )
        except Gone:
            self._section = _without_scheme(page.url)

    async def changed(self) -> list[Lead]:
        """Find changed threads in the forum's list of newest comments."""
        seen, newest, leads = self.cursor.get("newest_comment"), "", []
        async for post in self._all("forums/listPosts", forum=self._forum, related="thread"):
            newest = newest or post["createdAt"]
            if seen is None or post["createdAt"] <= seen:
                break
            leads += [self._lead(post["thread"])] if self._is_wanted(post["thread"]) else []
        self.cursor["newest_comment"] = newest
        return leads

    async def list_page(self, token: str) -> Listing:
        cursor = None if token == _FIRST_PAGE else token
        found = await self._get("forums/listThreads", forum=self._forum, limit=PAGE_SIZE, cursor=cursor)
        threads = found["response"]
        self._listed = {str(thread["id"]): thread for thread in threads}
        has_more = found["cursor"]["hasNext"] and not (threads and self.is_too_old(threads[-1]["createdAt"]))
        leads = [self._lead(thread) for thread in threads if self._is_wanted(thread)]
        return Listing(leads, found["cursor"]["next"] if has_more else None)

    async def read(self, lead: Lead) -> Thread:
        about = self._listed.pop(lead.key, None)
        about = about or (await self._get("threads/details", thread=lead.key))["response"]
        if about.get("isDeleted"):
            raise Gone
        with not_gone():
            posts = [post async for post in self._all("threads/listPosts", thread=lead.key, order="asc")]
        return join([disqus.read_item(item) for item in (about, *posts)])

    def _is_wanted(self, thread: Json) -> bool:
        """Return whether a thread has comments and lies in the section being crawled."""
        return bool(thread.get("posts")) and _without_scheme(thread.get("link") or "").startswith(
            self._section
        )

    def _lead(self, thread: Json) -> Lead:
        return Lead(
            str(thread["id"]), thread.get("link"), str(thread.get("posts")), parse_time(thread["createdAt"])
        )

    async def _all(self, resource: str, **params: str) -> AsyncIterator[Json]:
        cursor, followed = None, set[str | None]()
        while cursor not in followed:
            followed.add(cursor)
            found = await self._get(resource, limit=PAGE_SIZE, cursor=cursor, **params)
            for item in found["response"]:
                yield item
            cursor = found["cursor"]["next"] if found["cursor"]["hasNext"] else None

    async def _get(self, resource: str, **params: object) -> Json:
        url = f"{self.api_url}/{resource}.json"
        reply = await self.client.fetch(
            url, read_json_object, params=params, secret=_keys(), accept=[400, 401, 403]
        )
        if reply["code"] == 0:
            return reply
        message = f"Disqus answered {self.client.redact(repr(reply.get('response')))[:200]}"
        if reply["code"] in _OVER_LIMIT:
            self.client.not_before = (time.time() // 3600 + 1) * 3600
            raise StopSite(f"{message}; a run after the hour goes on from here")
        if reply["code"] in _REFUSED:
            raise StopSite(message)
        raise Gone(message) if "Unable to find thread" in message else FetchError(message)


def _keys() -> dict[str, str]:
    return {
        name: key
        for name, variable in _KEY_VARIABLES.items()
        if (key := os.environ.get(variable, "").strip())
    }


def _without_scheme(url: str) -> str:
    return site_of(url) + urlsplit(url).path

"""Obey robots.txt by RFC 9309. Scrapy's own middleware allows everything when the file cannot be read."""

import asyncio
import re
import time
from collections import defaultdict
from typing import NamedTuple

from protego import Protego
from scrapy import Request
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from replytree.outcomes import Outcome
from replytree.spiders.client import AGENT, SiteClient
from replytree.spiders.errors import FetchError, StopSite

_MAX_BYTES = 512 * 1024
_SECONDS_KEPT = 24 * 3600
# These say that there is no such file, which allows everything.
_ABSENT = [status for status in range(400, 500) if status not in (408, 429)]
# Owners copy the agent from their logs, and Protego would not match it with its version.
_WITH_VERSION = re.compile(rf"(user-agent[ \t]*:[ \t]*{AGENT})/[^\r\n]*", re.IGNORECASE)
_ROBOTS_LINE = re.compile(
    r"\A\s*#|^[ \t]*(?:user-agent|sitemap|content-\w+)[ \t]*:", re.IGNORECASE | re.MULTILINE
)


class _Robots(NamedTuple):
    # None if the file was refused, or a web page came in its place.
    text: str | None
    rules: Protego
    expires: float


class RobotsMiddleware:
    def __init__(self) -> None:
        self._by_origin: dict[str, _Robots] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def process_request(self, request: Request) -> None:
        if request.meta.get("is_robots"):
            return
        client: SiteClient = request.meta["client"]
        parts = urlparse_cached(request)
        origin = f"{parts.scheme}://{parts.netloc}"
        async with self._locks[origin]:
            if origin not in self._by_origin or self._by_origin[origin].expires < time.monotonic():
                text = await _fetch(client, origin, request.meta.get("is_optional", False))
                rules = Protego.parse(_WITH_VERSION.sub(r"\1", text or ""))
                self._by_origin[origin] = _Robots(text, rules, time.monotonic() + _SECONDS_KEPT)
        text, rules, _ = self._by_origin[origin]
        client.robots[origin] = text or ""
        if text is None:
            client.robots_unread.add(origin)
        if not rules.can_fetch(request.url, AGENT):
            raise FetchError(client.redact(f"robots.txt forbids {request.url}"), Outcome.ROBOTS_REFUSED)
        request.meta["crawl_delay"] = rules.crawl_delay(AGENT) or 0


async def _fetch(client: SiteClient, origin: str, is_optional: bool) -> str | None:
    try:
        return await client.fetch(
            f"{origin}/robots.txt", _text, accept=_ABSENT, meta={"is_robots": True}, is_optional=is_optional
        )
    except FetchError as error:
        if error.status and error.outcome is Outcome.UNREACHABLE:
            raise StopSite(
                f"{error}, which forbids the crawl until it is back", Outcome.ROBOTS_REFUSED
            ) from None
        raise StopSite(str(error), error.outcome) from None


def _text(response: Response) -> str | None:
    if response.status >= 300:
        return "" if response.status in (404, 410) else None
    text = response.body[:_MAX_BYTES].decode("utf-8-sig", "replace")
    return text if not text.strip() or _ROBOTS_LINE.search(text) else None

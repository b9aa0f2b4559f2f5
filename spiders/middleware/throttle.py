"""Pause between requests to one host, for the user's delay, Crawl-delay and Retry-After.

Scrapy's download slots cannot do this, as they add jitter, forget idle hosts and never read Retry-After.
"""

import asyncio
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from replytree.spiders.client import SiteClient
from replytree.spiders.errors import StopSite
from replytree.spiders.origins import is_local, provider_of

# A longer wait ends the site's run, and the next run honours what is left of it.
LONGEST_WAIT = 600
_LONGEST_HOLD = 7 * 86400


@dataclass
class _Host:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # On the monotonic clock: when a request last left or an answer came, and the end of a Retry-After.
    last_used: float = -math.inf
    held_until: float = -math.inf


class ThrottleMiddleware:
    """Delay each request. This stands next to the downloader, so that it sees each hop of a redirect."""

    def __init__(self) -> None:
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._closed_until: dict[str, float] = {}

    async def process_request(self, request: Request) -> None:
        client: SiteClient = request.meta["client"]
        self._stop_if_closed(request)
        delay = max(client.delay, request.meta.get("crawl_delay", 0))
        if delay > max(LONGEST_WAIT, client.delay):
            raise StopSite(f"robots.txt asks for {delay:g} seconds between requests, over {LONGEST_WAIT}")
        host = self._host_of(request)
        async with host.lock:
            await client.wait(0, is_routine=True)
            while (pause := max(host.last_used + delay, host.held_until) - time.monotonic()) > 0:
                await client.wait(pause, is_routine=host.held_until < time.monotonic())
            host.last_used = time.monotonic()
        client.requests += 1
        time_left = math.inf if client.may_overrun else client.deadline - time.monotonic()
        request.meta["download_timeout"] = min(client.options.timeout, max(time_left, 0) + 2)

    def process_response(self, request: Request, response: Response) -> Response:
        client: SiteClient = request.meta["client"]
        client.has_answered = True
        if response.ip_address and not request.meta.get("proxy"):
            is_private = is_local(str(response.ip_address))
            client.is_public |= not is_private
            if urlparse_cached(request).hostname == urlsplit(client.options.url).hostname:
                client.is_private = is_private
        host = self._host_of(request)
        host.last_used = time.monotonic()
        pause = retry_after(response) if response.status >= 300 else 0
        if pause > LONGEST_WAIT:
            self._closed_until[urlparse_cached(request).netloc] = time.time() + min(pause, _LONGEST_HOLD)
            self._stop_if_closed(request)
        elif pause:
            host.held_until = max(host.held_until, time.monotonic() + pause)
            client.not_before = time.time() + pause
        return response

    def _host_of(self, request: Request) -> _Host:
        return self._hosts[provider_of(urlparse_cached(request).hostname or "")]

    def _stop_if_closed(self, request: Request) -> None:
        until = self._closed_until.get(urlparse_cached(request).netloc, 0)
        if until > time.time():
            request.meta["client"].not_before = until
            raise asked_to_wait(until)


def asked_to_wait(until: float) -> StopSite:
    return StopSite(f"the site asked for no requests until {datetime.fromtimestamp(until, UTC):%F %H:%M} UTC")


def retry_after(response: Response) -> float:
    """Return the seconds that either form of the Retry-After header asks for."""
    value = (response.headers.get("Retry-After") or b"0").decode("latin-1").strip()
    try:
        if value.replace(".", "", 1).isdecimal():
            return float(value)
        moment = parsedate_to_datetime(value)
        return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0

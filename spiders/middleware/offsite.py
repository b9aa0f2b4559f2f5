"""Keep requests on the origins that the user named, and off private addresses."""

from typing import Any, Self, cast
from urllib.parse import urlsplit
from urllib.request import getproxies

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet.error import DNSLookupError

from replytree.outcomes import Outcome
from replytree.spiders.client import SiteClient, TransientError
from replytree.spiders.errors import FetchError
from replytree.spiders.options import SiteOptions
from replytree.spiders.origins import is_local, is_loopback, is_web_address, is_within


class OffsiteMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        # `scrapy fetch` and `scrapy shell` make requests of their own.
        if "client" not in request.meta:
            request.meta["client"] = SiteClient(self._crawler, SiteOptions.checked({"url": request.url}))
        client: SiteClient = request.meta["client"]
        is_named = is_within(request.url, client.origins)
        # RFC 9309 has the redirects of robots.txt followed to any host.
        may_leave = request.meta.get("any_origin") or request.meta.get("is_robots")
        if not is_named and not (may_leave and is_web_address(request.url)):
            source = request.meta.get("redirect_urls", [client.options.url])[0]
            raise FetchError(client.redact(f"{source} leads to {request.url}"), Outcome.OFF_SITE)
        host = urlparse_cached(request).hostname or ""
        is_chosen = (
            is_named and host == urlsplit(client.options.url).hostname and "redirect_urls" not in request.meta
        )
        # Behind a proxy no answer shows that a site is public, so one that chooses the host counts as such.
        is_guarded = client.is_public if is_named else not client.is_private
        if is_guarded and not is_chosen and (is_local(host) or is_local(await _address_of(host))):
            raise FetchError(f"{host} is a private address, reached from a public site", Outcome.OFF_SITE)
        if is_loopback(host):
            request.meta["proxy"] = None
        request.headers["User-Agent"] = client.user_agent


async def _address_of(host: str) -> str:
    """Resolve a host with Scrapy's caching resolver, so that the connection goes to the same address."""
    from twisted.internet import reactor

    try:
        address: str = await maybe_deferred_to_future(cast(Any, reactor).resolve(host))
    except DNSLookupError:
        if getproxies().keys() & {"http", "https"}:
            # Only the proxy can look it up.
            return host
        raise TransientError(f"{host} could not be looked up") from None
    return address

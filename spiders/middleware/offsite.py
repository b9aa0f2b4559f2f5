"""Keep requests on the origins that the user named, and off private addresses."""

from typing import Any, Self, cast
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet.error import DNSLookupError

from replytree.outcomes import Outcome
from replytree.spiders.client import SiteClient, TransientError
from replytree.spiders.errors import FetchError
from replytree.spiders.options import SiteOptions
from replytree.spiders.origins import is_local, is_loopback, is_within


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
        if not is_within(request.url, client.origins):
            source = request.meta.get("redirect_urls", [client.options.url])[0]
            raise FetchError(client.redact(f"{source} leads to {request.url}"), Outcome.OFF_SITE)
        host = urlparse_cached(request).hostname or ""
        is_chosen = host == urlsplit(client.options.url).hostname and "redirect_urls" not in request.meta
        if client.is_public and not is_chosen and (is_local(host) or is_local(await _address_of(host))):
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
        raise TransientError(f"{host} could not be looked up") from None
    return address

"""Send one site's requests through Scrapy's downloader, one at a time, and retry them with back-off."""

import asyncio
import json
import logging
import math
import time
from collections.abc import Callable, Collection, Mapping
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlencode, urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DecompressionError,
    DownloadCancelledError,
    DownloadConnectionRefusedError,
    DownloadTimeoutError,
    IgnoreRequest,
)
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from replytree.errors import ReplytreeError
from replytree.outcomes import Outcome
from replytree.parsers.urls import site_of
from replytree.spiders.errors import FetchError, OutOfTime, StopSite
from replytree.spiders.options import SiteOptions
from replytree.spiders.origins import is_local

Result = TypeVar("Result")
AGENT = "replytree"
TRIES = 6
# A site is left alone for the rest of the run after this many requests in a row have failed for good.
_MAX_FAILURES = 10
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
_SHORTEST_BACKOFF = 0.05
_PRODUCT = f"{AGENT}/{version('replytree')}"


class TransientError(FetchError):
    """A request failed in a way that another try may not."""


class SiteClient:
    """Fetch for one site, and hold its state. The middleware finds it in `request.meta["client"]`."""

    def __init__(self, crawler: Crawler, options: SiteOptions, deadline: float = math.inf) -> None:
        self.crawler = crawler
        self.options = options
        self.origins = [url for url in (options.url, options.api_url) if url]
        # The `site` of the threads, which a spider may know better.
        self.site = site_of(options.url)
        self.delay = options.delay
        # On the monotonic clock.
        self.deadline = deadline
        # Lets the first thread of a run finish, so that even a short run gets somewhere.
        self.may_overrun = False
        # The thread in hand has failed before, so it gets fewer tries and says nothing of the site's health.
        self.expects_failure = False
        self.requests = 0
        self.pages_rendered = 0
        self.has_answered = False
        # Some answer came from a public address; the site's own host answered from a private one.
        self.is_public = False
        self.is_private = is_local(urlsplit(options.url).hostname or "")
        # The text of robots.txt for each origin visited.
        self.robots: dict[str, str] = {}
        # The origins that refused their robots.txt, or sent a web page in its place.
        self.robots_unread: set[str] = set()
        # Each origin's TDM rules, once asked for: a pattern of paths, and whether those are reserved.
        self.tdm_rules: dict[str, list[tuple[str, bool]] | None] = {}
        # Unix time until which the site has asked to be left alone, if that is too long to wait.
        self.not_before = 0.0
        # Why the request in hand is being tried again.
        self.trouble: FetchError | None = None
        self._failures = 0
        self._secrets: set[str] = set()

    @property
    def user_agent(self) -> str:
        return f"{_PRODUCT} (+{self.options.contact})" if self.options.contact else _PRODUCT

    async def fetch(
        self,
        url: str,
        read: Callable[[Response], Result],
        *,
        params: Mapping[str, Any] | None = None,
        secret: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        accept: Collection[int] = (),
        meta: Mapping[str, Any] | None = None,
        method: str = "GET",
        body: bytes = b"",
        any_origin: bool = False,
        is_optional: bool = False,
    ) -> Result:
        """Return what `read` makes of the response. `read` raises TransientError for one cut short.

        `any_origin` lets the request leave the site, as a widget's does. One that `is_optional` gets
        fewer tries, and its failure says nothing of the site's health.
        """
        shown = with_query(url, params or {})
        self._keep_secret(secret or {})
        try:
            request = Request(with_query(shown, secret or {}), NO_CALLBACK, method, headers or {}, body)
        except ValueError:
            raise FetchError(f"{shown} is not a valid address", Outcome.OFF_SITE) from None
        request.meta.update(meta or {}, client=self, any_origin=any_origin, is_optional=is_optional)
        try:
            result = await self._retrying(request, shown, read, accept)
        except FetchError as error:
            if not is_optional:
                self._count_failure(error)
            raise
        if not is_optional:
            self._failures, self.trouble = 0, None
        return result

    async def wait(self, seconds: float, *, is_routine: bool = False) -> None:
        if time.monotonic() + seconds > self.deadline and not (is_routine and self.may_overrun):
            raise OutOfTime
        if seconds > 0:
            await asyncio.sleep(seconds)

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "SECRET")
        return text

    async def _retrying(
        self, request: Request, shown: str, read: Callable[[Response], Result], accept: Collection[int]
    ) -> Result:
        for failed in range((2 if self.expects_failure or request.meta["is_optional"] else TRIES) - 1):
            try:
                return read(await self._download(request.copy(), shown, accept))
            except TransientError as error:
                is_absent = (
                    failed and not self.has_answered and isinstance(error.__cause__, _NO_SERVER_ERRORS)
                )
                if is_absent or (self.expects_failure and error.status == HTTPStatus.INTERNAL_SERVER_ERROR):
                    raise FetchError(str(error), error.outcome, error.status) from None
                self.trouble = self.trouble if request.meta["is_optional"] else error
                await self.wait(max(self.delay, _SHORTEST_BACKOFF) * 2**failed)
        try:
            return read(await self._download(request, shown, accept))
        except TransientError as error:
            raise FetchError(str(error), error.outcome, error.status) from None

    async def _download(self, request: Request, shown: str, accept: Collection[int]) -> Response:
        try:
            response = await self.crawler.engine.download_async(request)
        except (FetchError, StopSite, OutOfTime, ReplytreeError):
            raise
        except Exception as error:
            raise self._explained(error, shown) from error
        if response.status < 300 or response.status in accept:
            return response
        if location := response.status < 400 and response.headers.get("Location"):
            raise FetchError(self.redact(f"{shown} leads to {location.decode('latin-1')}"), Outcome.OFF_SITE)
        failure = FetchError.from_status(response.status, shown)
        if response.headers.get("Cf-Mitigated"):
            raise FetchError(f"{shown} demands a browser check", Outcome.BLOCKED, response.status)
        if response.status in _TRANSIENT_STATUSES:
            raise TransientError(str(failure), failure.outcome, failure.status)
        raise failure

    def _explained(self, error: Exception, url: str) -> FetchError:
        # The kind goes first, since the words of these errors include the address.
        if cause := next((words for kind, words in _CAUSES if isinstance(error, kind)), None):
            return TransientError(f"{url} {cause}")
        if isinstance(error, DownloadCancelledError) or "DOWNLOAD_MAXSIZE" in str(error):
            limit = self.crawler.settings.getint("DOWNLOAD_MAXSIZE") // 2**20
            return FetchError(f"{url} is larger than the limit of {limit} MB", Outcome.OVER_LIMIT)
        if isinstance(error, IgnoreRequest) and "redirections" in str(error):
            limit = self.crawler.settings.getint("REDIRECT_MAX_TIMES")
            return FetchError(f"{url} redirects more than {limit} times", Outcome.OVER_LIMIT)
        if isinstance(error, IgnoreRequest):
            return FetchError(f"{url}: {self.redact(str(error))}")
        if any(sign in repr(error).lower() for sign in ("certificate", "verificationerror")):
            return FetchError(f"{url} has a certificate that cannot be verified")
        return TransientError(f"{url} broke off")

    def _count_failure(self, error: FetchError) -> None:
        is_trouble = error.outcome in (Outcome.BLOCKED, Outcome.UNREACHABLE) and error.status not in (
            404,
            410,
        )
        self._failures += is_trouble and not self.expects_failure
        if self._failures >= _MAX_FAILURES:
            raise StopSite(f"{_MAX_FAILURES} requests in a row failed; the last: {error}", error.outcome)

    def _keep_secret(self, secret: Mapping[str, str]) -> None:
        if secret and not self._secrets:
            # Scrapy logs the addresses that it fetches.
            for handler in logging.root.handlers:
                handler.addFilter(self._redact_record)
        self._secrets |= {spelled for value in secret.values() for spelled in (value, quote_plus(value))}

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.redact(record.getMessage()), None
        return True


_NO_SERVER_ERRORS = (CannotResolveHostError, DownloadConnectionRefusedError)
_CAUSES = (
    (CannotResolveHostError, "names a host that does not exist"),
    (DownloadConnectionRefusedError, "refused the connection"),
    (DownloadTimeoutError, "timed out"),
    (DecompressionError, "sent a body that cannot be unpacked"),
)


def with_query(url: str, params: Mapping[str, Any]) -> str:
    """Add parameters to an address; None leaves one out, and a list repeats it."""
    query = urlencode({name: value for name, value in params.items() if value is not None}, True, safe=",")
    return url + ("&" if "?" in url else "?") + query if query else url


def read_json(response: Response) -> Any:
    try:
        return json.loads(response.body)
    except (ValueError, RecursionError):
        address = response.url.partition("?")[0]
        if response.body.lstrip()[:1] in (b"", b"[", b"{"):
            raise TransientError(f"{address} sent JSON that is cut short") from None
        raise FetchError(f"{address} sent something other than JSON", Outcome.UNKNOWN_MARKUP) from None


def read_json_object(response: Response) -> Any:
    """Decode a reply that must be an object, so that any other is the site's fault and not ours."""
    if isinstance(reply := read_json(response), dict):
        return reply
    address = response.url.partition("?")[0]
    raise FetchError(f"{address} sent JSON of another shape than expected", Outcome.UNKNOWN_MARKUP)

"""Answer a page's requests through the site's client, so that the crawl's rules hold in the browser."""

import asyncio
import json
from collections import Counter, OrderedDict
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import TYPE_CHECKING

from scrapy.http import Response, TextResponse

from replytree.parsers.traffic.exchanges import Exchange, documents_in
from replytree.spiders.browser.policy import refusal
from replytree.spiders.client import SiteClient
from replytree.spiders.errors import FetchError, StopSite
from replytree.spiders.origins import is_web_address, is_within, origin_of

if TYPE_CHECKING:
    from playwright.async_api import Page, Request, Route

# A page may make this many requests that name no comments, and so many of one kind.
MAX_OTHER_REQUESTS = 300
_MAX_OF_ONE_KIND = 50
MAX_REQUESTS = 5000
_CACHE_BYTES = 64 * 2**20
# The client sets these itself, and always wants the whole of an answer.
_OWN_HEADERS = ("host", "content-length", "connection", "accept-encoding", "user-agent", "if-", "sec-ch-")
# The body is passed on decoded, and the others would have the browser connect somewhere.
_DROPPED_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "link", "alt-svc", "refresh")
# The page is told of these as it would be by any browser. Others are retried, or are refusals.
_PASSED_STATUSES = (400, 401, 404, 410, 422)


class AssetCache:
    """Keep the scripts and styles that were used last, so that a site sends each once a run."""

    def __init__(self) -> None:
        self._responses: OrderedDict[tuple[str, str], Response] = OrderedDict()
        self._bytes = 0

    def get(self, key: tuple[str, str]) -> Response | None:
        if key in self._responses:
            self._responses.move_to_end(key)
        return self._responses.get(key)

    def put(self, key: tuple[str, str], response: Response) -> None:
        if key not in self._responses:
            # Without its request, which refers to the whole crawl of the site.
            self._responses[key] = Response(response.url, headers=response.headers, body=response.body)
            self._bytes += len(response.body) + 2048
        while self._bytes > _CACHE_BYTES:
            self._bytes -= len(self._responses.popitem(last=False)[1].body) + 2048


class PageNetwork:
    """Route one page's requests, and record the JSON that comes back."""

    def __init__(
        self, client: SiteClient, article: Response, cache: AssetCache, closed: dict[str, FetchError]
    ) -> None:
        """`closed` holds the site's origins that are not asked again in this run, with the reason."""
        self._client, self._article, self._cache, self._closed = client, article, cache, closed
        self.page: Page | None = None
        self.exchanges: list[Exchange] = []
        self.failures: list[tuple[Exchange, FetchError]] = []
        # The head of each response that may have given comments, and the addresses of those that may
        # have given them as HTML.
        self.responses: dict[str, Response] = {}
        self.sources: list[str] = []
        # What ends the whole site's run, which a route's handler cannot raise to anyone.
        self.fatal: Exception | None = None
        self.started = 0
        self.is_idle = asyncio.Event()
        self.is_idle.set()
        self._under_way: set[asyncio.Task[None]] = set()
        self._answered: dict[tuple[str, str, str], Response] = {}
        self._kinds: Counter[tuple[str, ...]] = Counter()
        self._has_article = False

    def route(self, route: "Route") -> None:
        task = asyncio.create_task(self._answer(route))
        self._under_way.add(task)
        self.is_idle.clear()
        task.add_done_callback(self._finish)

    def close(self) -> None:
        for task in self._under_way:
            task.cancel()

    def _finish(self, task: asyncio.Task[None]) -> None:
        self._under_way.discard(task)
        if not task.cancelled():
            self.fatal = self.fatal or task.exception()  # type: ignore[assignment]
        if not self._under_way:
            self.is_idle.set()

    async def _answer(self, route: "Route") -> None:
        from playwright.async_api import Error

        # The page may close or crash at any moment, which whoever drives it finds out.
        with suppress(Error):
            request = route.request
            if request.is_navigation_request() and request.frame.parent_frame is None:
                is_article = request.frame.page is self.page and not self._has_article
                self._has_article = True
                # This status keeps the browser on the page that it has.
                response = self._article if is_article else Response(request.url, HTTPStatus.NO_CONTENT)
            elif (response := await self._response_to(request)) is None:  # type: ignore[assignment]
                await route.abort("blockedbyclient")
                return
            await route.fulfill(status=response.status, headers=_headers_of(response), body=response.body)

    async def _response_to(self, request: "Request") -> Response | None:
        body, kind = request.post_data_buffer or b"", request.resource_type
        if not is_web_address(request.url):
            return None
        asked = Exchange(request.url, request.method, body.decode(errors="replace"))
        key, cache_key = (
            (asked.method, asked.url, asked.request_body),
            (self._client.options.target, asked.url),
        )
        if refusal(asked, kind, self._article.url):
            return None
        # A page that polls gets its first answer again.
        if (response := self._answered.get(key)) is not None:
            return response
        if not self._has_room_for(asked):
            return None
        self.started += 1
        is_asset = kind in ("script", "stylesheet")
        response = self._cache.get(cache_key) if is_asset else None
        if (response := response or await self._fetch(asked, request, is_asset)) is None:
            return None
        if (
            kind == "document"
            and response.url != request.url.partition("#")[0]
            and "redirect_urls" in response.meta
        ):
            # The browser follows no redirect that it is handed, and a frame must know its own address.
            self._answered["GET", response.url, ""] = response
            target = json.dumps(response.url).replace("<", "\\u003c")
            self._record(asked, response, kind)
            return Response(request.url, headers={"Content-Type": "text/html"}, body=_GO_TO % target.encode())
        self._answered[key] = response
        if not self._record(asked, response, kind) and is_asset and response.status == HTTPStatus.OK:
            self._cache.put(cache_key, response)
        return response

    def _has_room_for(self, asked: Exchange) -> bool:
        if self.started >= MAX_REQUESTS:
            return False
        if asked.may_ask_for_comments(self._article.url):
            return True
        self._kinds[asked.endpoint] += 1
        is_common = self._kinds[asked.endpoint] > _MAX_OF_ONE_KIND and not asked.url.endswith(".js")
        if is_common or self._kinds.total() > MAX_OTHER_REQUESTS:
            self.failures.append((asked, FetchError(f"{self._article.url} makes too many requests")))
            return False
        return True

    async def _fetch(self, asked: Exchange, request: "Request", is_asset: bool) -> Response | None:
        client, origin = self._client, origin_of(asked.url)
        headers = {
            name: value
            for name, value in (await request.all_headers()).items()
            if not name.startswith(_OWN_HEADERS)
        }
        is_own, not_before = is_within(asked.url, client.origins), client.not_before
        try:
            if origin in self._closed:
                raise self._closed[origin].with_traceback(None)
            response = await client.fetch(
                asked.url,
                lambda response: response,
                method=asked.method,
                body=request.post_data_buffer or b"",
                headers=headers,
                accept=_PASSED_STATUSES,
                meta={"page_url": self._article.url},
                any_origin=True,
                # Only the failures of what may be the comments count against the site.
                is_optional=is_asset or not any(asked.endpoint == each.endpoint for each in self.exchanges),
            )
        except StopSite as error:
            if is_own:
                raise
            self._closed[origin] = FetchError(str(error), error.outcome)
            self.failures.append((asked, self._closed[origin]))
            # The wait that a host of scripts asks for is not the site's.
            client.not_before = not_before if is_asset else client.not_before
        except FetchError as error:
            self.failures.append((asked, error))
        else:
            if response.status >= HTTPStatus.BAD_REQUEST:
                failure = FetchError.from_status(response.status, asked.url.partition("?")[0])
                self.failures.append((asked, FetchError(str(failure), failure.outcome, failure.status)))
            return response
        return None

    def _record(self, asked: Exchange, response: Response, kind: str) -> bool:
        """Keep a response's JSON, and return whether it has any."""
        if kind == "stylesheet" or response.status != HTTPStatus.OK:
            return False
        if kind == "script" and "?" not in asked.url:
            return False
        text = response.text if isinstance(response, TextResponse) else response.body.decode(errors="replace")
        documents = documents_in(text, is_frame=kind == "document")
        self.exchanges += [replace(asked, document=document) for document in documents]
        may_be_shown = kind == "document" or (
            kind != "script" and asked.may_ask_for_comments(self._article.url)
        )
        if documents or may_be_shown:
            self.responses[asked.url] = Response(response.url, headers=response.headers)
        self.sources += [asked.url] if may_be_shown else []
        return bool(documents)


_GO_TO = b"<script>location.replace(%s)</script>"


def _headers_of(response: Response) -> dict[str, str]:
    headers = {}
    for key, values in response.headers.items():
        if (name := key.decode("latin-1").lower()) not in _DROPPED_HEADERS:
            headers[name] = (b"\n" if name == "set-cookie" else b", ").join(values).decode("latin-1")
    return headers

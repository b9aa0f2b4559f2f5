"""Read the responses in a WARC or a HAR, and give each article the replies that its widget fetched."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from email.message import Message
from itertools import islice

from scrapy.http import Response

from replytree.errors import InputError
from replytree.parsers.traffic.exchanges import Exchange
from replytree.parsers.urls import clean_url, site_of
from replytree.pipeline.readers.exports.assembly import read_each
from replytree.pipeline.readers.exports.captures import Capture, threads_in
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread
from replytree.spiders.ai_optout import (
    TDM_PATH,
    page_refuses_training,
    read_tdm_rules,
    robots_refuse_training,
    tdm_rules_reserve,
)

# A page waits for its widget's replies while this many later pages, or bytes of them, are read.
_PAGES_WAITING = 400
_BYTES_WAITING = 2**26
# A reply that is not marked with its page is compared with this many of the latest.
_PAGES_SEARCHED = 8


@dataclass(frozen=True, kw_only=True)
class Recorded:
    """One response in an archive."""

    url: str
    is_success: bool
    headers: list[tuple[str, str]]
    # Raises InputError for a body that is damaged or missing.
    read_body: Callable[[], bytes]
    fetched_at: datetime | None = None
    method: str = "GET"
    request_body: str = ""
    # The page whose script or frame made the request, if the archive says.
    page_url: str | None = None
    # Replaces the charset in the headers, where the archive holds decoded text.
    encoding: str | None = None
    # Somebody recorded this page alone, so it counts even without comments.
    is_chosen: bool = False


def read_archives(
    inputs: Sequence[Input],
    responses_in: Callable[[Input], Iterable[Recorded]],
    options: ReadOptions,
    report: ImportReport,
) -> Iterator[Thread]:
    archives = _Archives(report)
    captures = read_each(inputs, lambda source: archives.captures(responses_in(source), source), report)
    # No thread comes until every record has been read.
    for thread in threads_in(archives.with_replies(captures), options, report):
        thread.training_refused |= archives.refuses_training(thread)
        yield thread


class _Archives:
    def __init__(self, report: ImportReport) -> None:
        self._report = report
        self._refusing_sites: set[str] = set()
        self._tdm_rules: dict[str, list[tuple[str, bool]]] = {}
        # The other hosts that each site's pages had comments from.
        self._comment_hosts: dict[str, set[str]] = {}

    def refuses_training(self, thread: Thread) -> bool:
        site = site_of(thread.url)
        if not self._refusing_sites.isdisjoint((thread.site.partition("/")[0], site)):
            return True
        hosts = self._comment_hosts.get(site, ())
        if any(host in self._refusing_sites or self._is_reserved(host, "/") for host in hosts):
            return True
        return self._is_reserved(site, thread.url or "")

    def captures(self, responses: Iterable[Recorded], source: Input) -> Iterator[Capture]:
        for response in responses:
            try:
                if capture := self._capture(response, source):
                    yield capture
            except InputError as error:
                self._report.unreadable.append(f"{source}, {response.url.partition('?')[0]}: {error}")

    def with_replies(self, captures: Iterable[Capture]) -> Iterator[Capture]:
        """Yield the captures, with what a page's scripts fetched put inside the page's own."""
        waiting: OrderedDict[str, Capture] = OrderedDict()
        size = 0
        for capture in captures:
            if page := _page_of(capture, waiting):
                page.fetched.append(capture)
                size += len(capture.body)
                if capture.request and capture.request.may_ask_for_comments(page.url or ""):
                    self._comment_hosts.setdefault(site_of(page.url), set()).add(site_of(capture.url))
            elif capture.is_json:
                yield capture
            else:
                if earlier := waiting.pop(key := clean_url(capture.url or ""), None):
                    size -= earlier.size
                    yield earlier
                waiting[key] = capture
                size += capture.size
            while len(waiting) > _PAGES_WAITING or (size > _BYTES_WAITING and len(waiting) > 1):
                oldest = waiting.popitem(last=False)[1]
                size -= oldest.size
                yield oldest
        yield from waiting.values()

    def _is_reserved(self, site: str, url: str) -> bool:
        return tdm_rules_reserve(self._tdm_rules.get(site, []), url)

    def _capture(self, response: Recorded, source: Input) -> Capture | None:
        if not response.is_success:
            self._report.leave_out("error or redirect")
            return None
        described, url = Message(), response.url
        described["Content-Type"] = next(
            (value for name, value in response.headers if name.lower() == "content-type"), ""
        )
        kind, site = described.get_content_type(), site_of(url)
        is_page = kind.endswith(("html", "html+xml"))
        # A widget's JSON may come as plain text or as JSONP.
        is_loose = response.page_url and (
            kind == "text/plain" or ("javascript" in kind and "callback=" in url.lower())
        )
        if self._note_rules(response) or not (is_page or is_loose or kind.endswith("json")):
            self._report.leave_out("neither a page nor an API reply")
            return None
        body = response.read_body()
        if site and page_refuses_training(Response(url, headers=response.headers, body=body)):
            self._refusing_sites.add(site)
        return Capture(
            place=f"{source}, {url.partition('?')[0] if response.page_url else url}",
            body=body,
            is_json=not is_page,
            url=url,
            encoding=response.encoding or described.get_content_charset(),
            fetched_at=response.fetched_at,
            folder=source.name,
            is_chosen=response.is_chosen,
            request=Exchange(url, response.method, response.request_body),
            page_url=response.page_url,
        )

    def _note_rules(self, response: Recorded) -> bool:
        """Take in a robots.txt or a tdmrep.json, and return whether the response is one."""
        url = response.url
        if url.endswith(TDM_PATH):
            self._tdm_rules[site_of(url)] = read_tdm_rules(response.read_body()) or []
        elif not url.endswith("/robots.txt"):
            return False
        elif robots_refuse_training(
            response.read_body().decode(errors="replace"), url.removesuffix("robots.txt")
        ):
            self._refusing_sites.add(site_of(url))
        return True


def _page_of(capture: Capture, waiting: OrderedDict[str, Capture]) -> Capture | None:
    if capture.page_url:
        return waiting.get(clean_url(capture.page_url))
    if not (capture.is_json and capture.request):
        return None
    latest = islice(reversed(waiting.values()), _PAGES_SEARCHED)
    return next((page for page in latest if capture.request.mentions(page.url or "")), None)

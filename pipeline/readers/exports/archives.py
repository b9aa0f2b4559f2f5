"""Read the responses that a web archive recorded."""

from collections.abc import Iterator, Sequence
from email.message import Message
from typing import Any

from scrapy.http import Response
from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

from replytree.errors import InputError
from replytree.parsers.dates import parse_time
from replytree.parsers.page import LARGEST_PAGE
from replytree.parsers.urls import site_of
from replytree.pipeline.readers.exports.assembly import read_each
from replytree.pipeline.readers.exports.captures import Capture, threads_in
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread
from replytree.spiders.ai_optout import page_refuses_training, robots_refuse_training

_RESPONSES = ("response", "resource")


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    archives = _Archives(report)
    captures = read_each(inputs, archives.captures, report)
    # No thread comes until every record has been read.
    for thread in threads_in(captures, options, report):
        sites = (thread.site.partition("/")[0], site_of(thread.url))
        thread.training_refused |= not archives.refusing_training.isdisjoint(sites)
        yield thread


class _Archives:
    def __init__(self, report: ImportReport) -> None:
        self._report = report
        self.refusing_training: set[str] = set()

    def captures(self, source: Input) -> Iterator[Capture]:
        with source.open() as content:
            try:
                for record in ArchiveIterator(content):
                    if record.rec_type in _RESPONSES and (capture := self._capture(record, source)):
                        yield capture
            except ArchiveLoadFailed:
                raise InputError(f"{source} is damaged, and was read only up to the damage") from None

    def _capture(self, record: Any, source: Input) -> Capture | None:
        url, headers = record.rec_headers["WARC-Target-URI"] or "", record.http_headers or record.rec_headers
        if record.http_headers and headers.get_statuscode() != "200":
            self._report.leave_out("error or redirect")
            return None
        described = Message()
        described["Content-Type"] = headers["Content-Type"] or ""
        kind, site = described.get_content_type(), site_of(url)
        if is_robots := url.endswith("/robots.txt"):
            robots = record.content_stream().read(LARGEST_PAGE).decode(errors="replace")
            if robots_refuse_training(robots, url.removesuffix("robots.txt")):
                self.refusing_training.add(site)
        if is_robots or not kind.endswith(("json", "html", "html+xml")):
            self._report.leave_out("neither a page nor an API reply")
            return None
        body = record.content_stream().read(LARGEST_PAGE + 1)
        record.raw_stream.read(LARGEST_PAGE)
        if len(body) <= LARGEST_PAGE and (record.raw_stream.limit or record.rec_headers["WARC-Truncated"]):
            self._report.unreadable.append(f"{source}, {url}: the response is cut short")
            return None
        if site and page_refuses_training(Response(url, headers=headers.headers, body=body)):
            self.refusing_training.add(site)
        return Capture(
            place=f"{source}, {url}",
            body=body,
            is_json=kind.endswith("json"),
            url=url,
            encoding=described.get_content_charset(),
            fetched_at=parse_time(record.rec_headers["WARC-Date"]),
            folder=source.name,
        )

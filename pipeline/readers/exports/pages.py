"""Pages saved by a browser or a crawler, as HTML or MHTML."""

import email
from collections.abc import Iterator, Sequence

from replytree.errors import InputError
from replytree.parsers.page import LARGEST_PAGE
from replytree.pipeline.readers.exports.assembly import from_each
from replytree.pipeline.readers.exports.captures import Capture, threads_in
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread


def read(inputs: Sequence[Input], options: ReadOptions, tally: ImportReport) -> Iterator[Thread]:
    return threads_in(from_each(inputs, _captures, tally), options, tally)


def _captures(source: Input) -> Iterator[Capture]:
    folder = source.path.resolve().parent.name
    with source.open() as content:
        body = content.read(LARGEST_PAGE + 1)
    # A browser keeps a page's frames and advertisements in a folder beside it.
    capture = Capture(place=str(source), body=body, folder=folder, is_chosen=not folder.endswith("_files"))
    if body[:1].isalpha() and len(body) <= LARGEST_PAGE:
        parts = email.message_from_bytes(body).walk()
        page = next((part for part in parts if part.get_content_type() == "text/html"), None)
        if page is None or not isinstance(html := page.get_payload(decode=True), bytes):
            raise InputError(f"{source} holds no HTML")
        capture.body, capture.url, capture.encoding = (
            html,
            page["Content-Location"],
            page.get_content_charset(),
        )
    yield capture

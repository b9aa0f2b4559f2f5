"""Read pages that a browser or a crawler saved, as HTML or MHTML."""

import email
from collections.abc import Iterator, Sequence

from replytree.errors import InputError
from replytree.pipeline.readers.exports.assembly import read_each
from replytree.pipeline.readers.formats import XML_PROLOG, Format, any_of, signature
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport
from replytree.records import Thread

_is_html = signature(
    rf"\A(?!{XML_PROLOG}<(?:rss|feed|rdf|svg))\s*<",
    r"(?i)<(?:!doctype html|html|head|body|div|article|[ou]l)[\s>]",
)
_is_mhtml = signature(r"\A[\w-]+:", r"(?im)^content-type: multipart/related")


def read(inputs: Sequence[Input], options: ReadOptions, report: ImportReport) -> Iterator[Thread]:
    # Imported late, since every table is tested against this format's signature.
    from replytree.parsers.page import LARGEST_PAGE
    from replytree.pipeline.readers.exports.captures import Capture, threads_in

    def read_file(source: Input) -> Iterator[Capture]:
        folder = source.path.resolve().parent.name
        with source.open() as content:
            body = content.read(LARGEST_PAGE + 1)
        # A browser keeps a page's frames and advertisements in a folder beside it.
        capture = Capture(
            place=str(source), body=body, folder=folder, is_chosen=not folder.endswith("_files")
        )
        if body[:1].isalpha() and len(body) <= LARGEST_PAGE:
            capture.body, capture.url, capture.encoding = _html_part(source, body)
        yield capture

    return threads_in(read_each(inputs, read_file, report), options, report)


def _html_part(source: Input, mhtml: bytes) -> tuple[bytes, str | None, str | None]:
    """Return the page in an MHTML file, with its address and its encoding."""
    parts = email.message_from_bytes(mhtml).walk()
    page = next((part for part in parts if part.get_content_type() == "text/html"), None)
    if page is None or not isinstance(html := page.get_payload(decode=True), bytes):
        raise InputError(f"{source} holds no HTML")
    return html, page["Content-Location"], page.get_content_charset()


FORMAT = Format("saved page", any_of(_is_html, _is_mhtml), read)

"""Open an export as text, or as a stream of XML records."""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO
from xml.etree.ElementTree import Element

from replytree.errors import InputError
from replytree.parsers.exports.xml_records import records
from replytree.pipeline.readers.inputs import Input
from replytree.pipeline.readers.options import ReadOptions
from replytree.pipeline.readers.report import ImportReport

_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")


@contextmanager
def open_as_text(source: Input, encoding: str | None) -> Iterator[IO[str]]:
    """Open a file as text. Bytes that the encoding lacks become surrogates, so that reading goes on."""
    declared = _XML_DECLARATION.match(source.head)
    encoding = source.encoding(encoding or (declared and declared[1].decode()))
    with source.open() as content:
        try:
            text = io.TextIOWrapper(content, encoding, "surrogateescape")
        except LookupError:
            raise InputError(f"{source} names an unknown encoding, {encoding}; give --encoding") from None
        yield text


def read_xml_records(
    source: Input, names: Collection[str], last_tag: str, options: ReadOptions, report: ImportReport
) -> Iterator[Element]:
    """Yield the outermost elements with these names, and report those that are damaged."""
    with open_as_text(source, options.encoding) as content:
        yield from records(
            content, names, last_tag, lambda damage: report.unreadable.append(f"{source}, {damage}")
        )

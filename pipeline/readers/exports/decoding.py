"""An input as text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from replytree.errors import InputError
from replytree.pipeline.readers.inputs import Input

_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")


@contextmanager
def opened_as_text(source: Input, encoding: str | None) -> Iterator[IO[str]]:
    """Bytes that the encoding lacks become surrogates, so that one of them does not end the file."""
    declared = _XML_DECLARATION.match(source.head)
    encoding = source.encoding(encoding or (declared and declared[1].decode()))
    with source.open() as content:
        try:
            text = io.TextIOWrapper(content, encoding, "surrogateescape")
        except LookupError:
            raise InputError(f"{source} names an unknown encoding, {encoding}; give --encoding") from None
        yield text

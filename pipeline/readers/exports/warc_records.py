"""Unpack the responses in a WARC file."""

import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO, Any, cast

import brotli  # type: ignore[import-untyped]
from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed

from replytree.errors import InputError
from replytree.parsers.dates import parse_time
from replytree.parsers.page import LARGEST_PAGE
from replytree.pipeline.readers.exports.archives import Recorded
from replytree.pipeline.readers.inputs import Input

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD_FRAME = b"\x28\xb5\x2f\xfd"
_LARGEST_DICTIONARY = 2**25


def responses_in(source: Input) -> Iterator[Recorded]:
    """Yield each response. Its body can be read only until the next is taken."""
    try:
        with _opened(source) as content:
            for record in ArchiveIterator(content):
                if record.rec_type in ("response", "resource"):
                    yield _recorded(record)
    except (ArchiveLoadFailed, EOFError, zstd.ZstdError):
        raise InputError(f"{source} is damaged, and was read only up to the damage") from None


@contextmanager
def _opened(source: Input) -> Iterator[IO[bytes]]:
    with source.open() as content:
        # The format's only other start is a frame with a dictionary.
        if source.head_text(None).startswith("WARC/"):
            yield content
            return
        size = int.from_bytes(content.read(8)[4:], "little")
        words = content.read(min(size, _LARGEST_DICTIONARY))
        if words.startswith(_ZSTD_FRAME):
            words = zstd.ZstdDecompressor().decompress(words, _LARGEST_DICTIONARY)
        try:
            dictionary = zstd.ZstdDict(words)
        except ValueError:
            raise InputError(f"{source} starts with a dictionary that is damaged") from None
        with zstd.open(content, zstd_dict=dictionary) as unpacked:
            yield cast(IO[bytes], unpacked)


def _recorded(record: Any) -> Recorded:
    headers = record.http_headers or record.rec_headers

    def read_body() -> bytes:
        is_chunked = "chunked" in (headers["Transfer-Encoding"] or "").lower()
        stream = ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream
        try:
            body: bytes = stream.read(LARGEST_PAGE + 1)
            record.raw_stream.read(LARGEST_PAGE)
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError):
            raise InputError("the archive is cut short or damaged within this response") from None
        if len(body) <= LARGEST_PAGE and (record.raw_stream.limit or record.rec_headers["WARC-Truncated"]):
            raise InputError("the response is cut short")
        for encoding in reversed((headers["Content-Encoding"] or "").lower().split(",")):
            body = _decoded(body, encoding.strip())
        return body

    return Recorded(
        url=(record.rec_headers["WARC-Target-URI"] or "").strip("<>"),
        is_success=not record.http_headers or headers.get_statuscode() == "200",
        headers=headers.headers,
        read_body=read_body,
        fetched_at=parse_time(record.rec_headers["WARC-Date"]),
        page_url=record.rec_headers["Replytree-Page"],
    )


def _decoded(body: bytes, encoding: str) -> bytes:
    """Undo one content encoding, up to just past the limit of a page's size."""
    limit = LARGEST_PAGE + 1
    if not body or encoding in ("", "identity"):
        return body
    try:
        if encoding == "zstd":
            with zstd.open(BytesIO(body)) as unpacked:
                return bytes(unpacked.read(limit))
        if encoding == "br":
            decoder = brotli.Decompressor()
            decoded, is_whole = decoder.process(body, output_buffer_limit=limit), decoder.is_finished()
        else:
            # "deflate" comes with or without zlib's header.
            has_header = body[:2] == b"\x1f\x8b" or (body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0)
            inflater = zlib.decompressobj(47 if has_header else -15)
            decoded, is_whole = inflater.decompress(body, limit), inflater.eof
        if is_whole or len(decoded) >= limit:
            return bytes(decoded)
    except (EOFError, brotli.error, zlib.error, zstd.ZstdError):
        pass
    # Some crawlers store the body decoded, and keep the header.
    if body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in b"<{[#Uu" and b"\0" not in body[:1000]:
        return body
    raise InputError(f"the response cannot be decoded as {encoding!r:.40}")

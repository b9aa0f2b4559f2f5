"""Open a file or folder for reading, and decompress it if need be."""

import bz2
import codecs
import gzip
import lzma
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from replytree.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD_BYTES = 2**16
# Pushshift's dumps need a 2 GB window, which is above zstd's default limit.
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": lambda file: zstd.open(file, options=_LONG_WINDOW),
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_COMPRESSED_ENDINGS = (".gz", ".zst", ".xz", ".bz2")


@dataclass(frozen=True, eq=False)
class Input:
    path: Path
    # What messages call a file that was unpacked from an archive.
    label: str | None = None

    def __str__(self) -> str:
        return self.label or str(self.path)

    @property
    def endings(self) -> set[str]:
        return {ending.lower() for ending in self.path.suffixes}

    @property
    def name(self) -> str:
        """Return the name without its endings: `blog` for `blog.xml.gz`."""
        path = self.path.absolute()
        if path.is_dir():
            return path.resolve().name
        return Path(path.stem).stem if path.suffix.lower() in _COMPRESSED_ENDINGS else path.stem

    @property
    def head(self) -> bytes:
        """Return the first bytes of the content, from which formats are recognised. A folder has none."""
        return b"" if self.path.is_dir() else _head(self)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the content, which is decompressed as it is read."""
        with self.path.open("rb") as file:
            start = file.peek()
            decompress = next((use for magic, use in _DECOMPRESSORS.items() if start.startswith(magic)), None)
            if decompress is None:
                yield file
                return
            try:
                with decompress(file) as content:
                    yield content
            except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
                raise InputError(f"{self} cannot be decompressed; is it cut short? ({error})") from error

    def head_text(self, encoding: str | None) -> str:
        return _decode(self.head, self.encoding(encoding))

    def encoding(self, given: str | None) -> str:
        """Return the encoding that a byte-order mark names, else the one given, else UTF-8."""
        if self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        return given if given and not self.head.startswith(codecs.BOM_UTF8) else "utf-8-sig"

    @contextmanager
    def open_as_utf8(self, encoding: str | None) -> Iterator[IO[bytes]]:
        """Open a text file as UTF-8 bytes without a byte-order mark."""
        encoding = self.encoding(encoding)
        try:
            with self.open() as content:
                if encoding == "utf-8-sig":
                    content.read(len(codecs.BOM_UTF8) if self.head.startswith(codecs.BOM_UTF8) else 0)
                    yield content
                    return
                with tempfile.TemporaryFile() as copy:
                    blocks = codecs.iterdecode(iter(lambda: content.read(HEAD_BYTES), b""), encoding)
                    copy.writelines(block.encode() for block in blocks)
                    copy.seek(0)
                    yield copy
        except UnicodeError as error:
            name = encoding.removesuffix("-sig").upper()
            raise InputError(
                f"{self} is not {name} text; name its encoding, as in --encoding cp1252"
            ) from error


def fits(content: IO[bytes], size: int) -> bool:
    """Say whether at most this many bytes are left, without holding them in memory."""
    start = content.tell()
    content.seek(start + size)
    is_within = not content.read(1)
    content.seek(start)
    return is_within


# Not kept with each Input, as a folder may have a hundred thousand.
@lru_cache(4)
def _head(file: Input) -> bytes:
    with file.open() as content:
        return content.read(HEAD_BYTES)


@lru_cache(1)
def _decode(head: bytes, encoding: str) -> str:
    return head.decode(encoding, "replace")

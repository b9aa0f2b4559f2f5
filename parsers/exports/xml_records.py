"""Stream the records of an XML export, parsing each by itself.

Real exports are often malformed. A parser that recovers goes on to drop every later `&amp;` and `&lt;`
without a word, whereas here a damaged record costs only itself. No parser ever sees a document type,
so no entity is expanded and nothing is fetched.
"""

import re
from collections.abc import Callable, Collection, Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from replytree.errors import InputError

LARGEST_RECORD = 2**28
_CHUNK = 2**20
# Tags mean nothing between these marks.
_INERT = {"<!--": "-->", "<![CDATA[": "]]>"}
_INERT_START = re.compile("|".join(map(re.escape, _INERT)))
_FORBIDDEN = bytes(code for code in range(32) if code not in b"\t\n\r")
_STRAY_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?\]\]>|&(?:amp|lt|gt|quot|apos|#(?:9|1[03]|3[2-9]|[4-9]\d|[1-9]\d\d+|x[\da-fA-F]{2,}));)|&",
    re.DOTALL,
)


def records(
    content: IO[str], names: Collection[str], last_tag: str, report: Callable[[str], None]
) -> Iterator[Element]:
    """Yield the outermost elements with these names. Prefixes stay as written, as in `wp:post_id`.

    `content` is decoded with `surrogateescape`. Damage goes to `report`, as does a lack of `last_tag`.
    """
    for line, source in _sources(content, names, last_tag, report):
        try:
            data = source.encode()
        except UnicodeEncodeError:
            report(f"line {line:,}: some letters are not valid in the file's encoding; see --encoding")
            data = source.encode(errors="surrogateescape").decode(errors="replace").encode()
        try:
            yield _parsed(data)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            report(f"line {line + error.lineno - 1:,}: a record is not valid XML ({cause})")


def whole_record(source: str, name: str) -> Element:
    """Parse a small document and return its root."""
    try:
        return _parsed(source[source.find(f"<{name}>") :].encode(errors="replace"))
    except expat.ExpatError as error:
        raise InputError(f"it is not valid XML ({error})") from None


def fields_of(element: Element) -> dict[str, str]:
    """Return the text of each child, by its name."""
    return {child.tag: (child.text or "").strip() for child in element}


def _sources(
    content: IO[str], names: Collection[str], last_tag: str, report: Callable[[str], None]
) -> Iterator[tuple[int, str]]:
    """Yield each record's text, with the number of its first line."""
    opening = re.compile(rf"<(?:({'|'.join(names)})(?:\s[^<>]*+|/)?>|!--|!\[CDATA\[)")
    buffer, start, line = "", 0, 1
    while True:
        found = opening.search(buffer, start)
        if found and (end := _end_of(found, buffer)):
            line += buffer.count("\n", start, found.start())
            if found[1]:
                yield line, buffer[found.start() : end]
            line, start = line + buffer.count("\n", found.start(), end), end
            continue
        if len(buffer) - start > LARGEST_RECORD:
            raise InputError(f"line {line:,}: a record is longer than {LARGEST_RECORD:,} characters")
        # Reads grow with the record, so that a long one is searched only a few times.
        pending = len(buffer) - start
        more = content.read(min(max(_CHUNK, pending), LARGEST_RECORD + 1 - pending))
        if not more:
            if found or f"</{last_tag}>" not in buffer[start:]:
                report(f"line {line:,}: the file is cut short, and what came after this line is missing")
            return
        buffer, start = buffer[start:] + more, 0


def _end_of(opening: re.Match[str], buffer: str) -> int | None:
    """Return the index just past a record, comment or CDATA section, or None if the buffer ends first."""
    start = opening.end()
    if opening[0].endswith("/>"):
        return start
    closing = _INERT.get(opening[0]) or f"</{opening[1]}>"
    while (end := buffer.find(closing, start)) >= 0:
        inert = _open_section(buffer, start, end) if opening[1] else None
        if inert is None:
            return end + len(closing)
        if (start := buffer.find(_INERT[inert], end)) < 0:
            # A comment that never closes is damage to this record alone.
            return end + len(closing) if inert == "<!--" and buffer.find(closing, end + 1) >= 0 else None
        start += len(_INERT[inert])
    return None


def _open_section(buffer: str, start: int, end: int) -> str | None:
    """Return the mark of the comment or CDATA section that is still open at `end`, if there is one."""
    if buffer.find("<!--", start, end) < 0:
        return (
            "<![CDATA[" if buffer.rfind("<![CDATA[", start, end) > buffer.rfind("]]>", start, end) else None
        )
    while found := _INERT_START.search(buffer, start, end):
        if (start := buffer.find(_INERT[found[0]], found.end(), end)) < 0:
            return found[0]
    return None


def _parsed(data: bytes) -> Element:
    data = data.translate(None, _FORBIDDEN)
    try:
        return _strictly_parsed(data)
    except expat.ExpatError:
        return _strictly_parsed(
            _STRAY_AMPERSAND.sub(lambda found: found[1] or "&amp;", data.decode()).encode()
        )


def _strictly_parsed(data: bytes) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(data, True)
    return builder.close()

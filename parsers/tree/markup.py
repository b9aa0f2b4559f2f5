"""Parse HTML into an lxml tree, with nothing lost on the way."""

import re
import threading
from contextlib import suppress
from typing import TypeAlias, cast

import stringzilla
from lxml import etree
from w3lib.encoding import html_body_declared_encoding, html_to_unicode, resolve_encoding

from replytree.errors import InputError, UsageError

Element: TypeAlias = etree._Element
DEEPEST_NESTING = 2048
_HEADROOM = 200
_PIECE = 4096
_STYLING = ((b"<style", b"</style"), (b"<svg", b"</svg"))
_START_TAG = re.compile(rb"""<(?:style|svg)(?:\s+[\w:-]+(?:="[^"<]*"|='[^'<]*')?)*\s*>""")
# These show that a start tag was only mentioned, as in a comment or a script.
_NOT_IN_STYLING = (b"-->", b"</script", b"</div", b"</p>")
_PLAIN_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PAGE_END = re.compile(rb"</(?:html|body)\s*>", re.IGNORECASE)


class _Parsers(threading.local):
    """Holds a parser for each thread, as a parser keeps the errors of its last run."""

    def __init__(self) -> None:
        self.html = etree.HTMLParser(
            encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False
        )


_parsers = _Parsers()


def page_text(html: str | bytes, encoding: str | None) -> str:
    if isinstance(html, str):
        return html
    if encoding and not resolve_encoding(encoding):
        raise UsageError(f"unknown encoding {encoding!r}; use a name such as windows-1251")
    if not encoding:
        # A page that was saved as UTF-8 still declares the encoding in which it was served.
        with suppress(UnicodeDecodeError):
            return html.decode("utf-8-sig")
        # Imported late, as few pages need it. Left to decode, it drops a declared encoding at one bad byte.
        from bs4.dammit import UnicodeDammit

        encoding = html_body_declared_encoding(html) or UnicodeDammit(html, is_html=True).original_encoding
    return html_to_unicode(f"charset={encoding}", html)[1]


def utf8_of(html: str) -> bytes:
    """Encode a page in pieces, most of which are ASCII and so are only copied."""
    if html.isascii():
        return html.encode()
    pieces = (html[start : start + _PIECE] for start in range(0, len(html), _PIECE))
    return b"".join([piece.encode("utf-8", "replace") for piece in pieces])


def without_styling(source: bytes) -> bytes:
    """Empty a page's style sheets and drawings, whose strokes can be a third of its elements."""
    for opener, closer in _STYLING:
        view, kept, start, end = memoryview(source), [], 0, 0
        while (found := stringzilla.find(source, opener, end)) >= 0:
            tag = _START_TAG.match(source, found)
            if (end := stringzilla.find(source, closer, found)) < 0:
                break
            if tag and all(stringzilla.find(source, mark, tag.end(), end) < 0 for mark in _NOT_IN_STYLING):
                kept.append(view[start : tag.end()])
                start = end
        source = b"".join([*kept, view[start:]]) if kept else source
    return source


def build_tree(html: str) -> Element:
    """Return the `html` element of a page or fragment."""
    return _tree_of(html.encode("utf-8", "replace"))


def _tree_of(data: bytes) -> Element:
    root: Element | None = etree.fromstring(data, _parsers.html) if data else None
    if root is None:
        return etree.Element("html")
    if root.getnext() is not None:
        # What follows a stray end tag becomes a second document, where browsers carry on with the first.
        root = etree.fromstring(_PAGE_END.sub(b"", data), _parsers.html)
    error = _parsers.html.error_log.last_error
    if error is not None and error.type_name == "ERR_RESOURCE_LIMIT":
        raise InputError(f"the HTML nests more than {DEEPEST_NESTING:,} elements deep")
    return root


def build_page_tree(html: str | bytes) -> tuple[Element, bool]:
    """Build a tree from text or UTF-8, also where every post leaves a tag open and so nests the next.

    The flag says that the nesting had to be cut.
    """
    data = html.encode("utf-8", "replace") if isinstance(html, str) else html
    try:
        return _tree_of(data), False
    except InputError:
        data = _PAGE_END.sub(b"", data)
        builder = cast("etree.ParserTarget[Element]", _ShallowBuilder())
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=builder)
        return etree.fromstring(data, parser), True


class _ShallowBuilder:
    """Builds a tree from parser events, which have no depth limit, closing elements early to stay shallow."""

    def __init__(self) -> None:
        self.builder = etree.TreeBuilder(parser=_parsers.html)
        # The tag and class of each open element.
        self.opened: list[tuple[str, str | None]] = []
        self.post_kind: tuple[str, str | None] | None = None
        self.closed_early = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        kind = (tag if _PLAIN_NAME.fullmatch(tag) else "span", attributes.get("class"))
        depth = len(self.opened)
        if depth == _HEADROOM and self.post_kind is None:
            # The outermost element that keeps recurring starts a post, so a cut there splits none.
            self.post_kind = next((outer for outer in self.opened if self.opened.count(outer) > 10), kind)
        if depth > DEEPEST_NESTING or (depth > DEEPEST_NESTING - _HEADROOM and kind == self.post_kind):
            self.closed_early += depth - _HEADROOM
            self._close_down_to(_HEADROOM)
        self.opened.append(kind)
        plain = {name: _printable(value) for name, value in attributes.items() if _PLAIN_NAME.fullmatch(name)}
        self.builder.start(kind[0], plain)

    def end(self, _tag: str) -> None:
        if self.closed_early and len(self.opened) == _HEADROOM:
            self.closed_early -= 1
        else:
            self._close_down_to(max(len(self.opened) - 1, 1))

    def data(self, text: str) -> None:
        self.builder.data(_printable(text))

    def close(self) -> Element:
        self._close_down_to(0)
        return self.builder.close()

    def _close_down_to(self, depth: int) -> None:
        while len(self.opened) > depth:
            self.builder.end(self.opened.pop()[0])


def _printable(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)

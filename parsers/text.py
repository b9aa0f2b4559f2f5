"""Convert HTML to plain text, with blank lines between paragraphs and `> ` before quoted lines."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

from replytree.parsers.tree.markup import Element, build_tree
from replytree.parsers.tree.quotes import is_before_quote, quote_headed_by, role_of, wraps_blockquote
from replytree.parsers.words import attribution
from replytree.parsers.words.attribution import QuoteSource
from replytree.parsers.words.patterns import word_set
from replytree.quotes import split_quotes
from replytree.records import Quote

# Stand-ins for the white space that is meant, while the rest is collapsed.
_PARAGRAPH, _LINE, _SPACE = "\x01", "\x02", "\x03"
_KEEP_SPACING = str.maketrans({"\n": _LINE, " ": _SPACE, "\t": _SPACE * 4})
# All that `str.split` takes for white space, but for the space itself.
_ASCII_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f"
_OTHER_SPACES = _ASCII_SPACES + "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
_OTHER_SPACES += "".join(map(chr, range(0x2000, 0x200B)))
_LONG_TEXT = 150
_BLANK_LINES = re.compile(r"\n{3,}")
_BLOCKS = word_set(
    "p div section article aside header footer main h1 h2 h3 h4 h5 h6 ul ol dl table hr figure figcaption"
    " blockquote pre address center details summary fieldset form"
)
_CLOSERS: dict[object, str] = dict.fromkeys(_BLOCKS, _PARAGRAPH)
_OPENERS = _CLOSERS | dict.fromkeys(("br", "li", "tr", "dt", "dd"), _LINE) | {"td": " ", "th": " "}
UNSEEN_TAGS = word_set(
    "script style noscript template svg iframe object button select textarea head title video audio"
)
_PLAIN_TAGS = word_set("p br span li ul ol b i em strong u code body a h2 h3 h4 sup sub font")
_TYPED_NEWLINE = re.compile(r"<br ?/?>\r?\n|(<[^<>]*>)|\n")
_REST_OF_TEXT = re.compile(r"more|rest|remain|continu")
_HIDDEN = re.compile(r"display: ?none")
# Deeper quotes join the one around them, as each level lengthens every line.
_DEEPEST_QUOTE = 30
_NO_SOURCE = QuoteSource()


class Text(NamedTuple):
    text: str
    quotes: list[Quote]


def html_to_text(fragment: str, *, topic: str | None = None, keep_newlines: bool = False) -> Text:
    """Return the text of a piece of HTML, and its outermost quotes.

    With the id of a Discourse `topic`, quotes from that topic get their post's number as `post_id`.
    `keep_newlines` is for HTML as it was typed, before a blog engine added paragraphs and breaks.
    """
    if keep_newlines:
        fragment = _TYPED_NEWLINE.sub(lambda found: found[1] or "<br>", fragment)
    return element_to_text(build_tree("<body>" + fragment), topic=topic)


def html_to_line(fragment: str) -> str:
    """Return a title or name, without its tags and entities."""
    if "<" in fragment or "&" in fragment:
        return line_of(build_tree("<body>" + fragment))
    return " ".join(fragment.split())


def line_of(element: Element) -> str:
    """Return all of an element's text on one line."""
    return _collapsed(text_in(element) if len(element) else element.text or "")


def text_in(element: Element) -> str:
    """Return all of an element's text as it is written."""
    return etree.tostring(element, method="text", encoding=str, with_tail=False)


def element_to_text(element: Element, skipped: Container[Element] = (), *, topic: str | None = None) -> Text:
    """Convert what is inside an element like `html_to_text`, less the `skipped` elements."""
    return _Writer(skipped, topic).write(element)


def is_hidden(element: Element) -> bool:
    style = element.get(b"style")
    return style is not None and _HIDDEN.search(style) is not None


@dataclass(slots=True)
class _TextBlock:
    """Collects the whole text, or a quote in it."""

    element: Element
    source: QuoteSource
    pieces: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)

    def add_words(self, words: str) -> None:
        if words:
            self.blocks.append(words)
            if ">" in words:
                self.quotes += split_quotes(words)[1]

    def take_words(self) -> str:
        flat = _collapsed("".join(self.pieces))
        self.pieces.clear()
        if not flat:
            return ""
        paragraphs = [kept for part in flat.split(_PARAGRAPH) if (kept := part.strip(" " + _LINE))]
        words = "\n\n".join(paragraphs)
        if _LINE in words:
            words = words.replace(" " + _LINE, _LINE).replace(_LINE + " ", _LINE).replace(_LINE, "\n")
            words = _BLANK_LINES.sub("\n\n", words) if "\n\n\n" in words else words
        return words.replace(_SPACE, " ")


class _Writer:
    def __init__(self, skipped: Container[Element], topic: str | None) -> None:
        self.skipped = skipped
        self.topic = topic
        self.passages: list[_TextBlock] = []
        # What a header or wrapper has said about the quote that comes next.
        self.announced = _NO_SOURCE
        self.unmarked_quote: Element | None = None

    def write(self, top: Element) -> Text:
        whole = _TextBlock(top, _NO_SOURCE)
        self.passages.append(whole)
        if top.tag == "pre":
            whole.pieces.append(_preformatted(top))
        else:
            self._walk(top)
        whole.add_words(whole.take_words())
        return Text("\n\n".join(whole.blocks), whole.quotes)

    def _walk(self, top: Element) -> None:
        """Visit each element without recursion, as pages nest deeper than Python's stack."""
        passages, skipped = self.passages, self.skipped
        add = passages[-1].pieces.append
        add(top.text or "")
        path = [(top, iter(top[:]))]
        while True:
            for element in path[-1][1]:
                tag = element.tag
                if tag == "br" and not element.keys() and element not in skipped:
                    add(_LINE + (element.tail or ""))
                    continue
                if element not in skipped and (
                    (tag in _PLAIN_TAGS and not element.keys()) or self._enter(element, str(tag))
                ):
                    add = passages[-1].pieces.append
                    add(_OPENERS.get(tag, "") + (element.text or ""))
                    if len(element) or element is passages[-1].element:
                        path.append((element, iter(element[:])))
                        break
                add(_CLOSERS.get(tag, "") + (element.tail or ""))
            else:
                element = path.pop()[0]
                if not path:
                    return
                if element is passages[-1].element:
                    self._close_quote()
                    add = passages[-1].pieces.append
                add(_CLOSERS.get(element.tag, "") + (element.tail or ""))

    def _enter(self, element: Element, tag: str) -> bool:
        """Deal with anything special about an element, and say whether to write what is in it."""
        if tag in _PLAIN_TAGS and element.get(b"class") is None and element.get(b"style") is None:
            return True
        if tag in UNSEEN_TAGS or (is_hidden(element) and not _is_folded(element)):
            return False
        if tag in ("pre", "img"):
            self.passages[-1].pieces.append(_preformatted(element) if tag == "pre" else _emoji(element))
            return False
        role = role_of(element)
        if role is None and tag in ("div", "legend") and (quote := quote_headed_by(element)) is not None:
            # At the start of a quote whose author is not known yet, the header is that quote's.
            is_own_header = self._is_at_start_of_quote() and not self.passages[-1].source.author
            role, self.unmarked_quote = "header", None if is_own_header else quote
        elif element is self.unmarked_quote:
            role = "quote"
        if role == "header":
            self._read_header(element)
        elif role == "quote":
            self._open_quote(element)
        return role in (None, "quote")

    def _is_at_start_of_quote(self) -> bool:
        passage = self.passages[-1]
        return len(self.passages) > 1 and not passage.blocks and not _has_words(passage.pieces)

    def _read_header(self, header: Element) -> None:
        source, passage = attribution.source_in_header(header), self.passages[-1]
        is_beside_quote = self.unmarked_quote is not None and self.unmarked_quote is header.getnext()
        if self._is_at_start_of_quote() and not (is_beside_quote or is_before_quote(header)):
            passage.source = passage.source.completed_by(source)
        else:
            self.announced = self.announced.completed_by(source)

    def _open_quote(self, element: Element) -> None:
        source, around = self.announced, self.passages[-1]
        if element.keys():
            source = attribution.source_in_attributes(element, self.topic).completed_by(source)
        if wraps_blockquote(element):
            self.announced = source
        elif _is_inner_part(element, around.element) and self._is_at_start_of_quote():
            around.source, self.announced = around.source.completed_by(source), QuoteSource()
        elif len(self.passages) <= _DEEPEST_QUOTE:
            words = around.take_words()
            before, _, line = words.rpartition("\n")
            # Before a bare blockquote, "Ada wrote:" is the writer's own sentence, unless it is a mention.
            is_markup = element.tag != "blockquote" or line.startswith("@")
            if line and is_markup and (author := attribution.author_in_line(line)) is not None:
                previous = element.getprevious()
                linked = None if previous is None else attribution.linked_post(previous)
                words, source = before.rstrip(), source.completed_by(QuoteSource(author or None, linked))
            around.add_words(words)
            self.passages.append(_TextBlock(element, source))
            self.announced = QuoteSource()

    def _close_quote(self) -> None:
        quote = self.passages.pop()
        quote.add_words(quote.take_words())
        words, source = "\n\n".join(quote.blocks), quote.source
        if not source.author:
            author, words = attribution.split_header(words)
            source = QuoteSource(
                author, source.post_id or (author and attribution.linked_post(quote.element))
            )
        if not words and not source.author:
            return
        headed = f"{source.author} wrote:\n{words}".rstrip() if source.author else words
        outer = self.passages[-1]
        outer.blocks.append("\n".join(f"> {line}" if line else ">" for line in headed.split("\n")))
        outer.quotes.append(Quote(split_quotes(words)[0], *source))


def _collapsed(text: str) -> str:
    """Return the words with one space between them, without making a string of each word of a long text."""
    if len(text) < _LONG_TEXT:
        return " ".join(text.split())
    for space in _ASCII_SPACES if text.isascii() else _OTHER_SPACES:
        if space in text:
            text = text.replace(space, " ")
    return " ".join(filter(None, map(str.strip, text.split("  "))))


def _is_folded(hidden: Element) -> bool:
    """Return whether it is the writer's text, which a click would show.

    A spoiler, or the end of a long comment.
    """
    names = f"{hidden.get('class')} {hidden.get('id')}".lower()
    return "spoil" in names or (hidden.tag == "span" and _REST_OF_TEXT.search(names) is not None)


def _is_inner_part(element: Element, quote: Element) -> bool:
    """Return whether an element that is named a quote only continues the quote around it.

    A quote within a quote has the same markup; another name for a quote is a part of the outer one.
    """
    is_alike = element.tag == quote.tag and element.get("class") == quote.get("class")
    return element.tag != "blockquote" and not is_alike


def _has_words(pieces: list[str]) -> bool:
    return any(piece.strip(f" \t\r\n\xa0{_PARAGRAPH}{_LINE}") for piece in pieces)


def _preformatted(element: Element) -> str:
    parts = []
    for event, inner in etree.iterwalk(element, events=("start", "end")):
        if event == "start" and inner.tag not in UNSEEN_TAGS:
            parts.append(("\n" if inner.tag in ("br", "li") else "") + (inner.text or ""))
        elif event == "end" and inner is not element:
            parts.append(inner.tail or "")
    # The space keeps a prompt in a listing from reading as a quote.
    code = ("\n" + "".join(parts).rstrip()).replace("\n>", "\n >")
    return _PARAGRAPH + code.translate(_KEEP_SPACING)


def _emoji(image: Element) -> str:
    alternative = image.get("alt", "")
    return alternative if len(alternative) <= 8 and not any(map(str.isalnum, alternative)) else ""

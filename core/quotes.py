"""Find quotes in plain text: lines that start with `>`, perhaps headed `> NAME wrote:`."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import stringzilla

from replytree.records import Post, Quote

# Starting with the mark itself, and not with ^, lets a search skip to it.
QUOTE_BLOCK = re.compile(r">(?<![^\n]>).*(?:\n>.*)*")
_QUOTE_BLOCK_BYTES = re.compile(QUOTE_BLOCK.pattern.encode())
# UTF-8 never has this byte, so it can end a post.
_POST_END = b"\xff"
_MARK = re.compile(r"\n> ?")
_HEADER = re.compile(r"\n(?!>)(?=.*+(?<= wrote:))(.{1,80}) wrote:$", re.MULTILINE)
_ELISION = re.compile(r"\[?(?:\.{3}|…)\]?")
# The two ranges hold punctuation and symbols, such as curly quotes and dashes.
_SYMBOLS = re.compile(r"[\x80-\xaf\u2000-\u2bff]")
_OTHER_NOT_LETTERS = re.compile(r"[^\0-\x7f\w]")
# Without these bytes, the UTF-8 of any other character still shows that it was not ASCII.
_NOT_LETTER_BYTES = re.sub(rb"\w", b"", bytes(range(0xB0))) + b"\xc2\xe2"
_NOT_LETTER_ASCII = bytes(byte for byte in _NOT_LETTER_BYTES if byte < 0x80)
_ASCII_LOWER = bytes(range(256)).lower()
# Fewer letters than this match by chance.
_SHORTEST_MATCH = 12
# How far back a quote's source is sought, so that huge threads stay linear.
POSTS_SEARCHED = 500


def split_quotes(text: str) -> tuple[str, list[Quote]]:
    """Return the writer's own words, and the outermost quotes without those nested in them."""
    if ">" not in text:
        return text, []
    return QUOTE_BLOCK.sub("", text).strip(), find_quotes(text)


def find_quotes(text: str) -> list[Quote]:
    """Return the outermost quotes of a text."""
    quotes = []
    for block in QUOTE_BLOCK.findall(text):
        if "\n" not in block and " wrote:" not in block and ">" not in block[1:3]:
            # Most quotes are one plain line.
            quotes += [Quote(words)] if (words := block[1:].strip()) else []
            continue
        lines = _MARK.sub("\n", f"\n{block}")
        unattributed, *rest = (
            (QUOTE_BLOCK.sub("", part) if "\n>" in part else part).strip() for part in _HEADER.split(lines)
        )
        if unattributed:
            quotes.append(Quote(unattributed))
        quotes += map(Quote, rest[1::2], rest[::2])
    return quotes


def link_quotes(posts: Sequence[Post]) -> None:
    """Name the source of each quote whose words stand in exactly one earlier post."""
    unlinked = [
        (quote, index) for index, post in enumerate(posts) for quote in post.quotes if quote.post_id is None
    ]
    if unlinked:
        rows = ((post.post_id, post.author, post.text.encode(errors="ignore")) for post in posts)
        sources = QuoteSources(*zip(*rows, strict=True))
        for quote, index in unlinked:
            quote.post_id = sources.find(quote, index)


class QuoteSources:
    """Search a thread's posts for the source of a quote, ignoring case and punctuation."""

    def __init__(
        self, post_ids: Sequence[str], authors: Sequence[str | None], texts: Sequence[bytes]
    ) -> None:
        """Reduce `texts`, which are in UTF-8, to their letters. One pass over them all is quickest."""
        self._post_ids, self._authors = post_ids, authors
        own = _QUOTE_BLOCK_BYTES.sub(b"", (b"\n" + _POST_END + b"\n").join([*texts, b""]))
        letters = own.translate(_ASCII_LOWER, _NOT_LETTER_BYTES).split(_POST_END)[:-1]
        own_words = [
            words if words.isascii() else _unicode_letters(QUOTE_BLOCK.sub("", text.decode()))
            for words, text in zip(letters, texts, strict=True)
        ]
        self._joined = _POST_END.join(own_words)
        self._offsets = [0, *accumulate(len(words) + 1 for words in own_words)]

    def find(self, quote: Quote, index: int) -> str | None:
        """Return the id of the one post before post `index` that has the quote's words."""
        is_elided = "..." in quote.text or "…" in quote.text
        wanted = (
            max(map(_letters, _ELISION.split(quote.text)), key=len) if is_elided else _letters(quote.text)
        )
        if len(wanted.decode()) < _SHORTEST_MATCH:
            return None
        sources, start = [], self._offsets[max(index - POSTS_SEARCHED, 0)]
        # Searching is most of an import's work on quotes, and this is eight times as quick as bytes.find.
        while (found := stringzilla.find(self._joined, wanted, start, self._offsets[index])) >= 0:
            sources.append(bisect_right(self._offsets, found) - 1)
            start = self._offsets[sources[-1] + 1]
        if quote.author:
            sources = [source for source in sources if self._authors[source] == quote.author] or sources
        return self._post_ids[sources[0]] if len(sources) == 1 else None


def _letters(text: str) -> bytes:
    """Return the letters and digits in lower case. Bytes are quicker, so ASCII is treated as bytes."""
    letters = text.encode(errors="ignore").translate(_ASCII_LOWER, _NOT_LETTER_BYTES)
    return letters if letters.isascii() else _unicode_letters(text)


def _unicode_letters(text: str) -> bytes:
    letters = _OTHER_NOT_LETTERS.sub("", _SYMBOLS.sub("", text.lower()))
    return letters.encode().translate(None, _NOT_LETTER_ASCII)

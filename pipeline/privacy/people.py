"""Index the spellings of the names of a thread's participants."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import stringzilla

from replytree.pipeline.privacy.normalize import UNSPACED, words_of
from replytree.pipeline.privacy.vocabulary import is_stop_word

Words = tuple[str, ...]

_JOINTS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
_ASIDE = re.compile(r" *[(\[,|] *| - | a\.?k\.?a\.? ")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"})
_CYRILLIC_STEM = re.compile(r"([а-я]{3,}?)[аяиь]?")
_CASE_ENDINGS = ("а", "я", "у", "ю", "е", "и", "ы", "ом", "ем", "ои", "еи", "ым")
_MOST_WORDS_WITH_PARTS = 4
_SHORTEST_PART = 3
# Searching a text for one word takes as long as splitting this many letters into words.
_LETTERS_PER_SEARCH = 20


class Alias(NamedTuple):
    """Holds one spelling: the whole name of its `owners`, and a part of the name of its `sharers`."""

    words: Words
    owners: list[str]
    sharers: list[str]


class Mention(NamedTuple):
    start: int
    stop: int
    alias: Alias


class People:
    def __init__(self, authors: Sequence[str | None]) -> None:
        self._authors = authors
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, author in enumerate(authors):
            if author:
                self._positions[author].append(position)
        self._aliases: dict[Words, Alias] = {}
        # Each alias is filed under its longest word, which is the least likely to be there by chance.
        self._by_word: dict[str, list[Alias]] = defaultdict(list)
        self._unspaced: dict[str, list[Alias]] = defaultdict(list)
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for author in self._positions:
            self.add(author)
            self._by_start[_joined(author)[:_SHORTEST_PART]].append(author)

    @cached_property
    def author_words(self) -> set[str]:
        return {spelling for word in self._by_word for spelling in (word, word.title())}

    def add(self, name: str, *, has_parts: bool = True) -> None:
        whole, parts = _spellings(name)
        for words in whole:
            self._alias(words).owners.append(name)
        for words in parts if has_parts else ():
            self._alias(words).sharers.append(name)

    def mentions(self, text: str, folded: str) -> Iterator[Mention]:
        """Yield every place where an alias stands, whether or not it means the person."""
        padded = f" {folded} "
        if len(self._by_word) * _LETTERS_PER_SEARCH < len(folded):
            searched = stringzilla.Str(padded)
            present = {word for word in self._by_word if f" {word} " in searched}
        else:
            present = self._by_word.keys() & folded.split()
        for word in sorted(present):
            for alias in self._by_word[word]:
                for start, stop in _spans(alias.words, padded):
                    yield Mention(start, stop, alias)
        for character in sorted(self._unspaced.keys() & text) if self._unspaced else ():
            for alias in self._unspaced[character]:
                for match in re.finditer(re.escape(alias.words[0]), text):
                    yield Mention(*match.span(), alias)

    def meant_by(self, alias: Alias, position: int) -> str:
        """Return the bearer of an alias whom the post at `position` most likely means."""
        return self._latest([*alias.owners, *alias.sharers], position, alias.owners)

    def called(self, written: str, position: int) -> str | None:
        """Return the person who goes by this name."""
        if written in self._positions:
            return written
        alias = self._aliases.get((written,) if UNSPACED.search(written) else words_of(written))
        return self.meant_by(alias, position) if alias else None

    def is_called(self, written: str) -> bool:
        """Return whether this is the whole name of somebody."""
        alias = self._aliases.get((written,) if UNSPACED.search(written) else words_of(written))
        return bool(alias and alias.owners)

    def has_written(self, name: str) -> bool:
        return name in self._positions

    def wrote_by(self, name: str, position: int) -> bool:
        """Return whether somebody had written by this position, or is known only from being mentioned."""
        return self._positions.get(name, [0])[0] <= position

    def shortened_to(self, written: str, position: int) -> str | None:
        """Return the author whose name starts like this, as Dan does for Daniel."""
        start = "".join(words_of(written))
        if len(start) < _SHORTEST_PART:
            return None
        names = [
            name for name in self._by_start.get(start[:_SHORTEST_PART], ()) if _joined(name).startswith(start)
        ]
        return self._latest(names, position, ()) if names else None

    def _latest(self, names: list[str], position: int, preferred: Sequence[str]) -> str:
        def likelihood(name: str) -> tuple[bool, bool, int]:
            positions = self._positions.get(name, ())
            earlier = bisect_left(positions, position)
            if not earlier or name == self._authors[position]:
                return False, name in preferred, name == self._authors[position]
            return True, name in preferred, positions[earlier - 1]

        return max(names, key=likelihood) if len(names) > 1 else names[0]

    def _alias(self, words: Words) -> Alias:
        if words not in self._aliases:
            self._aliases[words] = alias = Alias(words, [], [])
            if UNSPACED.search(words[0]):
                self._unspaced[words[0][0]].append(alias)
            else:
                self._by_word[max(words, key=len)].append(alias)
        return self._aliases[words]


@lru_cache(2**15)
def _spellings(name: str) -> tuple[list[Words], list[Words]]:
    """Return the spellings of a whole name, and the parts that can stand for it."""
    if UNSPACED.search(name):
        pieces = [piece for piece in re.split(r"\W+", name) if len(piece) > 1 and piece != name]
        return [(name.strip(),)], [
            (piece,) if UNSPACED.search(piece) else words_of(piece) for piece in pieces
        ]
    words = words_of(name)
    if words and name.isascii() and name.isalpha() and (name.islower() or name.istitle()):
        return [words], []
    split = words_of(_JOINTS.sub(" ", name))
    respelt = {unicodedata.normalize(form, name) for form in ("NFC", "NFD")} | {name.translate(_UMLAUTS)}
    whole = [words, ("".join(words),), split, *map(words_of, sorted(respelt - {name}))] if words else []
    pieces = _ASIDE.split(name)
    parts = [words_of(piece) for piece in (*pieces, name.rstrip("0123456789")) if piece != name]
    for spelling in dict.fromkeys((words, split, words_of(pieces[0]))):
        if 1 < len(spelling) <= _MOST_WORDS_WITH_PARTS:
            parts += [(word,) for word in spelling if word.isalpha()]
            parts += [spelling[:2], (spelling[0], spelling[-1])]
    if not name.isascii():
        parts += [(form,) for word in words[:_MOST_WORDS_WITH_PARTS] for form in _declined(word)]
    parts = [part for part in parts if part not in whole and _is_distinctive(part)]
    return list(dict.fromkeys(whole)), list(dict.fromkeys(parts))


def _is_distinctive(part: Words) -> bool:
    return len("".join(part)) >= _SHORTEST_PART and not all(map(is_stop_word, part))


def _declined(word: str) -> list[str]:
    stem = _CYRILLIC_STEM.fullmatch(word)
    return [stem[1] + ending for ending in _CASE_ENDINGS] if stem else []


@lru_cache(2**14)
def _joined(name: str) -> str:
    return "".join(words_of(name))


def _spans(words: Words, padded: str) -> Iterator[tuple[int, int]]:
    """Yield the spans where these words stand in a row, with a mark or two between them.

    The text has a space added at each end, which the spans do not count.
    """
    first = f" {words[0]} "
    start = padded.find(first)
    while start >= 0:
        stop = start + len(words[0]) + 1
        for word in words[1:]:
            found = padded.find(f" {word} ", stop, stop + len(word) + 4)
            if found < 0:
                break
            stop = found + len(word) + 1
        else:
            yield start, stop - 1
        start = padded.find(first, start + 1)

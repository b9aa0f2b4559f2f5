"""Learn a site's address patterns, and keep count of what the pages of each have yielded.

A pattern is an address with its numbers written `#` and its variable words `*`, as in `/forum/*/topic/#`.
A word is variable where many different ones have stood in the same place.
"""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from replytree.spiders.html.addresses import without_hash

_DIGITS = re.compile(r"\d+")
# A namespace and ids may stand before a word, and ids and an extension after it.
_PART = re.compile(r"((?:\w+:)?(?:(?:[a-z]?#)+[-_.,])*)(.*?)((?:[-_.,][a-z]?#)*(?:\.[a-z]{2,5})?)", re.DOTALL)
_SLUG_OR_HASH = re.compile(r"[-_+ ].*[-_+ ]|#[a-zA-Z]|.{25}")
_SCRIPTS = (".php", ".asp", ".aspx", ".cgi", ".pl", ".jsp")
# A place is variable once it has held more words than this. Early places in a path name kinds of page.
_MOST_WORDS_LAST, _MOST_WORDS_IN_QUERY, _MOST_WORDS_EARLY = 3, 6, 10
_MOST_WORDS_COUNTED = 40


@dataclass
class PatternStats:
    """Counts what one pattern's pages were. Misses are those since the last hit, and may be fractions."""

    # Of the links that lists, pagers and sitemaps gave.
    threads: int = 0
    articles: int = 0
    indexes: int = 0
    misses: float = 0
    duplicates: int = 0
    # Of all other links, such as those in menus and posts.
    stray_hits: int = 0
    stray_threads: int = 0
    stray_misses: float = 0
    # Of the links that were tried as further pages of a thread.
    continuations: int = 0
    continuation_misses: int = 0
    largest_thread_tried: int = 0
    leads_elsewhere: bool = False
    # How many posts have linked their writers' names to such pages.
    people: int = 0
    # How often a page proved to be its thread's first, or -1 once one was not.
    first_pages: int = 0

    @property
    def hits(self) -> int:
        return self.threads + self.articles + self.indexes

    @property
    def has_threads(self) -> bool:
        return bool(self.threads or self.articles or self.stray_threads)

    @property
    def is_person(self) -> bool:
        return self.people >= 3 and not self.hits

    @property
    def is_index(self) -> bool:
        return self.indexes >= 3 and self.indexes > 5 * (self.threads + self.articles)

    @property
    def is_thread(self) -> bool:
        return self.threads >= 3 and self.threads >= 10 * (self.articles + self.indexes)


class AddressPatterns:
    """Learns the patterns of one site. All that it knows is in `saved`, which is JSON."""

    def __init__(self, saved: dict[str, Any]) -> None:
        # For each place: the addresses seen, whether it is variable, and the count of each word's checksum.
        self._places: dict[str, list[Any]] = saved.setdefault("places", {})
        self._saved_stats: dict[str, dict[str, Any]] = saved.setdefault("stats", {})
        self._stats: dict[str, PatternStats] = {}
        self._any_threads = False

    def stats(self, pattern: str) -> PatternStats:
        if (stats := self._stats.get(pattern)) is None:
            stats = self._stats[pattern] = PatternStats(**self._saved_stats.get(pattern, {}))
            self._saved_stats[pattern] = vars(stats)
        return stats

    def has_threads(self, pattern: str) -> bool:
        return pattern in self._saved_stats and self.stats(pattern).has_threads

    def has_yielded(self, pattern: str) -> bool:
        """Tell whether pages of a pattern have been threads, or have led to new ones."""
        return pattern in self._saved_stats and bool(
            self.stats(pattern).hits or self.stats(pattern).stray_hits
        )

    def any_threads(self) -> bool:
        self._any_threads = self._any_threads or any(map(self.has_threads, self._saved_stats))
        return self._any_threads

    def pattern_of(self, key: str, *, is_new: bool = False) -> str:
        """Return the pattern of a page key. Say `is_new` once for each address, to learn from it."""
        pattern = ""
        for before, word, after, most_words in _parts(without_numbers(without_hash(key))):
            if most_words and not self._is_literal(f"{pattern}{before}{after} {most_words}", word, is_new):
                word = "*"
            pattern += before + word + after
        return pattern

    def _is_literal(self, name: str, word: str, is_new: bool) -> bool:
        """A word stays literal in a variable place if a good share of the addresses there have it."""
        if (place := self._places.get(name)) is None:
            if not is_new:
                return True
            place = self._places[name] = [0, False, {}]
        counts, checksum = place[2], f"{zlib.crc32(word.encode(errors='replace')):x}"
        if is_new:
            if len(counts) >= _MOST_WORDS_COUNTED and checksum not in counts:
                del counts[min(counts, key=counts.get)]
            counts[checksum] = counts.get(checksum, 0) + 1
            place[0] += 1
            place[1] = place[1] or len(counts) > int(name.rpartition(" ")[2])
        return not place[1] or counts.get(checksum, 0) >= max(5, place[0] / 10)


@lru_cache(1024)
def without_numbers(text: str) -> str:
    return _DIGITS.sub("#", text)


@lru_cache(4096)
def _parts(key: str) -> list[tuple[str, str, str, int]]:
    """Split an address into words, with the text around each and how many words its place may hold."""
    path, _, query = key.partition("?")
    segments = path.split("/")[1:]
    parts = [_part("/", segment, _MOST_WORDS_EARLY) for segment in segments[:-1]]
    last = segments[-1] if segments else ""
    most_words = _MOST_WORDS_LAST if parts else _MOST_WORDS_EARLY
    parts.append(("/", last, "", 0) if last.endswith(_SCRIPTS) else _part("/", last, most_words))
    for number, parameter in enumerate(query.split("&") if query else ()):
        name, equals, value = parameter.partition("=")
        mark = "&" if number else "?"
        if equals and "/" not in name:
            parts.append(_part(f"{mark}{name}=", value, _MOST_WORDS_IN_QUERY))
        else:
            # Some software keeps a whole path in the query.
            first, *others = parameter.strip("/").split("/")
            parts.append(_part(mark, first, _MOST_WORDS_EARLY))
            parts += [_part("/", segment, _MOST_WORDS_LAST) for segment in others]
    return parts


def _part(mark: str, text: str, most_words: int) -> tuple[str, str, str, int]:
    found = _PART.fullmatch(text[:300])
    before, word, after = found.groups() if found else ("", text, "")
    if _SLUG_OR_HASH.search(word):
        return mark + before, "*", after, 0
    return mark + before, word, after, most_words if word.strip("#") else 0

"""Read the time of a post as its markup gives it."""

import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from replytree.parsers.dates import machine_time, read_rare_language, resolve_zone
from replytree.parsers.dates.written import LONGEST_LINE, NO_YEAR, WrittenDate, find_date
from replytree.parsers.tree.document import Document
from replytree.parsers.tree.markup import Element
from replytree.parsers.words.patterns import any_of, pattern_of

# In the order of trust: counts of seconds have no doubtful zone, and tooltips are written for people.
_TIME_ATTRIBUTES = (
    re.compile(r"data-(?![\w-]*(?:edit|modif|updat|last))[\w-]*(?:unix|epoch|stamp|(?<!date)time)"),
    pattern_of("(?:data-)?datetime, data-date, content"),
    pattern_of("(?:data-(?:original-)?)?title, data-tippy-content"),
)
_DATE_TAGS = ("time", "abbr", "span", "a", "small")
_DIGIT = re.compile(r"\d")
# Any whole date has two numbers, or one of several digits.
_MAY_BE_TIME = re.compile(r"\d(?:\d{3}|\d*\D+\d)")
_ALL_TIMES_ARE = any_of("""
    All times are, Alle Zeit(?:en sind|angaben in), Heures au format, Fuseau horaire, Часовой пояс:?,
    Todos los horarios son
""")
_ZONES = ("GMT", "UTC", "WEZ")
_ZONE_NOTICE = re.compile(
    rf"{_ALL_TIMES_ARE}\s*(?:<[^<>]{{0,80}}>\s*)?(?:{'|'.join(_ZONES)}) ?"
    r"(?:(?P<sign>[+-]) ?(?P<hours>\d\d?)(?::(?P<minutes>[0-5]\d)|(?P<half>\.5))?)?"
    r"(?P<summer_time>[^<]{0,20}\[ ?<abbr)?"
)
When = datetime | WrittenDate | None
_FOOTER_LENGTH = 30_000
_precision = attrgetter("precision")


class Timestamp(NamedTuple):
    when: When = None
    shown: str | None = None

    @property
    def precision(self) -> int:
        """Rank the time from 0 for no date to 4 for a day and time with a zone."""
        when = self.when
        if isinstance(when, datetime):
            return 4 if when.tzinfo else 3 if when.hour or when.minute else 2
        if when is None:
            return 0
        if not when.days or when.days[0].year == NO_YEAR:
            return 1
        return 2 if when.clock is None else 3

    @property
    def local_time(self) -> datetime | None:
        """Return the time without its zone, if it can be read only one way."""
        when = self.when
        if isinstance(when, WrittenDate) and len(when.days) == 1 and when.days[0].year != NO_YEAR:
            when = datetime.combine(when.days[0], when.clock or time())
        return when.replace(tzinfo=None) if isinstance(when, datetime) else None


NO_TIMESTAMP = Timestamp()


def read_timestamp(
    element: Element, attribute_value: str | None = None, language: str | None = None
) -> Timestamp:
    """Return the most precise time in an element's attributes, its text or those of the elements in it."""
    line = _own_line(element)
    best = parse_timestamp(attribute_value) if attribute_value else timestamp_in_attributes(element)
    precision, has_children = best.precision, len(element) > 0
    if precision == 4 and (not has_children or attribute_value):
        return Timestamp(best.when, line if 0 < len(line) < 60 and element.tag in _DATE_TAGS else None)
    written = _in_line(line)
    is_precise = written.precision == 3
    if is_precise and not precision:
        return written
    if has_children and not is_precise:
        line = _whole_line(element)
        written = max(written, _in_line(line), key=_precision)
        for inner in islice(element.iterdescendants(), 8 if precision < 4 else 0):
            if (stamp := timestamp_in_attributes(inner)).when:
                best = max(best, stamp, key=_precision)
    if best.precision < 3 and written.precision == 2:
        written = _with_clock_beside(element, written)
    if not written.when and not best.when:
        shown = line if _DIGIT.search(line) and len(line) < 60 else None
        return Timestamp(read_rare_language(line, language), shown)
    # A tooltip's numbers are ambiguous more often than the words on show.
    if isinstance(best.when, WrittenDate) and len(best.when.days) > 1 and written.precision > 1:
        return written
    return Timestamp(max(best, written, key=_precision).when, written.shown or (line[:60] or None))


@lru_cache(maxsize=512)
def parse_timestamp(text: str) -> Timestamp:
    # Hacker News puts Unix time after the ISO form.
    exact = machine_time(text.rpartition(" ")[2] if text[10:11] == "T" else text)
    return Timestamp(exact) if exact else _in_line(" ".join(text.split()))


def page_zone(document: Document, stamps: Sequence[Timestamp]) -> tzinfo | None:
    """Return the offset that a forum's footer announces, or that some time on the page states."""
    footer = document.html[-_FOOTER_LENGTH:] if any(map(document.mentions, _ZONES)) else ""
    if any(zone in footer for zone in _ZONES) and (notice := _ZONE_NOTICE.search(footer)):
        sign, hours, minutes, half, summer_time = notice.groups()
        # phpBB flags summer time without adding it.
        size = timedelta(hours=int(hours or 0), minutes=30 if half else int(minutes or 0))
        offset = (-size if sign == "-" else size) + timedelta(hours=bool(summer_time))
        if abs(offset) <= timedelta(hours=14):
            return resolve_zone(f"{'-' if offset.days < 0 else '+'}{str(abs(offset))[:-3]}")
    # An offset of zero tells nothing, as software often converts to UTC.
    stated = (stamp.when for stamp in stamps if isinstance(stamp.when, datetime))
    return next((when.tzinfo for when in stated if when.utcoffset()), None)


def timestamp_in_attributes(element: Element) -> Timestamp:
    for name in _time_attributes(tuple(element.keys())):
        value = element.get(name, "")
        if _MAY_BE_TIME.search(value) and (stamp := parse_timestamp(value)).precision > 1:
            return stamp
    return NO_TIMESTAMP


@lru_cache(maxsize=1024)
def _time_attributes(names: tuple[str, ...]) -> list[str]:
    return [name for pattern in _TIME_ATTRIBUTES for name in names if pattern.fullmatch(name)]


@lru_cache(maxsize=512)
def _in_line(line: str) -> Timestamp:
    found = find_date(line) if line else None
    return Timestamp(found, line[found.start : found.end].strip()) if found else NO_TIMESTAMP


def _own_line(element: Element) -> str:
    words = element.text or ""
    if len(element):
        words = " ".join([words, *[child.tail or "" for child in element]])
    return " ".join(words[: 4 * LONGEST_LINE].split())


def _whole_line(element: Element) -> str:
    return " ".join(" ".join(islice(element.itertext(), 30)).split())[:LONGEST_LINE]


def _with_clock_beside(element: Element, written: Timestamp) -> Timestamp:
    """Add the time of day from the next element, where themes often put it."""
    following = element.getnext()
    if following is None or len(following) or ":" not in (clock := following.text or "") or len(clock) > 20:
        return written
    return max(written, _in_line(f"{written.shown} {clock.strip()}"), key=_precision)

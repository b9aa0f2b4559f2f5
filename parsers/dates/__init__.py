"""Convert dates as sites write them to UTC. What cannot be known stays None."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from datetime import timezone as fixed_zone
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from replytree.errors import UsageError
from replytree.parsers.dates.words import LANGUAGES
from replytree.parsers.dates.written import LONGEST_LINE, NO_YEAR, WrittenDate, find_date

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d)(?::?([0-5]\d))?$", re.IGNORECASE)
_UNIX_TIME = re.compile(r"(\d{9,10})(\d{3}|\.\d+)?$", re.ASCII)
_DAY_WORD_YEAR = re.compile(r"\d\W*[^\W\d]{3,}.{0,12}\d{4}|[^\W\d]{3,}\W+\d\d?\W+\d{4}")
# Numeric dates in these languages do not always start with the day.
_UNSETTLED_LANGUAGES = ("", "en", "zh", "ja", "ko", "tl", "hu", "lt", "fa")
_DAY_FIRST_ENGLISH = ("en-au", "en-nz", "en-ie", "en-in")


class Dates(NamedTuple):
    times: list[datetime | None]
    # Some were written with no zone, and none was given.
    utc_assumed: bool


@dataclass(slots=True)
class DayOrderVote:
    """Counts the dates of one source that can be read only day first, or only month first."""

    day_first: int = 0
    month_first: int = 0

    def add(self, found: datetime | WrittenDate | None) -> None:
        if isinstance(found, WrittenDate):
            self.day_first += found.day_first is True
            self.month_first += found.day_first is False

    def __bool__(self) -> bool:
        return self.day_first + self.month_first > 0

    @property
    def is_day_first(self) -> bool | None:
        """Return the order that is proven; None if neither is, or both are."""
        return None if bool(self.day_first) == bool(self.month_first) else bool(self.day_first)


def resolve_zone(zone: str | tzinfo | None) -> tzinfo | None:
    """Return a zone from its IANA name or an offset such as `+03:30`."""
    if not isinstance(zone, str):
        return zone
    if offset := _OFFSET.match(zone):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return fixed_zone(-size if offset[1] == "-" else size)
    try:
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"unknown time zone {zone!r}; use a name such as Europe/Berlin, or +01:00") from None


def parse_time(value: str | float | None, zone: tzinfo | None = None) -> datetime | None:
    """Return one time in UTC, from ISO 8601, Unix time or an unambiguous written date.

    `zone` defaults to UTC.
    """
    if value is None:
        return None
    if exact := machine_time(str(value).strip()):
        return to_utc(exact, zone)
    return resolve_dates([find_date(str(value))], zone=zone, now=None, day_first=None).times[0]


def machine_time(text: str) -> datetime | None:
    """Parse ISO 8601 or Unix time, in the zone that it states, if any."""
    try:
        if text[4:5] == "-":
            exact = datetime.fromisoformat(text)
            return exact if 1900 <= exact.year < 2200 else None
    except ValueError:
        return None
    if unix := _UNIX_TIME.match(text):
        return datetime.fromtimestamp(float(f"{unix[1]}.{(unix[2] or '0').lstrip('.')}"), UTC)
    return None


def to_utc(moment: datetime, zone: tzinfo | None = None) -> datetime:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone or UTC)).astimezone(UTC)


def settle_day_first(dates: Sequence[WrittenDate], language: str | None) -> bool | None:
    """Decide whether the day comes first, from unambiguous dates or else from the language."""
    vote = DayOrderVote()
    for written in dates:
        vote.add(written)
    if vote:
        return vote.is_day_first
    # "PM" on a page in another language shows that the software's American default was never changed.
    if any(written.twelve_hour and len(written.days) > 1 for written in dates):
        return None
    language = (language or "").lower()
    return True if language in _DAY_FIRST_ENGLISH or language[:2] not in _UNSETTLED_LANGUAGES else None


def day_first_by_order(steps: Sequence[Sequence[WrittenDate]]) -> bool | None:
    """Return the only order of day and month under which each run of dates goes forward in time."""
    pairs = [pair for run in steps for pair in pairwise(written for written in run if written.days)]
    by_day, by_month = (all(early.days[at] <= late.days[at] for early, late in pairs) for at in (0, -1))
    return None if by_day == by_month else by_day


def resolve_dates(
    found: Sequence[datetime | WrittenDate | None],
    *,
    zone: tzinfo | None,
    now: datetime | None,
    day_first: bool | None,
    is_order_given: bool = False,
) -> Dates:
    """Convert dates to UTC. An order that the user gave also applies to dates with full stops."""
    if is_order_given and day_first is False:
        found = [
            replace(item, days=item.if_month_first or item.days) if isinstance(item, WrittenDate) else item
            for item in found
        ]
    local_now = to_utc(now).astimezone(zone or UTC) if now else None
    moments = [
        _moment(item, local_now, day_first) if isinstance(item, WrittenDate) else item for item in found
    ]
    return Dates(
        times=[moment and to_utc(moment, zone) for moment in moments],
        utc_assumed=zone is None and any(moment and not moment.tzinfo for moment in moments),
    )


def read_rare_language(text: str | None, language: str | None) -> datetime | None:
    """Parse a date that names its month in a language that `words` lacks."""
    language = (language or "en").lower().partition("-")[0]
    if not text or language in LANGUAGES or not _DAY_WORD_YEAR.search(text[:LONGEST_LINE]):
        return None
    # Imported late, as it takes longer to load than hundreds of pages take to parse.
    import dateparser

    try:
        return dateparser.parse(text[:LONGEST_LINE], languages=[language], settings={"STRICT_PARSING": True})
    except (ValueError, OverflowError):
        return None


def _moment(written: WrittenDate, now: datetime | None, day_first: bool | None) -> datetime | None:
    if written.ago is not None:
        return now - written.ago if now and written.ago.days < 100 * 365 else None
    if written.days_ago is not None:
        day = now and now.date() - timedelta(days=written.days_ago)
    elif written.weekday is not None:
        day = now and now.date() - timedelta(days=(now.weekday() - written.weekday - 1) % 7 + 1)
    elif len(written.days) > 1:
        day = None if day_first is None else written.days[0 if day_first else 1]
    else:
        day = written.days[0] if written.days[0].year != NO_YEAR else _latest(written.days[0], now)
    return datetime.combine(day, written.clock or time()) if day else None


def _latest(day: date, now: datetime | None) -> date | None:
    """Return the last time that this day of the year came round."""
    if now is None:
        return None
    tomorrow = now.date() + timedelta(days=1)
    try:
        return day.replace(year=tomorrow.year - ((day.month, day.day) > (tomorrow.month, tomorrow.day)))
    except ValueError:
        return None

"""Find a date in a line of text, and say what it states and no more."""

import re
from dataclasses import dataclass
from datetime import date, time, timedelta, timezone
from functools import lru_cache

from replytree.parsers.dates import words

LONGEST_LINE = 300
_PLAIN_FORMS = str.maketrans(
    "۰۱۲۳۴۵۶۷۸۹٠١٢٣٤٥٦٧٨٩０１２３４５６７８９،：İ\xa0\u202f\u200e\u200f", "0123456789" * 3 + ",:i    "
)
# 14:30, 14h30 or 14時30; a full stop only with a word that makes it a time, as in "kl. 14.30" or "2.30 pm".
_HOUR_MARK = r"(?::|h ?(?=\d\d\b)|[時时시] ?|\.(?=\d\d ?(?:uhr|[ap]m))|(?:(?<=kl\. \d\d)|(?<=kl[o ] \d\d))\.)"
_MINUTES = r"(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?(?!\d)"
_ZONE_NAME = rf" ?\(?(?P<zone>{'|'.join(words.ZONE_HOURS)})\b\)?"
# +0330, or hours alone after GMT or UTC.
_OFFSET = r" ?(?P<sign>[+-])(?P<hours>[01]\d(?=:?[034][05]\b)|(?<=[tc][+-])[01]?\d\b):?(?P<minutes>\d\d)?"
# Patterns begin with a digit and only then look behind it, as a search can then skip to the digits.
_CLOCK = re.compile(
    rf"(?P<hour>\d(?<![\d:+]\d)(?:(?<=[012])\d)?)"
    rf"(?:{_HOUR_MARK}{_MINUTES}|(?= ?[ap]\.?m\b))"
    rf" ?(?:(?P<am>{words.MORNING})|(?P<pm>{words.AFTERNOON})|uhr)?(?:{_ZONE_NAME})?(?:{_OFFSET})?"
)
_ZONE_AFTER_DATE = re.compile(rf"(?= ?\(){_ZONE_NAME}")
_NOON = re.compile(r"\b(?:(noon)|midnight)\b")
_HALF_BEFORE_CLOCK = re.compile(rf"(?:(?P<am>{words.MORNING})|{words.AFTERNOON}) ?$")
# 2021-03-14, 14.3.21 or 2021年3月14日.
_NUMERIC = re.compile(
    r"(\d(?<![\d.]\d)\d{0,3})(?:([-/.]) ?(\d\d?)(?:\2 ?|(?<=\.\d\d), )(\d{4}|\d\d?)(?!\d|\.\d)"
    r"| ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일号]?)"
)
_WORD = r"[^\W\d_]{2,12}"
_ORDINAL = r"(?:st|nd|rd|th|er|º|°|\.)?"
_DAY_MONTH = re.compile(
    rf"(?P<day>\d(?<![\d#]\d)(?:(?<=[0-3])\d)?){_ORDINAL}[ /-]*(?:de |of )?"
    rf"(?:tháng (?P<number>\d\d?)\b|(?P<month>{_WORD}+)(?![^\W\d]))\.?"
    r"(?:[ ,/-]*(?:del? |năm )?['’]?(?P<year>[12]\d{3}|\d\d)(?!:?\d))?"
)
_MONTH_DAY = re.compile(
    rf"(?:(?P<early_year>[12]\d{{3}})[ .,-]+)?\b(?P<month>{_WORD}+)\.?[ /-]+(?P<day>[0-3]?\d)(?!\d){_ORDINAL}"
    r"(?:[ ,/-]+(?:de )?(?:['’](?=\d\d\b)|(?=\d{4}))(?P<year>[12]\d{3}|\d\d)(?!\d))?"
)
_YEARLESS_CJK = re.compile(r"(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_AMOUNT = rf"(\d{{1,3}}|\b(?:{words.ONE}) ) ?([^\W\d_]+?)\.?(?=前|전|\W|\d|$)"
_AMOUNTS = re.compile(_AMOUNT)
_UNIT = re.compile(r"(?<![^\W\d_])[^\W\d_]+?(?=前|전|\W|\d|$)")
# "vor 2 Tagen" or "1 week, 3 days ago".
_AGO = re.compile(
    rf"(?P<before>\b(?:{words.AGO_BEFORE}) (?:about |environ |etwa )?)?"
    rf"(?P<amounts>(?:{_AMOUNT}(?:,? (?:and )?)?){{1,3}}?)"
    rf"(?:(?P<after> ?(?:(?:{words.AGO_AFTER})\b|前|전))|(?!,? ?\d{{1,3}} ?[^\W\d_]))"
)
_NAMED_DAY = re.compile(rf"(?<![a-zа-я])(?:({'|'.join(words.DAYS_AGO)})|{words.JUST_NOW})(?![a-zа-я])")
_WEEKDAY_ALONE = re.compile(rf" *({_WORD}),? +(?:(?:at|um|à|a las|в) +)?")
_WORDS = re.compile(_WORD)
_DIGIT = re.compile(r"\d")
_BUDDHIST_ERA = 543


@dataclass(slots=True)
class WrittenDate:
    """Holds what a written date states.

    `days` holds each possible reading, day first before month first. Year 4 stands for no year.
    """

    start: int
    end: int
    days: tuple[date, ...] = ()
    # What a purely numeric date proves about the site's habit.
    day_first: bool | None = None
    days_ago: int | None = None
    weekday: int | None = None
    ago: timedelta | None = None
    clock: time | None = None
    twelve_hour: bool = False
    # The other reading of a date with full stops, which counts only if the user says that months come first.
    if_month_first: tuple[date, ...] = ()


NO_YEAR = 4


@lru_cache(maxsize=512)
def find_date(line: str) -> WrittenDate | None:
    """Return the date in a short line, with its time of day. The result is shared: do not change it."""
    line = line[:LONGEST_LINE]
    line = (line if line.isascii() else line.translate(_PLAIN_FORMS)).lower()
    has_digits = _DIGIT.search(line) is not None
    clock = _CLOCK.search(line) if has_digits else None
    # The filler keeps every other character in its place.
    rest = line[: clock.start()] + " " * len(clock[0]) + line[clock.end() :] if clock else line
    found = (_numeric(rest) or _named(rest)) if has_digits else None
    found = found or _relative(rest, is_timed=clock is not None)
    if found and clock and found.ago is None:
        _add_clock(found, clock, line)
    elif found and not clock and (noon := _NOON.search(line, found.end, found.end + 13)):
        found.clock, found.end = time(12 if noon[1] else 0), noon.end()
    return found


def numeric_dates(line: str) -> list[WrittenDate]:
    """Return the first date in figures, as a list that may be empty."""
    found = _numeric(line.lower()) if "/" in line or "-" in line else None
    return [found] if found else []


def has_clock(line: str) -> bool:
    return ":" in line and _CLOCK.search(line[:LONGEST_LINE].lower()) is not None


def _numeric(line: str) -> WrittenDate | None:
    for match in _NUMERIC.finditer(line):
        first, second, third = int(match[1]), int(match[3] or match[5]), int(match[4] or match[6])
        if len(match[1]) == 4 or match[5]:
            found = WrittenDate(*match.span(), _days((first, second, third)))
        elif len(match[1]) < 3 and len(match[4]) > 1:
            found = _day_or_month_first(match, first, second, third)
        else:
            continue
        if found.days:
            return found
    return None


def _day_or_month_first(match: re.Match[str], first: int, second: int, year: int) -> WrittenDate:
    day_first, month_first = _days((year, second, first)), _days((year, first, second))
    if day_first and (first == second or match[2] == "."):
        return WrittenDate(*match.span(), day_first, if_month_first=month_first)
    if day_first and month_first:
        before = _WORDS.findall(match.string, max(match.start() - 14, 0), match.start())
        weekday = words.WEEKDAYS.get(before[-1]) if before else None
        if (day_first[0].weekday() == weekday) == (month_first[0].weekday() == weekday):
            return WrittenDate(*match.span(), day_first + month_first)
        day_first = day_first if day_first[0].weekday() == weekday else ()
    return WrittenDate(*match.span(), day_first or month_first, day_first=bool(day_first))


def _named(line: str) -> WrittenDate | None:
    """Find a date that names its month.

    A date with a four-digit year wins, as "Mar" may be a Tuesday and "12 May" follow "Post 3".
    """
    best, best_digits = None, -1
    # Most lines with a digit name no month, which is seen much faster than the patterns fail.
    has_month = not (line.isascii() and words.MONTHS.keys().isdisjoint(_WORDS.findall(line)))
    for pattern in (_MONTH_DAY, _DAY_MONTH) if has_month else ():
        start = 0
        while match := pattern.search(line, start):
            start = match.end("day")
            parts = match.groupdict()
            year = parts["year"] or parts.get("early_year") or ""
            name = (parts["month"] or "").replace("ي", "ی") if year[:2] in ("13", "14") else parts["month"]
            names = words.JALALI_MONTHS if len(year) == 4 and year < "1500" else words.MONTHS
            month = int(parts.get("number") or 0) or names.get(name)
            if month and (days := _days((int(year) if year else None, month, int(parts["day"])))):
                if len(year) == 4:
                    return WrittenDate(*match.span(), days)
                if len(year) > best_digits:
                    best, best_digits = WrittenDate(*match.span(), days), len(year)
    if best is None and not line.isascii() and (match := _YEARLESS_CJK.search(line)):
        days = _days((None, int(match[1]), int(match[2])))
        return WrittenDate(*match.span(), days) if days else None
    return best


def _relative(line: str, is_timed: bool) -> WrittenDate | None:
    for match in _AGO.finditer(line) if _has_unit(line) else ():
        amounts = _AMOUNTS.findall(match["amounts"])
        is_marked = match["before"] or match["after"] or match[0].strip() == line.strip(" ·•()")
        if is_marked and all(unit in words.UNIT_SECONDS for _, unit in amounts):
            counts = ((int(count) if count.isdecimal() else 1, unit) for count, unit in amounts)
            seconds = sum(count * words.UNIT_SECONDS[unit] for count, unit in counts)
            return WrittenDate(*match.span(), ago=timedelta(seconds=seconds))
    named = _NAMED_DAY.search(line)
    if named and (is_timed or named[0] == line.strip()):
        if named[1]:
            return WrittenDate(*named.span(), days_ago=words.DAYS_AGO[named[1]])
        return WrittenDate(*named.span(), ago=timedelta())
    day = _WEEKDAY_ALONE.fullmatch(line) if is_timed else None
    if day and day[1] in words.WEEKDAYS:
        return WrittenDate(*day.span(1), weekday=words.WEEKDAYS[day[1]])
    return None


def _has_unit(line: str) -> bool:
    """Return whether some amount has a unit of time, which is tested much faster than `_AGO`."""
    return not words.UNIT_SECONDS.keys().isdisjoint(_UNIT.findall(line))


def _add_clock(found: WrittenDate, clock: re.Match[str], line: str) -> None:
    hour, is_morning, is_afternoon = int(clock["hour"]), bool(clock["am"]), bool(clock["pm"])
    if not line.isascii() and (half := _HALF_BEFORE_CLOCK.search(line, 0, clock.start())):
        is_morning, is_afternoon = bool(half["am"]), not half["am"]
    found.twelve_hour = is_morning or is_afternoon
    if found.twelve_hour and hour <= 12:
        hour = hour % 12 + 12 * is_afternoon
    zone = None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    elif named := (clock if clock["zone"] else _ZONE_AFTER_DATE.match(line, max(found.end, clock.end()))):
        zone = timezone(timedelta(hours=words.ZONE_HOURS[named["zone"]]))
        found.end = max(found.end, named.end())
    if hour < 24:
        found.clock = time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), tzinfo=zone)
        found.start, found.end = min(found.start, clock.start()), max(found.end, clock.end())


def _days(reading: tuple[int | None, int, int]) -> tuple[date, ...]:
    """Return the day with this year, month and day, if there is one."""
    year, month, day = reading
    if year is None:
        year = NO_YEAR
    elif year < 100:
        year += 2000 if year < 70 else 1900
    elif 1340 <= year < 1450:
        return (_from_jalali(year, month, day),) if 1 <= month <= 12 and 1 <= day <= 31 - (month > 6) else ()
    elif 2520 <= year < 2620:
        year -= _BUDDHIST_ERA
    elif not 1900 <= year < 2200:
        return ()
    try:
        return (date(year, month, day),)
    except ValueError:
        return ()


def _from_jalali(year: int, month: int, day: int) -> date:
    """Convert a Jalali date.

    Eight years in each 33 are leap years; the first six months have 31 days and the rest 30.
    """
    leap_days = (8 * year + 21) // 33 - (8 * 1400 + 21) // 33
    days_into_year = 30 * (month - 1) + min(month - 1, 6) + day - 1
    return date(2021, 3, 21) + timedelta(days=365 * (year - 1400) + leap_days + days_into_year)

"""Convert a table's times to UTC, however they are spelt."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from replytree.errors import InputError
from replytree.parsers.dates import DayOrderVote, machine_time, resolve_dates, resolve_zone
from replytree.parsers.dates.written import WrittenDate, find_date
from replytree.pipeline.arrow.columns import Column, Mask, as_mask, as_text, find, joined, matches, null_where
from replytree.pipeline.readers.options import ReadOptions
from replytree.schema import TIMESTAMP

_NAIVE = pa.timestamp("us")
_NUMBER = r"^-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?$"
_NO_TIME = r"(?i)^(?:|0000-00-00.*|n/?a|nat|nan|null|none|\\N|-)$"
# Only splits a value into parts that repeat from row to row, for `parsers.dates` to read once each.
_PARTS = (
    r"(?i)^(?P<day>[^:]*?\d)(?:T|,? +|,? at )(?P<clock>\d\d?:\d\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"(?P<suffix>\D*(?:[+-][\d:]+)?)$"
)
_ANY_DAY = "2000-01-01"
_SECOND = 10**6
# Where nothing says when a table was fetched, this puts relative times after all others.
_FAR_FUTURE = datetime(2150, 12, 30, tzinfo=UTC)
# Spreadsheets count days from 1899. As Unix times, these numbers would all fall on 1 January 1970.
_SERIAL_DAYS, _SERIAL_OF_1970 = (30_000, 60_000), 25_569
_EARLIEST, _LATEST = np.datetime64("0002-01-01", "us"), np.datetime64("9998-01-01", "us")

Times = NDArray[np.datetime64]


class DateReadings(NamedTuple):
    """These are the times under each order of day and month; one column serves where both agree."""

    day_first: Column
    month_first: Column


class TimeReader:
    """Read one table's times chunk by chunk, and collect what shows whether the day comes first."""

    def __init__(self, options: ReadOptions) -> None:
        self._zone = self._given_zone = resolve_zone(options.timezone)
        self._given_order = options.date_order
        self._vote = DayOrderVote()
        self._ambiguous: str | None = None
        self.utc_assumed = False
        # The last column read has times with a zone, and times for which UTC was assumed.
        self.mixes_zones = False

    def read(self, column: Column, name: str) -> DateReadings:
        """Read a column of times. One whose name says that it is in UTC is so, whatever zone was given."""
        self._zone = UTC if name.lower().endswith(("utc", "gmt")) else self._given_zone
        self.mixes_zones = False
        return self._read(column)

    def _read(self, column: Column) -> DateReadings:
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            times = self._from_numbers(np.array(column.cast(pa.float64(), safe=False)))
        elif pa.types.is_timestamp(column.type) and column.type.tz:
            times = column.cast(TIMESTAMP, safe=False)
        elif pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            times = _column(self._to_utc(np.array(column.cast(_NAIVE, safe=False))))
        else:
            return self._from_text(pc.utf8_trim_whitespace(as_text(column)))
        return DateReadings(times, times)

    def is_day_first(self, label: str) -> bool:
        """Say whether dates start with the day. Call this after the last chunk."""
        if self._given_order or self._ambiguous is None:
            return self._given_order != "mdy"
        if self._vote.is_day_first is not None:
            return self._vote.is_day_first
        raise InputError(
            f"{label}: the date {self._ambiguous!r} is ambiguous, as it may start with the day or the month; "
            "say which with --date-order dmy or --date-order mdy"
        )

    def _from_text(self, texts: Column) -> DateReadings:
        for kind in (TIMESTAMP, _NAIVE):
            try:
                # A cast fails slowly, so try it on a few first.
                texts.drop_null()[:5].cast(kind)
                return self._read(texts.cast(kind))
            except pa.ArrowInvalid:
                continue
        is_number = matches(texts, _NUMBER)
        from_numbers = self._read(null_where(texts, ~is_number).cast(pa.float64())).day_first
        day_first, month_first = self._from_written(null_where(texts, is_number | is_blank(texts)))
        times = pc.coalesce(_column(day_first), from_numbers)
        is_same = np.array_equal(day_first, month_first, equal_nan=True)
        return DateReadings(times, times if is_same else pc.coalesce(_column(month_first), from_numbers))

    def _from_numbers(self, numbers: NDArray[np.float64]) -> Column:
        known = numbers[~np.isnan(numbers)]
        if len(known) and _SERIAL_DAYS[0] < known.min() and known.max() < _SERIAL_DAYS[1]:
            return _column(self._to_utc(_times(np.round((numbers - _SERIAL_OF_1970) * 86_400) * _SECOND)))
        for shape in ("%Y%m%d", "%Y%m%d%H%M%S"):
            year = known // 10 ** (len(shape) - 2)
            if len(known) and year.min() >= 1970 and year.max() < 2100:
                digits = as_text(pa.array(numbers, from_pandas=True).cast(pa.int64(), safe=False))
                return self._read(pc.strptime(digits, shape, "us", error_is_null=True)).day_first
        size = np.abs(numbers)
        # Seconds, milliseconds, microseconds or nanoseconds since 1970.
        scale = np.select([size < 1e11, size < 1e14, size < 1e17], [1e6, 1e3, 1], 1e-3)
        return _column(_times(np.round(numbers * scale)))

    def _from_written(self, texts: Column) -> tuple[Times, Times]:
        """Read each distinct day and each distinct clock once, and add them up for each row."""
        parts = pc.extract_regex(texts, _PARTS)
        day, clock, second, suffix = (pc.struct_field(parts, number) for number in range(4))
        days = self._read_distinct(pc.coalesce(day, texts))
        clocks = self._read_distinct(pc.binary_join_element_wise(f"{_ANY_DAY} ", clock, suffix, ""))
        seconds = np.array(pc.utf8_lpad(second.fill_null(""), 1, "0").cast(pa.float64()))
        of_day = np.where(np.isnat(clocks[0]), np.timedelta64(0), clocks[0] - np.datetime64(_ANY_DAY))
        of_day += np.round(seconds * _SECOND).astype("timedelta64[us]")
        has_zone = days[2] | (clocks[2] & ~np.isnat(clocks[0]))
        return self._to_utc(days[0] + of_day, has_zone), self._to_utc(days[1] + of_day, has_zone)

    def _read_distinct(self, texts: Column) -> tuple[Times, Times, Mask]:
        """Return each row's time if the day comes first, if the month does, and whether it has a zone."""
        spellings = pc.unique(texts).drop_null()
        rows = np.array(pc.index_in(texts, spellings).fill_null(len(spellings)))
        day_first, month_first, has_zone, _ = zip(
            *map(self._read_spelling, [*spellings.to_pylist(), ""]), strict=True
        )
        return np.array(day_first)[rows], np.array(month_first)[rows], np.array(has_zone)[rows]

    def _read_spelling(self, text: str) -> "_Day":
        day = _read_day(text, self._given_order is not None)
        self._vote.add(day.written)
        if not np.isnat(day.day_first) and day.day_first != day.month_first:
            self._ambiguous = self._ambiguous or text
        return day

    def _to_utc(self, times: Times, has_zone: Mask | bool = False) -> Times:
        is_local = ~np.isnat(times) & ~np.asarray(has_zone)
        self.utc_assumed |= self._zone is None and bool(is_local.any())
        self.mixes_zones |= self._zone is None and bool(
            is_local.any() and (~np.isnat(times) & ~is_local).any()
        )
        if self._zone is None or not is_local.any():
            return times
        # An hour that comes twice is taken at its first coming, and one that is skipped an hour on.
        local = pd.DatetimeIndex(times).tz_localize(self._zone, np.ones(len(times), bool), timedelta(hours=1))
        return np.where(is_local, local.tz_convert(None).as_unit("us").to_numpy(), times)


class _Day(NamedTuple):
    day_first: np.datetime64
    month_first: np.datetime64
    has_zone: bool
    written: WrittenDate | None


def read_ages(texts: Column, fetched: Column, zone: str | None) -> Column:
    """Read times such as `3 weeks ago` or `5 March` from when each was fetched, or else from a far future."""
    keys = joined(texts, fetched.cast(pa.int64()).fill_null(0).cast(pa.string()))
    firsts, rows = np.unique(find(keys, keys), return_inverse=True)
    firsts, local = null_where(pa.array(firsts), firsts < 0), resolve_zone(zone)
    pairs = zip(texts.take(firsts).to_pylist(), fetched.take(firsts).to_pylist(), strict=True)
    times = [
        resolve_dates([find_date(text or "")], zone=local, now=now or _FAR_FUTURE, day_first=None).times[0]
        for text, now in pairs
    ]
    return pa.array(times, TIMESTAMP).take(rows)


def is_blank(texts: Column) -> Mask:
    """Mark the values that say that there is no time."""
    return matches(texts, _NO_TIME) | as_mask(texts.is_null())


@lru_cache(2**14)
def _read_day(text: str, is_order_given: bool) -> _Day:
    found = machine_time(text) or find_date(text)
    first, second = (
        resolve_dates([found], zone=None, now=None, day_first=order, is_order_given=is_order_given)
        for order in (True, False)
    )
    times = [
        np.datetime64(time.replace(tzinfo=None) if time else "NaT", "us")
        for time in first.times + second.times
    ]
    return _Day(times[0], times[1], not first.utc_assumed, found if isinstance(found, WrittenDate) else None)


def _times(microseconds: NDArray[np.float64]) -> Times:
    is_valid = (microseconds > _EARLIEST.astype(np.int64)) & (microseconds < _LATEST.astype(np.int64))
    times = np.where(is_valid, microseconds, 0).astype(np.int64).astype("datetime64[us]")
    return np.where(is_valid, times, np.datetime64("NaT", "us"))


def _column(times: Times) -> Column:
    return pa.array(times, _NAIVE, from_pandas=True).cast(TIMESTAMP)

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replytree.errors import UsageError
from replytree.parsers.dates import (
    parse_time,
    read_rare_language,
    resolve_dates,
    resolve_zone,
    settle_day_first,
)
from replytree.parsers.dates.written import find_date

NOW = datetime(2024, 6, 15, 12, tzinfo=UTC)


def read_dates(texts, zone=None, language=None, now=None):
    found = [find_date(text) for text in texts]
    day_first = settle_day_first(list(filter(None, found)), language)
    return resolve_dates(found, zone=zone, now=now, day_first=day_first)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2021-03-05T14:30:00Z",
        "2021-03-05T18:00:00+03:30",
        "1614954600",
        "1614954600000",
        "Fri, 05 Mar 2021 15:30:00 +0100",
        "Fri Mar 05 14:30:00 2021",
        "March 5th, 2021 at 2:30 p.m.",
        "Posted by user42 on Mar. 5, 2021 9:30 AM EST",
        "5. März 2021 um 14.30 Uhr",
        "15:30, 5 March 2021 (CET)",
        "05.03.21, 14:30",
        "vendredi 5 mars 2021 à 14h30",
        "5 de marzo de 2021, 14:30",
        "5 de março de 2021 às 14:30",
        "5 marca 2021 14:30",
        "2021. március 5. 14:30",
        "5 Mart 2021 14:30",
        "5 марта 2021 г. в 14:30",
        "5 tháng 3, 2021 14:30",
        "2021年3月5日 下午2:30",
        "2021년 3월 5일 오후 2:30",
        "٥ مارس ٢٠٢١ ٢:٣٠ م",
        "۱۵ اسفند ۱۳۹۹ ساعت ۱۴:۳۰",
        "۱۳۹۹/۱۲/۱۵ - ۱۴:۳۰",
    ],
)
def test_spellings(text):
    assert parse_time(text) == utc("2021-03-05 14:30")


@pytest.mark.parametrize(
    ("jalali", "gregorian"),
    [
        ("1403/01/01", "2024-03-20"),
        ("1403/12/30", "2025-03-20"),
        ("1394/02/24", "2015-05-14"),
        ("1375/07/01", "1996-09-22"),
    ],
)
def test_jalali_leap_years(jalali, gregorian):
    assert parse_time(jalali) == utc(gregorian)


def test_other_languages_go_to_dateparser():
    assert read_rare_language("5 martxoa 2021", "eu").isoformat() == "2021-03-05T00:00:00"


@pytest.mark.parametrize(
    ("text", "ago"),
    [
        ("3 hours ago", timedelta(hours=3)),
        ("an hour ago", timedelta(hours=1)),
        ("13h", timedelta(hours=13)),
        ("1 Stunde 51 Minuten her", timedelta(minutes=111)),
        ("il y a 2 jours", timedelta(days=2)),
        ("Hace una hora", timedelta(hours=1)),
        ("6 天前", timedelta(days=6)),
        ("вчера в 23:00", timedelta(hours=13)),
        ("Today at 09:00:00 AM", timedelta(hours=3)),
        ("Freitag um 11:00 Uhr", timedelta(hours=25)),
        ("June 14", timedelta(hours=36)),
        ("December 15, 12:00", timedelta(days=183)),
    ],
)
def test_relative_dates_need_the_fetch_time(text, ago):
    assert read_dates([text], now=NOW).times == [NOW - ago]
    assert read_dates([text]).times == [None]


@pytest.mark.parametrize(
    "text", ["", "8:13 AM", "May 2015", "February 30, 2021", "version 1.2.3", "20 posts today"]
)
def test_what_names_no_day_is_none(text):
    assert read_dates([text], now=NOW).times == [None]


@pytest.mark.parametrize(
    ("texts", "language", "first"),
    [
        (["03/04/2021"], "en-US", None),
        (["03/04/2021", "13/04/2021"], "en", "2021-04-03"),
        (["03/04/2021", "04/13/2021"], "fr", "2021-03-04"),
        (["03/04/2021", "04/13/2021", "13/04/2021"], "fr", None),
        (["03/04/2021"], "fr", "2021-04-03"),
        (["03-04-2021, 12:00 AM"], "de", None),
        (["Sat, 03/04/2021"], "en", "2021-04-03"),
        (["Thu, 03/04/2021"], "en", "2021-03-04"),
    ],
)
def test_day_and_month_are_never_guessed(texts, language, first):
    assert read_dates(texts, language=language).times[0] == (first and utc(first))


def test_zones():
    berlin = resolve_zone("Europe/Berlin")
    dates = read_dates(["1 July 2021 12:00", "1 January 2021 12:00", "1 July 2021 12:00 UTC"], zone=berlin)
    assert [time.hour for time in dates.times] == [10, 11, 12]
    assert not dates.utc_assumed
    assert read_dates(["1 July 2021 12:00"]).utc_assumed
    assert resolve_zone("-03:30").utcoffset(None) == -timedelta(hours=3.5)
    with pytest.raises(UsageError, match="unknown time zone 'Mars/Olympus'"):
        resolve_zone("Mars/Olympus")


@given(
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%B %d, %Y", "%d %b %Y", "%A, %d %B %Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y"]),
    st.times(),
    st.sampled_from(["%H:%M", "%I:%M %p"]),
)
def test_written_times_read_back(day, day_format, clock, clock_format):
    moment = datetime.combine(day, clock.replace(second=0, microsecond=0), UTC)
    assert parse_time(moment.strftime(f"{day_format} {clock_format}")) == moment


@given(st.text("0123456789:-/.+TZ apmgo年月日²", max_size=30))
def test_any_text_gives_a_utc_time_or_none(text):
    (time,) = read_dates([text], now=NOW, zone=ZoneInfo("Asia/Tehran")).times
    assert time is None or time.tzinfo is UTC


@pytest.mark.parametrize(
    ("clock", "hour"), [("3 p.m.", 15), ("12 a.m.", 0), ("3 PM", 15), ("noon", 12), ("midnight", 0)]
)
def test_a_whole_hour_is_part_of_the_date(clock, hour):
    line = f"March 5, 2021, {clock} - Ada"
    assert (parse_time(line), line[find_date(line).end :].strip(" -")) == (
        utc(f"2021-03-05 {hour:02}:00"),
        "Ada",
    )


def test_a_year_before_a_colon_is_kept():
    assert parse_time("Ada wrote on Tue 16 Jan 2007:") == utc("2007-01-16")

from datetime import UTC, datetime

import pandas as pd
import pytest

from replytree.errors import InputError
from replytree.pipeline.readers.tables import columnar
from support.tables import column, faults, read, save

TIMES = [datetime(2024, 1, 2, 0, 5, tzinfo=UTC), datetime(2024, 1, 31, 15, 30, tzinfo=UTC)]


def table(times):
    return pd.DataFrame(
        {"post_id": range(len(times)), "position": range(len(times)), "date": times, "text": "a"}
    )


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.000000000+00:00",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        "%d.%m.%Y, %H:%M:%S",
        "%d %b %Y %H:%M",
        "%B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S +0000",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%Y年%m月%d日 %H:%M",
        "%Y%m%d%H%M%S",
    ],
)
def test_spellings(spelling):
    assert column(table([time.strftime(spelling) for time in TIMES]), "created_at") == TIMES


@pytest.mark.parametrize("kind", [int, float, str])
@pytest.mark.parametrize("scale", [1, 1000, 10**6, 10**9])
def test_unix_times(kind, scale):
    assert column(table([kind(int(time.timestamp()) * scale) for time in TIMES]), "created_at") == TIMES


def test_spreadsheet_serial_numbers():
    assert column(table([45293 + 5 / 1440, 45322 + 15.5 / 24]), "created_at") == TIMES


def test_day_and_clock_in_two_columns():
    assert column(table(["2024-01-02", "2024-01-31"]).assign(Time=["0:05", "15:30"]), "created_at") == TIMES


def test_a_zone_applies_only_to_times_without_one():
    mixed = table(["2024-01-02 01:05", "2024-01-31T10:30:00-05:00"])
    batch, _ = read(mixed, timezone="Europe/Berlin")
    assert batch.posts["created_at"].to_pylist() == TIMES
    assert batch.threads["utc_assumed"].to_pylist() == [False]
    assert read(mixed)[0].threads["utc_assumed"].to_pylist() == [True]


def test_a_column_named_for_utc_is_in_utc():
    frame = table(["2024-01-02 00:05", "2024-01-31 15:30"]).rename(columns={"date": "date_gmt"})
    assert column(frame, "created_at", timezone="Asia/Tehran") == TIMES


def test_hours_that_a_clock_change_skips_or_repeats():
    times = column(table(["2024-03-31 02:30", "2024-10-27 02:30"]), "created_at", timezone="Europe/Berlin")
    assert [time.strftime("%H:%M") for time in times] == ["01:30", "00:30"]


@pytest.mark.parametrize("others", [["03/04/2024"], ["13/01/2024", "01/13/2024"]])
def test_day_and_month_are_never_guessed(others):
    ambiguous = table(["01/02/2024", *others])
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-order"):
        read(ambiguous)
    assert [column(ambiguous, "created_at", date_order=order)[0].month for order in ("dmy", "mdy")] == [2, 1]


def test_the_last_row_can_settle_day_and_month(monkeypatch):
    monkeypatch.setattr(columnar, "CHUNK_ROWS", 1)
    assert column(table(["01/02/2024 00:05", "01/31/2024 15:30"]), "created_at") == TIMES


def test_an_unreadable_date_is_kept_as_text_and_reported(tmp_path):
    dates = ["2024-01-02", "soon", "", "0000-00-00 00:00:00", "2024-02-30 10:00"]
    batch, report = read(save(tmp_path, table(dates).to_csv(index=False)))
    assert batch.posts["created_at"].null_count == 4
    assert batch.posts["created_text"].to_pylist() == [None, "soon", None, None, "2024-02-30 10:00"]
    assert faults(report) == {"unreadable date": [("posts", 3), ("posts", 6)]}

"""Make a stage due once in each calendar period, in UTC, so that a late start shifts no later run."""

from datetime import UTC, date, datetime, timedelta
from typing import Literal

Frequency = Literal["run", "day", "week", "month", "quarter"]


def now() -> datetime:
    return datetime.now(UTC)


def due_from(frequency: Frequency, last: date) -> date:
    """Return the first day on which a stage that last ran on this day is due again."""
    if frequency == "run":
        return last
    if frequency == "day":
        return last + timedelta(days=1)
    if frequency == "week":
        return last + timedelta(days=7 - last.weekday())
    months = 1 if frequency == "month" else 3
    years_on, month = divmod(((last.month - 1) // months + 1) * months, 12)
    return date(last.year + years_on, month + 1, 1)

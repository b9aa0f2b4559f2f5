from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from replytree.pipeline.recipes.schedule import due_from

PERIODS = {
    "day": lambda day: day,
    "week": lambda day: day.isocalendar()[:2],
    "month": lambda day: (day.year, day.month),
    "quarter": lambda day: (day.year, (day.month + 2) // 3),
}


@given(st.sampled_from(sorted(PERIODS)), st.dates().filter(lambda day: day.year < 9999))
def test_a_stage_is_due_on_the_first_day_of_the_next_period(frequency, last):
    due, period_of = due_from(frequency, last), PERIODS[frequency]
    assert period_of(due - timedelta(days=1)) == period_of(last) < period_of(due)

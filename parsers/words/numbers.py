"""Read counts and scores as pages show them."""

import re
from collections.abc import Iterable

_NUMBER = r"\d{1,3}(?:[,. \xa0]\d{3}){1,2}(?!\d)|\d{1,7}"
_COUNT = re.compile(_NUMBER)
_SCORE = re.compile(rf"([-−–])?(?:(\d{{1,3}}(?:[.,]\d\d?)?) ?([kKM])\b|({_NUMBER}))")
_TITLE_IN_COUNT = re.compile(r"[“„«\"‘].*[”“»\"’]")


def count_in(line: str | None) -> int | None:
    """Return the number in a heading such as "1,204 thoughts on “Top 10”"."""
    line = _TITLE_IN_COUNT.sub("", line or "")
    if found := _COUNT.search(line):
        return int(re.sub(r"\D", "", found[0]))
    return 1 if line.lower().startswith("one ") else None


def score_in(line: str | None) -> int | None:
    """Return the number in a label such as "1,100 points", "–3" or "1.2k"."""
    found = _SCORE.search(line) if line else None
    if found is None:
        return None
    sign, short, unit, whole = found.groups()
    if whole:
        size = int(re.sub(r"\D", "", whole))
    else:
        size = round(float(short.replace(",", ".")) * (10**6 if unit == "M" else 1000))
    return -size if sign else size


def mean(values: Iterable[float]) -> float:
    """Return the mean of a few numbers. `statistics` is slower, and takes long to import."""
    numbers = list(values)
    return sum(numbers) / len(numbers)

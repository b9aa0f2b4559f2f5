"""Lay out line charts, which the template draws as SVG so that they need no script."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

import pandas as pd

from replytree.messages import pluralize

Curve = Sequence[tuple[float, float]]
_TICKS = 4


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(value: float) -> str:
    return f"{100 * value:.3g}%"


class Axis(NamedTuple):
    label: str
    format: Callable[[float], str] = number
    # For a range that the quantity itself fixes, such as the hours of a day.
    ticks: Sequence[float] = ()


class Scale(NamedTuple):
    ticks: Sequence[float]
    # Where the first and the last tick are drawn.
    start: float
    end: float

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


class Chart(NamedTuple):
    title: str
    curves: Mapping[str, Curve]
    x: Axis
    y: Axis
    # What the chart rests on, such as "120 comments in 9 threads".
    basis: str
    note: str = ""

    @property
    def scales(self) -> tuple[Scale, Scale]:
        xs, ys = zip(*(point for curve in self.curves.values() for point in curve), strict=True)
        return Scale(self.x.ticks or _ticks(xs), 62, 332), Scale(self.y.ticks or _ticks([0, *ys]), 150, 10)


def as_curve(values: "pd.Series[float]") -> Curve:
    known = values.dropna()
    return list(zip(map(float, known.index), map(float, known), strict=True))


def describe_basis(count: int, noun: str, threads: int) -> str:
    return f"{pluralize(int(count), noun)} in {pluralize(int(threads), 'thread')}"


def _ticks(values: Sequence[float]) -> list[float]:
    """Return round numbers that span the values."""
    # A sum of shares can pass 1 by a rounding error, which would cost a whole further step.
    low, high = round(min(values), 9), round(max(values), 9)
    rough = (high - low or 1) / _TICKS
    if all(float(value).is_integer() for value in values):
        rough = max(rough, 1)
    power = 10.0 ** floor(log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first, last = floor(round(low / step, 9)), ceil(round(high / step, 9))
    if last == first and low > 0:
        first -= 1
    return [step * count for count in range(first, max(last, first + 1) + 1)]

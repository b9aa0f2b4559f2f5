"""Lay out line charts, which the template draws as SVG so that they need no script."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, log10
from typing import NamedTuple

Curve = Sequence[tuple[float, float]]
_TICKS = 4


class Axis(NamedTuple):
    ticks: list[float]
    # Where the first and the last tick are drawn.
    start: float
    end: float

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(value: float) -> str:
    return f"{100 * value:.3g}%"


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    curves: Mapping[str, Curve]
    note: str = ""
    format_x: Callable[[float], str] = number
    format_y: Callable[[float], str] = number

    @cached_property
    def x(self) -> Axis:
        return Axis(_ticks([x for curve in self.curves.values() for x, _ in curve]), 52, 322)

    @cached_property
    def y(self) -> Axis:
        return Axis(_ticks([0, *(y for curve in self.curves.values() for _, y in curve)]), 150, 10)


def _ticks(values: Sequence[float]) -> list[float]:
    """Return round numbers that span the values."""
    low, high = min(values), max(values)
    rough = (high - low or 1) / _TICKS
    if all(float(value).is_integer() for value in values):
        rough = max(rough, 1)
    power = 10.0 ** floor(log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = floor(low / step)
    return [step * count for count in range(first, max(ceil(high / step), first + 1) + 1)]

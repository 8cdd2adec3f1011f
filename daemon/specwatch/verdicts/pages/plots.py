"""The geometry of charts. Places are in percent of the frame, so a chart fits any width and its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from specwatch.verdicts.pages.wording import number

# Lines are drawn on a square of this many units, in whole numbers.
UNITS = 1000


@dataclass(frozen=True)
class Scale:
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], margin: float = 0.05) -> "Scale":
        low, high = min(values), max(values)
        slack = margin * (high - low) if high - low > 1e-9 * abs(high) + 1e-30 else abs(high) / 10 + 1e-3
        return cls(low - slack, high + slack)

    def turned(self) -> "Scale":
        return Scale(self.end, self.start)

    def place(self, value: float) -> float:
        return round(100 * (value - self.start) / (self.end - self.start), 2)

    def units(self, values: Sequence[float]) -> list[float]:
        start, factor = self.start, UNITS / (self.end - self.start)
        return [(value - start) * factor for value in values]

    def ticks(self, most: int = 6) -> list[tuple[float, str]]:
        """Round values, each with its place."""
        low, high = sorted((self.start, self.end))
        power = 10 ** math.floor(math.log10((high - low) / most))
        step = next(size * power for size in (1, 2, 5, 10, 20) if size * power * most >= high - low)
        values = (count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1))
        return [(self.place(value), number(value, 10)) for value in values]


@dataclass(frozen=True)
class Line:
    style: str
    points: str


@dataclass(frozen=True)
class Dot:
    style: str
    x: float
    y: float
    title: str


@dataclass(frozen=True)
class Plot:
    description: str
    x_label: str
    y_label: str
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    lines: Sequence[Line]
    dots: Sequence[Dot] = ()


def lines(x: Sequence[float], curves: Sequence[tuple[str, Sequence[float]]], across: Scale, down: Scale) -> list[Line]:
    """Curves that share their x values, each given with its style."""
    # One format for all curves is several times quicker than formatting each point.
    form = " ".join(["%d,%%d"] * len(x)) % tuple(across.units(x))
    return [Line(style, form % tuple(down.units(y))) for style, y in curves]

"""Line charts as coordinates, which `templates/charts.html` draws as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

COLOURS = ("#2f7fd0", "#e26e2c", "#2a9d76", "#b560b8", "#c9a015", "#d1495b", "#8a6b4a", "#3bb3c9")
GREY = "#9aa1ad"
SENTIMENT_COLOURS = {"positive": COLOURS[0], "negative": COLOURS[1], "neutral": GREY}


class Point(NamedTuple):
    x: float
    y: float
    hint: str
    interval: tuple[float, float] | None = None
    mark: str = ""  # a point with a mark gets a ring, and these words beside it


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    log: bool = False

    def place(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end."""
        low, high, value = (math.log(v) if self.log else v for v in (self.low, self.high, value))
        return (value - low) / (high - low) if high > low else 0.5


def percent_axis(title: str, values: Sequence[float]) -> Axis:
    """Round percentages around these fractions."""
    low = min(*values, 0.999)  # so that no tick is above 100%
    ticks = [(tick / 100, f"{tick:g}%") for tick in _round_ticks(100 * low, 100 * max(values), 0.5)]
    return Axis(title, ticks[0][0], ticks[-1][0], ticks)


def loss_axis(title: str, values: Sequence[float]) -> Axis:
    """Round numbers around these values."""
    ticks = [(tick, f"{tick:g}") for tick in _round_ticks(min(values), max(values), 0.001)]
    return Axis(title, ticks[0][0], ticks[-1][0], ticks)


def _round_ticks(low: float, high: float, least_step: float) -> list[float]:
    """Two to seven multiples of 1, 2 or 5 times a power of ten, from `low` or below to `high` or above."""
    steps = (factor * 10.0**power for power in count(-3) for factor in (1, 2, 5))
    step = next(step for step in steps if step >= least_step and high - low <= 5 * step)
    first = math.floor(low / step)
    return [step * index for index in range(first, max(math.ceil(high / step), first + 1) + 1)]


def number_axis(title: str, values: Sequence[float]) -> Axis:
    """Ticks at the values, as far as their labels fit; logarithmic where they span a factor of 20."""
    low, high = min(values), max(values)
    axis = Axis(title, low, high, [], log=low > 0 and high >= 20 * low)
    for value in sorted(set(values)):
        if not axis.ticks or axis.place(value) - axis.place(axis.ticks[-1][0]) >= 0.14:
            axis.ticks.append((value, f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"))
    return axis


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    lines: dict[str, list[Point]]
    diagonal: bool = False  # with the line y = x
    colours: Sequence[str] = COLOURS  # of the lines
    levels: dict[str, Point] = field(default_factory=dict)  # for some lines, a value to draw beside the plot


def label_colours(labels: Sequence[str]) -> dict[str, str]:
    """Sentiments have their own colours. The other labels take the rest in order, and then grey."""
    own = [SENTIMENT_COLOURS.get(label.lower()) for label in labels]
    free = (colour for colour in COLOURS if colour not in own)
    return {label: colour or next(free, GREY) for label, colour in zip(labels, own, strict=True)}

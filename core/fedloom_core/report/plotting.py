"""Where a chart's ticks and lines go, in the coordinates of its SVG."""

import math
from dataclasses import dataclass

from fedloom_core.report.exhibits import Axis, Chart, Curve

MOST_POINTS = 250  # of a curve: about one for each pixel and a half
_FEW_POINTS = 30  # up to which each gets a dot
_LARGEST = 1e300  # so that the distance between two points is a float
_WIDTH, _HEIGHT, _TOP, _RIGHT, _BOTTOM = 420, 290, 10, 400, 246
_LETTER_WIDTH = 6.5
_SUFFIXES = ((1e9, "bn"), (1e6, "M"), (1e3, "k"))

Point = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    """From the first tick to the last, which enclose the values."""

    ticks: list[float]
    labels: list[str]

    @classmethod
    def over(cls, values: list[float], axis: Axis) -> Scale:
        low, high = min(values, default=0), max(values, default=1)
        if high - low <= max(1e-9 * abs(high), 1 / _LARGEST):
            margin = 1 if axis.unit == "whole" else max(abs(high) / 10, 1e-3)
            low, high = low - margin * (low != 0), high + margin
        step = _round_step(max((high - low) / 6, axis.unit == "whole"))
        first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
        ticks = [step * k for k in range(first, last + 1)]
        return cls(ticks, _labels(ticks, step, axis))

    def place(self, value: float, start: float, end: float) -> float:
        along = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + along * (end - start), 1)


@dataclass(frozen=True)
class Line:
    name: str
    style: str
    points: list[Point]
    dotted: bool


@dataclass(frozen=True)
class Plot:
    left: float
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line]
    width: int = _WIDTH
    height: int = _HEIGHT
    top: int = _TOP
    right: int = _RIGHT
    bottom: int = _BOTTOM


def plot(chart: Chart) -> Plot:
    drawn = [(curve, points) for curve in chart.curves if (points := _points(curve))]
    across = Scale.over([x for _, points in drawn for x, _ in points], chart.x)
    up = Scale.over([y for _, points in drawn for _, y in points], chart.y)
    left = 28 + _LETTER_WIDTH * max(map(len, up.labels))

    def place(x: float, y: float) -> Point:
        return across.place(x, left, _RIGHT), up.place(y, _BOTTOM, _TOP)

    lines = [
        Line(
            curve.name,
            "guide" if curve.guide else f"series-{number % 4}",
            [place(*point) for point in points],
            dotted=len(points) <= _FEW_POINTS and not curve.guide,
        )
        for number, (curve, points) in enumerate(drawn)
    ]
    x_ticks = [(place(t, 0)[0], text) for t, text in zip(across.ticks, across.labels, strict=True)]
    y_ticks = [(place(0, t)[1], text) for t, text in zip(up.ticks, up.labels, strict=True)]
    crowded = _LETTER_WIDTH * sum(len(text) + 1 for text in across.labels) > _RIGHT - left
    return Plot(left, x_ticks[:: 1 + crowded], y_ticks, lines)


def _points(curve: Curve) -> list[Point]:
    pairs = zip(curve.x, curve.y, strict=True)
    points = [(x, y) for x, y in pairs if y is not None and abs(x) + abs(y) < _LARGEST]
    if len(points) <= MOST_POINTS:
        return points
    return [points[k * (len(points) - 1) // (MOST_POINTS - 1)] for k in range(MOST_POINTS)]


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))


def _labels(ticks: list[float], step: float, axis: Axis) -> list[str]:
    """With as many digits as it takes to tell them apart."""
    largest = max(map(abs, ticks))
    if largest >= 1e12 or largest < 1e-4:
        digits = math.floor(math.log10(largest) - math.log10(step)) + 2
        return [f"{tick:.{digits}g}".replace("-", "−") for tick in ticks]
    unit, suffix = next(((u, s) for u, s in _SUFFIXES if largest >= 10 * u), (1.0, ""))
    if axis.unit == "share":
        unit, suffix = 0.01, "%"
    decimals = max(0, -math.floor(math.log10(step / unit) + 1e-9))
    return [f"{tick / unit:,.{decimals}f}{suffix}".replace("-", "−") for tick in ticks]

"""A whole column as floats, with the cells that cannot be. Only rows that are used are refused."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fedloom_core.arrays import Flags, Floats, Integers
from fedloom_core.data.dates import Dates
from fedloom_core.data.numerals import Numerals
from fedloom_core.spec.reading import WHERE_TO_SET, DateOrder

MAX_MAGNITUDE = 1e100  # Sums of squares then stay finite.

_SET_DECIMAL = f'set `decimal` to "." or "," {WHERE_TO_SET}'
_SET_DATES = f'set `dates` to "day-first" or "month-first" {WHERE_TO_SET}'
_CORRECT = "correct or empty it, or exclude the column"

Fault = tuple[Flags, str]


@dataclass(frozen=True)
class Values:
    floats: Floats
    faults: list[Fault]
    units: pl.Series | None = None


def typed_values(floats: Floats) -> Values:
    return Values(floats, _too_large(floats))


def written_values(numerals: Numerals, mark: str | None) -> Values:
    faults = []
    if mark is None:
        problem = f"has numbers in which a point or comma can be read two ways; {_SET_DECIMAL}"
        faults.append((numerals.doubtful().to_numpy(), problem))
    column = numerals.values(mark or ".")
    if column.has_nulls() and (unread := numerals.filled & column.is_null()).any():
        junk = ~numerals.readable() & unread
        faults.append((junk.to_numpy(), f"has a cell that is not a number; {_CORRECT}"))
        problem = f"has a number with the other decimal mark; correct it, or {_SET_DECIMAL}"
        faults.append((unread.to_numpy(), problem))
    floats = column.to_numpy()
    return Values(floats, faults + _too_large(floats), numerals.units())


def date_values(dates: Dates, order: DateOrder | None, codes: Integers) -> Values:
    """`codes` are each row's position among the spellings."""
    days = dates.values(order)
    faults = [
        (dates.filled & ~dates.readable, f"has a cell that is not a date; {_CORRECT}"),
        (np.isinf(days), "has a date whose century cannot be told; write years with four digits"),
        (
            dates.doubtful & (order is None),
            f"has dates in which the day or the month could come first; {_SET_DATES}",
        ),
        (
            dates.readable & np.isnan(days),
            f"has a date with day and month in the other order; correct it, or {_SET_DATES}",
        ),
    ]
    return Values(days[codes], [(flags[codes], text) for flags, text in faults if flags.any()])


def _too_large(floats: Floats) -> list[Fault]:
    extremes = np.fmax.reduce(floats, initial=0), -np.fmin.reduce(floats, initial=0)
    if max(extremes) <= MAX_MAGNITUDE:
        return []
    problem = f"has a value that is infinite or beyond {MAX_MAGNITUDE:g}; correct or empty it"
    return [(np.abs(floats) > MAX_MAGNITUDE, problem)]

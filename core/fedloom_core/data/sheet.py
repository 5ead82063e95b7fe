"""What a whole table's cells say about each column's kind, decimal mark and order of dates.

These are settled on all the rows, so that every subset reads alike, and only on request, so that
a column which no job uses cannot stop one.
"""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.dates import Dates, days, is_filled
from fedloom_core.data.grid import Grid
from fedloom_core.data.names import Names
from fedloom_core.data.numerals import FEW_ROWS, Numerals, trimmed, without_missing
from fedloom_core.data.values import Values, date_values, typed_values, written_values
from fedloom_core.spec.reading import DateOrder

_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?")

# Each row's position among the column's trimmed spellings, which are None for blanks.
Categories = tuple[Integers, list[str | None]]


@dataclass(eq=False, repr=False)
class Sheet:
    grid: Grid
    ids: pl.Series
    id_columns: list[str]
    decimal: str | None
    order: DateOrder | None
    _is_numeric: dict[str, bool] = field(default_factory=dict)
    _numerals: dict[str, Numerals] = field(default_factory=dict)
    _numbers: dict[str, Values] = field(default_factory=dict)
    _categories: dict[str, Categories] = field(default_factory=dict)
    _dates: dict[str, Dates] = field(default_factory=dict)
    _days: dict[tuple[str, DateOrder | None], Values] = field(default_factory=dict)

    @cached_property
    def names(self) -> Names:
        return Names(self.grid.names, self.grid.source)

    def numerals(self, name: str) -> Numerals:
        if name not in self._numerals:
            self._numerals[name] = Numerals(self.grid.cells(name), self.grid.among_text.get(name))
        return self._numerals[name]

    def numbers(self, name: str) -> Values:
        if name not in self._numbers:
            if name in self.grid.numbers:
                self._numbers[name] = typed_values(self.grid.numbers[name])
            elif self.decimal == "." and (few := _few_plain(self.grid.cells(name))) is not None:
                self._numbers[name] = typed_values(few)
            else:
                self._numbers[name] = written_values(self.numerals(name), self.mark(name))
        return self._numbers[name]

    def categories(self, name: str) -> Categories:
        if name not in self._categories:
            self._categories[name] = _categories(self.grid, name)
        return self._categories[name]

    def days(self, name: str, usual: DateOrder | None) -> Values:
        if (name, usual) not in self._days:
            dates, order = self._read_dates(name), self.order_of(name, usual)
            self._days[name, usual] = date_values(dates, order, self.categories(name)[0])
        return self._days[name, usual]

    def is_numeric(self, name: str) -> bool:
        """True also for numbers with some junk among them, which must not pass as categories."""
        if name not in self._is_numeric:
            self._is_numeric[name] = name in self.grid.numbers or self._reads_as_numbers(name)
        return self._is_numeric[name]

    def _reads_as_numbers(self, name: str) -> bool:
        cells = self.grid.cells(name)
        # Text is told by its few spellings, without parsing every row.
        if len(cells) > FEW_ROWS and not Numerals(cells.head(FEW_ROWS)).readable().any():
            spellings = pl.Series(self.categories(name)[1], dtype=pl.String)
            if spellings.count() and not Numerals(spellings).readable().any():
                return False
        numerals = self.numerals(name)
        readable = numerals.readable()
        if not readable.any():
            return not numerals.filled.any() and not without_missing(cells).count()
        junk = cells.filter(numerals.filled & ~readable)
        if junk.is_empty():
            return True
        levels = cells.filter(readable).n_unique()
        if levels <= 20 and (junk.unique_counts() >= 10).all():
            return False  # A scale such as 0, 1, 2, 3+.
        return 4 * len(junk) <= readable.sum() or 10 * junk.n_unique() <= levels

    def is_date(self, name: str) -> bool:
        """True also for dates with some junk among them. Bare digits are numbers."""
        if name in self.grid.numbers:
            return False
        codes, spellings = self.categories(name)
        sample = filter(is_filled, spellings[:: len(spellings) // FEW_ROWS + 1])
        if all(all(map(math.isnan, days(text or ""))) for text in sample):
            return False
        dates, rows = self._read_dates(name), np.bincount(codes, minlength=len(spellings))
        if all(str(spellings[k]).isdigit() for k in np.flatnonzero(dates.readable)):
            return False
        junk = dates.filled & ~dates.readable
        is_mostly_dates = 4 * rows[junk].sum() <= rows[dates.readable].sum()
        return bool(is_mostly_dates or 10 * junk.sum() <= dates.readable.sum())

    def mark(self, name: str) -> str | None:
        """The column's decimal mark, or None if it matters and nothing tells."""
        numerals = self.numerals(name)
        if mark := self.decimal or numerals.evident_mark:
            return mark
        if not numerals.doubtful().any():
            return "."
        if self._evident_marks:
            return min(self._evident_marks) if len(self._evident_marks) == 1 else None
        # Whatever separates fields by commas writes 1.234 for a number near one.
        has_commas = self.grid.cells(name).str.contains(",", literal=True).any()
        return "." if self.grid.separator == "," and not has_commas else None

    def order_of(self, name: str, usual: DateOrder | None = None) -> DateOrder | None:
        """Whether the day or the month comes first, if that matters and something tells."""
        dates = self._read_dates(name)
        if order := self.order or dates.evident_order:
            return order
        if not dates.doubtful.any():
            return None
        others = (self._read_dates(n).evident_order for n in self.grid.names if self.is_date(n))
        orders = {order for order in others if order}
        return orders.pop() if len(orders) == 1 else usual

    def _read_dates(self, name: str) -> Dates:
        if name not in self._dates:
            self._dates[name] = Dates(self.categories(name)[1])
        return self._dates[name]

    @cached_property
    def _evident_marks(self) -> set[str]:
        written = (n for n in self.grid.names if n not in (*self.id_columns, *self.grid.numbers))
        marks = (self.numerals(name).evident_mark for name in written if self.is_numeric(name))
        return {*self.grid.marks, *filter(None, marks)}


def _few_plain(cells: pl.Series) -> Floats | None:
    if len(cells) > FEW_ROWS:
        return None
    texts = cells.to_list()
    is_plain = all(text is None or _PLAIN.fullmatch(text) for text in texts)
    return np.array([float(text or "nan") for text in texts]) if is_plain else None


def _categories(grid: Grid, name: str) -> Categories:
    if len(grid.lines) <= FEW_ROWS:
        seen: dict[str | None, int] = {}
        codes = [seen.setdefault(cell, len(seen)) for cell in grid.cells(name).to_list()]
        return np.array(codes, np.int64), list(map(trimmed, seen))
    positions, spellings = grid.pack(name)
    blank = [None] if positions.has_nulls() else []
    positions = positions.cast(pl.UInt32).fill_null(len(spellings)).shrink_dtype()
    return positions.to_numpy(), [*without_missing(spellings).to_list(), *blank]

"""A whole file's cells, and what they say about each column's kind and decimal mark.

These are settled on all the rows, so that every subset reads alike, and only on request, so that
a column which no job uses cannot stop one.
"""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from fedloom_core.arrays import Integers
from fedloom_core.data.names import Names
from fedloom_core.data.numerals import Numerals, without_missing


@dataclass(eq=False)
class Sheet:
    source: str
    columns: dict[str, pl.Series] = field(repr=False)
    lines: Integers = field(repr=False)
    id_column: str
    separator: str
    decimal: str | None
    _numerals: dict[str, Numerals] = field(default_factory=dict, repr=False)

    @cached_property
    def names(self) -> Names:
        return Names(list(self.columns), self.source)

    def numerals(self, name: str) -> Numerals:
        if name not in self._numerals:
            self._numerals[name] = Numerals(self.columns[name])
        return self._numerals[name]

    def is_numeric(self, name: str) -> bool:
        """True also for numbers with some junk among them, which must not pass as categories."""
        numerals = self.numerals(name)
        readable = numerals.readable()
        if not readable.any():
            return not numerals.filled.any() and not without_missing(self.columns[name]).count()
        junk = self.columns[name].filter(numerals.filled & ~readable)
        if junk.is_empty():
            return True
        levels = self.columns[name].filter(readable).n_unique()
        if levels <= 20 and (junk.unique_counts() >= 10).all():
            return False  # A scale such as 0, 1, 2, 3+.
        return 4 * len(junk) <= readable.sum() or 10 * junk.n_unique() <= levels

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
        has_commas = self.columns[name].str.contains(",", literal=True).any()
        return "." if self.separator == "," and not has_commas else None

    @cached_property
    def _evident_marks(self) -> set[str]:
        numeric = (n for n in self.columns if n != self.id_column and self.is_numeric(n))
        return {mark for name in numeric if (mark := self.numerals(name).evident_mark)}

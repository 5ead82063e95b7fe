"""A table's cells as their source holds them, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fedloom_core.arrays import Flags, Floats, Integers


@dataclass(eq=False, repr=False)
class Grid:
    """A column is in `numbers` or in `texts`, or else `spell` makes its text when it is needed."""

    source: str
    names: list[str]
    lines: Integers
    texts: dict[str, pl.Series]
    numbers: dict[str, Floats] = field(default_factory=dict)
    spell: Callable[[list[str]], list[pl.Series]] = lambda names: []
    among_text: dict[str, pl.Series] = field(default_factory=dict)  # typed numbers, else null
    exact_below: dict[str, float] = field(default_factory=dict)  # for whole numbers kept as floats
    marks: frozenset[str] = frozenset()  # the decimal marks that `numbers` were written with
    separator: str = ","
    unit: str = "row"
    _packed: dict[str, pl.Series] = field(default_factory=dict)

    def cells(self, name: str) -> pl.Series:
        """As untrimmed text."""
        if name in self._packed:
            return self._packed[name].cast(pl.String)
        self.load([name])
        return self.texts[name]

    def pack(self, name: str) -> tuple[pl.Series, pl.Series]:
        """Each row's position among the column's spellings, and those. It is kept in that form."""
        cells = self.cells(name)
        spellings = cells.drop_nulls().unique()
        self._packed[name] = cells.cast(pl.Enum(spellings))
        self.texts.pop(name, None)
        return self._packed[name].to_physical(), spellings

    def load(self, names: list[str]) -> None:
        if needed := [
            name for name in names if name not in self.texts and name not in self._packed
        ]:
            self.texts.update(zip(needed, self.spell(needed), strict=True))

    def place(self, rows: Flags | list[int]) -> str:
        lines = self.lines[rows]
        if len(lines) == 1:
            return f"{self.unit} {lines[0]}"
        parts = [*map(str, lines[:5]), *([f"{len(lines) - 5:,} more"] if len(lines) > 5 else [])]
        return f"{self.unit}s {', '.join(parts[:-1])} and {parts[-1]}"

    def without_empty_rows(self, likely_filled: str) -> Grid:
        empty = np.flatnonzero(blank(self.cells(likely_filled)).to_numpy())
        for name in self.names:
            if not len(empty):
                return self
            if name in self.numbers:
                empty = empty[np.isnan(self.numbers[name][empty])]
            else:
                empty = empty[blank(self.cells(name).gather(empty)).to_numpy()]
        keep = np.ones(len(self.lines), np.bool_)
        keep[empty] = False
        # Empty lines at the end are usual, and need no copy.
        rows = slice(int(keep.sum())) if not keep[int(keep.sum()) :].any() else keep
        spell = self.spell
        return replace(
            self,
            lines=self.lines[rows],
            texts={name: cells.filter(keep) for name, cells in self.texts.items()},
            numbers={name: values[rows] for name, values in self.numbers.items()},
            among_text={name: values.filter(keep) for name, values in self.among_text.items()},
            spell=lambda names: [cells.filter(keep) for cells in spell(names)],
        )


def blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() == "").fill_null(True)

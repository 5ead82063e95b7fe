"""A party's rows, with columns as numbers, dates or text on request."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from fedloom_core.arrays import Flags, Floats, Integers
from fedloom_core.data.sheet import Categories, Sheet
from fedloom_core.data.values import Values
from fedloom_core.errors import FedloomError
from fedloom_core.spec.reading import DateOrder


@dataclass(frozen=True, eq=False)
class Table:
    """Made by `read_table`. `names` are the columns other than the id."""

    names: list[str]
    _sheet: Sheet = field(repr=False)
    _rows: Integers | range = field(repr=False)

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def ids(self) -> list[str]:
        return self.id_column.to_list()

    @property
    def id_column(self) -> pl.Series:
        """The `ids` with no Python object for each, which a long list has no room for."""
        return self._sheet.ids[self._index]

    def find(self, name: str) -> str:
        """The header's spelling of a column, ignoring letter case and stray spaces."""
        return self._sheet.names.find(name)

    def take(self, rows: Integers) -> Table:
        return Table(self.names, self._sheet, self._positions[rows])

    def part(self, rows: slice) -> Table:
        return Table(self.names, self._sheet, self._rows[rows])

    def is_numeric(self, name: str) -> bool:
        """Judged on the whole file. True if nearly all numbers: `numbers` then names the rest."""
        return self._sheet.is_numeric(self.find(name))

    def is_date(self, name: str) -> bool:
        """Judged on the whole file. True if nearly all dates: `dates` then names the rest."""
        return not self.is_numeric(name) and self._sheet.is_date(self.find(name))

    def numbers(self, name: str, copy: bool = True) -> Floats:
        """Finite values, and NaN for blanks. Unless they are a `copy`, they must not be changed."""
        column = self._sheet.numbers(name := self.find(name))
        values = self._checked(name, column)
        if column.units is not None:
            self._check_units(name, column.units[self._index], values)
        return values.copy() if copy and isinstance(self._rows, range) else values

    def dates(self, name: str, usual: DateOrder | None = None) -> Floats:
        """Days since 1970, and NaN for blanks. The `usual` order holds if the file shows none."""
        return self._checked(name, self._sheet.days(self.find(name), usual)).copy()

    def date_order(self, name: str) -> DateOrder | None:
        return self._sheet.order_of(self.find(name))

    def texts(self, name: str) -> list[str | None]:
        """Trimmed cells, and None for blanks and markers such as `NA`."""
        codes, spellings = self.categories(name)
        return list(map(spellings.__getitem__, codes.tolist()))

    def categories(self, name: str) -> Categories:
        """The `texts` as positions in a list of spellings, which may hold more than are used."""
        codes, spellings = self._sheet.categories(self.find(name))
        if len(spellings) <= len(self):
            return codes[self._index], spellings
        used, codes = np.unique(codes[self._index], return_inverse=True)
        return codes, [spellings[code] for code in used.tolist()]

    def cells(self) -> dict[str, list[str | None]]:
        return {name: column.to_list() for name, column in self.columns().items()}

    def columns(self) -> dict[str, pl.Series]:
        """Every column, the id too, as the file has it but trimmed and with decimal points."""
        self._sheet.grid.load(names := self._sheet.grid.names)
        return {name: self._cells(name)[self._index] for name in names}

    def refuse(self, name: str, faulty: Flags, problem: str) -> None:
        """If any row is faulty, raise "column `name` <problem>", with lines and cells as detail."""
        if not faulty.any():
            return
        name, rows, grid = self.find(name), np.unique(self._positions[faulty]), self._sheet.grid
        cells = grid.cells(name)
        shown = [f"{grid.place([i])}: `{(cells[i] or '').strip()[:60]}`" for i in rows[:3].tolist()]
        more = f", and {len(rows) - 3:,} more" if len(rows) > 3 else ""
        detail = f"{grid.source}, {', '.join(shown)}{more}"
        raise FedloomError(f"column `{name}` {problem}", detail=detail)

    @property
    def _index(self) -> Integers | slice:
        rows = self._rows
        return slice(rows.start, rows.stop) if isinstance(rows, range) else rows

    @cached_property
    def _positions(self) -> Integers:
        rows = self._rows
        return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows

    def _checked(self, name: str, column: Values) -> Floats:
        for faulty, problem in column.faults:
            self.refuse(name, faulty[self._index], problem)
        return column.floats[self._index]

    def _check_units(self, name: str, units: pl.Series, values: Floats) -> None:
        if not units.count():
            return
        usual = units.drop_nulls().mode().sort()[0]
        # A bare 12 among prices is a price, but among percentages it may be 12% or 1200%.
        odd = (units != usual).fill_null(usual == "%").to_numpy() & (np.abs(values) > 0)
        self.refuse(name, odd, "mixes units, such as two currencies; write it all in one")

    def _cells(self, name: str) -> pl.Series:
        sheet, grid = self._sheet, self._sheet.grid
        cells = grid.cells(name).str.strip_chars().replace("", None)
        if name in sheet.id_columns or (name in grid.numbers and "," not in grid.marks):
            return cells
        if not sheet.is_numeric(name) or sheet.mark(name) != ",":
            return cells
        pointed = cells.str.replace_all(r"([0-9])[.\s'’]([0-9])", "$1$2").str.replace(",", ".")
        is_written = sheet.numerals(name).values(",").is_not_null()
        if name in grid.among_text:
            is_written &= grid.among_text[name].is_null()
        return pointed.zip_with(is_written, cells)

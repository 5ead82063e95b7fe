"""A party's rows, with columns as numbers or text on request."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fedloom_core.arrays import Flags, Floats, Integers
from fedloom_core.data.numerals import without_missing
from fedloom_core.data.sheet import Sheet
from fedloom_core.errors import FedloomError

MAX_MAGNITUDE = 1e100  # Sums of squares then stay finite.

_SET_DECIMAL = 'set `decimal` to "." or "," under this party\'s table in the job file'


@dataclass(frozen=True, eq=False)
class Table:
    """Made by `read_table`. `names` are the columns other than the id."""

    ids: list[str] = field(repr=False)
    names: list[str]
    _sheet: Sheet = field(repr=False)
    _rows: Integers = field(repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, name: str) -> str:
        """The header's spelling of a column, ignoring letter case and stray spaces."""
        return self._sheet.names.find(name)

    def take(self, rows: Integers) -> "Table":
        ids = [self.ids[row] for row in rows.tolist()]
        return Table(ids, self.names, self._sheet, self._rows[rows])

    def is_numeric(self, name: str) -> bool:
        """Judged on the whole file. True if nearly all numbers: `numbers` then names the rest."""
        return self._sheet.is_numeric(self.find(name))

    def numbers(self, name: str) -> Floats:
        """Finite values, and NaN for blanks."""
        name = self.find(name)
        numerals, mark = self._sheet.numerals(name), self._sheet.mark(name)
        if mark is None:
            problem = f"has numbers in which a point or comma can be read two ways; {_SET_DECIMAL}"
            self.refuse(name, self._flags(numerals.doubtful()), problem)
        column = numerals.values(mark or ".")
        if (unread := numerals.filled & column.is_null()).any():
            problem = "has a cell that is not a number; correct or empty it, or exclude the column"
            self.refuse(name, self._flags(~numerals.readable() & unread), problem)
            problem = f"has a number with the other decimal mark; correct it, or {_SET_DECIMAL}"
            self.refuse(name, self._flags(unread), problem)
        values: Floats = column.to_numpy()[self._rows]
        problem = f"has a value that is infinite or beyond {MAX_MAGNITUDE:g}; correct or empty it"
        self.refuse(name, np.abs(values) > MAX_MAGNITUDE, problem)
        if (units := numerals.units()) is not None:
            self._check_units(name, units.gather(self._rows), values)
        return values

    def texts(self, name: str) -> list[str | None]:
        """Trimmed cells, and None for blanks and markers such as `NA`."""
        return without_missing(self._sheet.columns[self.find(name)].gather(self._rows)).to_list()

    def cells(self) -> dict[str, list[str | None]]:
        """Every column, the id too, as the file has it but trimmed and with decimal points."""
        return {
            name: self._cells(name).gather(self._rows).to_list() for name in self._sheet.columns
        }

    def refuse(self, name: str, faulty: Flags, problem: str) -> None:
        """If any row is faulty, raise "column `name` <problem>", with lines and cells as detail."""
        if not faulty.any():
            return
        name, rows = self.find(name), np.unique(self._rows[faulty])
        cells, lines = self._sheet.columns[name], self._sheet.lines
        shown = [f"line {lines[i]}: `{(cells[i] or '').strip()[:60]}`" for i in rows[:3].tolist()]
        more = f", and {len(rows) - 3:,} more" if len(rows) > 3 else ""
        detail = f"{self._sheet.source}, {', '.join(shown)}{more}"
        raise FedloomError(f"column `{name}` {problem}", detail=detail)

    def _flags(self, flags: pl.Series) -> Flags:
        return flags.to_numpy()[self._rows]

    def _check_units(self, name: str, units: pl.Series, values: Floats) -> None:
        if not units.count():
            return
        usual = units.drop_nulls().mode().sort()[0]
        # A bare 12 among prices is a price, but among percentages it may be 12% or 1200%.
        odd = (units != usual).fill_null(usual == "%").to_numpy() & (np.abs(values) > 0)
        self.refuse(name, odd, "mixes units, such as two currencies; write it all in one")

    def _cells(self, name: str) -> pl.Series:
        sheet = self._sheet
        cells = sheet.columns[name].str.strip_chars().replace("", None)
        if name == sheet.id_column or not sheet.is_numeric(name) or sheet.mark(name) != ",":
            return cells
        pointed = cells.str.replace_all(r"([0-9])[.\s'’]([0-9])", "$1$2").str.replace(",", ".")
        return pointed.zip_with(sheet.numerals(name).values(",").is_not_null(), cells)

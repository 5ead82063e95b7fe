"""Numbers as people write them: 1250.5, 1.250,50 €, (1,250.50), 12 %."""

from dataclasses import dataclass
from typing import Self

import polars as pl

MARKS = (".", ",")

_MISSING = ["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "nan", "\\n"]
_NO_NUMBER = [*_MISSING, "none", "-", "--", "–", "—", "."]
_UNIT = r"%|(?:US|AU|CA|NZ|HK|[ACRS])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|kr\.?|zł|Kč"


def without_missing(cells: pl.Series, markers: list[str] = _MISSING) -> pl.Series:
    """Trimmed cells, null where they hold nothing or a marker for nothing."""
    cell = pl.first().str.strip_chars()
    return cells.to_frame().select(pl.when(~cell.str.to_lowercase().is_in(markers)).then(cell))[
        :, 0
    ]


@dataclass(frozen=True)
class Numerals:
    """A column read with each decimal mark. A value is null where its cell does not fit."""

    filled: pl.Series
    values: dict[str, pl.Series]
    units: pl.Series | None = None

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        point = cells.cast(pl.Float64, strict=False)
        if point.null_count() > cells.null_count():
            cells = without_missing(cells, _NO_NUMBER)
            point = cells.cast(pl.Float64, strict=False)
        if point.null_count() > cells.null_count():
            return cls._decorated(cells)
        point = point.fill_nan(None)
        return cls(point.is_not_null(), {".": point, ",": _plain_with_comma(cells, point)})

    @classmethod
    def _decorated(cls, cells: pl.Series) -> Self:
        # Patterns are slow, and a column of words has few different cells.
        spellings = cells.drop_nulls().unique()
        cell = pl.first()
        unit = cell.str.extract(f"({_UNIT})")
        read = spellings.to_frame().select(*(_value(cell, m).alias(m) for m in MARKS), unit=unit)
        read = read.select(pl.all().gather(_positions(cells, spellings)))
        return cls(cells.is_not_null(), {mark: read[mark] for mark in MARKS}, read["unit"])

    def readable(self) -> pl.Series:
        return self.values["."].is_not_null() | self.values[","].is_not_null()

    def evident_mark(self) -> str | None:
        """The decimal mark that fits more of the cells, if one does."""
        point, comma = (self.values[mark].count() for mark in MARKS)
        return None if point == comma else "." if point > comma else ","

    def doubtful(self) -> pl.Series:
        """The cells whose value depends on the decimal mark."""
        return self.values["."].ne_missing(self.values[","])


def _positions(cells: pl.Series, spellings: pl.Series) -> pl.Series:
    return cells.cast(pl.Enum(spellings)).to_physical().cast(pl.UInt32)


def _plain_with_comma(cells: pl.Series, point: pl.Series) -> pl.Series:
    """Cells that all read as Python floats, read with a point as the thousands separator."""
    pointed = cells.str.contains(".", literal=True)
    if not pointed.any():
        return point
    size = point.abs()
    grouped = pointed & (size >= 1) & (size < 1000) & (cells.str.slice(-4, 1) == ".")
    grouped &= ~cells.str.contains_any(["e", "E"]) if grouped.any() else grouped
    value = pl.when(~pointed).then(point).when(grouped).then((point * 1000).round())
    return pl.select(value).to_series()


def _value(cell: pl.Expr, mark: str) -> pl.Expr:
    other = "," if mark == "." else "."
    bare = (
        cell.str.replace_all(r"\s", " ")
        .str.replace_all("[−–]", "-")
        .str.replace(rf"^([-+(]*) ?(?:{_UNIT}) ?|  ?(?:{_UNIT})(\)?)$|(?:{_UNIT})(\)?)$", "$1$2$3")
        .str.replace(r"^\( ?(.*?) ?\)$|^(.*[0-9])-$", "-$1$2")
    )
    group = f"[{other} '’]"
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    if mark == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    number = f"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    fits = bare.str.contains(f"^[-+]?(?:{number}|(?i:inf|infinity))$")
    value = bare.str.replace_all(group, "").str.replace(",", ".").cast(pl.Float64, strict=False)
    return pl.when(fits).then(pl.when(cell.str.contains("%")).then(value / 100).otherwise(value))

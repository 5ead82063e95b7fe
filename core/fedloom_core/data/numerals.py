"""Numbers as people write them: 1250.5, 1.250,50 €, (1,250.50), 12 %."""

from functools import cached_property

import polars as pl

MARKS = (".", ",")
FEW_ROWS = 500  # Python then beats the fixed cost of calling polars.

_MISSING = ("", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "nan", "\\n")
_NO_NUMBER = (*_MISSING, "none", "-", "--", "–", "—", ".")
_UNIT = r"%|(?:US|AU|CA|NZ|HK|[ACRS])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|kr\.?|zł|Kč"
_TO_ASCII = dict(zip("０１２３４５６７８９．，％＋－−–’", "0123456789.,%+---'", strict=True))


def without_missing(cells: pl.Series, markers: tuple[str, ...] = _MISSING) -> pl.Series:
    """Trimmed cells, null where they hold nothing or a marker for nothing."""
    if len(cells) <= FEW_ROWS:
        return pl.Series(cells.name, [trimmed(c, markers) for c in cells.to_list()], pl.String)
    cells = cells.str.strip_chars()
    short = cells.filter(cells.str.len_bytes() <= max(map(len, markers))).unique()
    found = short.filter(short.str.to_lowercase().is_in(markers))
    return cells.set(cells.is_in(found.to_list()), None) if len(found) else cells


def trimmed(cell: str | None, markers: tuple[str, ...] = _MISSING) -> str | None:
    """As `without_missing`, for one cell."""
    text = (cell or "").strip()
    return None if text.lower() in markers else text


def plainly_written(cells: pl.Series, mark: str) -> pl.Series | None:
    """The numbers, if all are bare digits with this decimal mark, or with none for the mark ""."""
    if cells.dtype != pl.String:
        return cells
    if mark == "," and cells.str.contains(".", literal=True).any():
        return None
    kind = pl.Float64 if mark else pl.Int64
    cells = cells.str.replace(",", ".", literal=True) if mark == "," else cells
    values = cells.cast(kind, strict=False)
    if values.count() < cells.count():
        cells = without_missing(cells, _NO_NUMBER)
        values = cells.cast(kind, strict=False)
    return values if values.count() == cells.count() else None


class Numerals:
    """A column read with either decimal mark. A value is null where its cell does not fit."""

    def __init__(self, cells: pl.Series, typed: pl.Series | None = None) -> None:
        """`typed` has the cells that their source holds as numbers, which need no mark."""
        self._typed = typed
        cells = cells if typed is None else cells.set(typed.is_not_null(), None)
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() > cells.null_count():
            cells = without_missing(cells, _NO_NUMBER)
            plain = cells.cast(pl.Float64, strict=False)
        self._cells = cells
        self._plain = plain.fill_nan(None) if plain.null_count() == cells.null_count() else None
        self.filled = (cells if self._plain is None else self._plain).is_not_null()
        if typed is not None:
            self.filled |= typed.is_not_null()

    def values(self, mark: str) -> pl.Series:
        written = self._written(mark)
        return written if self._typed is None else self._typed.fill_null(written)

    def _written(self, mark: str) -> pl.Series:
        if self._plain is not None and (mark == "." or not self._has_points):
            return self._plain
        return self._parsed[mark]

    def units(self) -> pl.Series | None:
        return self._parsed["unit"] if self._plain is None else None

    def readable(self) -> pl.Series:
        if self._plain is not None:
            return self.filled
        return self.values(".").is_not_null() | self.values(",").is_not_null()

    def doubtful(self) -> pl.Series:
        """The cells whose value depends on the decimal mark."""
        return self.values(".").ne_missing(self.values(","))

    @cached_property
    def evident_mark(self) -> str | None:
        """The decimal mark that fits more of the cells, if one does."""
        # Most columns are settled by their first cells, as 0.5 or 12.25 fits no other mark.
        if self._plain is not None and self._cells[:500].str.contains(r"^-?0\.|\.\d\d?$").any():
            return "."
        point, comma = (self.values(mark).count() for mark in MARKS)
        return None if point == comma else "." if point > comma else ","

    @cached_property
    def _has_points(self) -> bool:
        return bool(self._cells.str.contains(".", literal=True).any())

    @cached_property
    def _parsed(self) -> pl.DataFrame:
        # Patterns are slow, so each spelling is read once, and words are not read at all.
        spellings = self._cells.unique()
        spellings = spellings.filter(spellings.str.contains(r"\d|(?i:^[-+]?inf)"))
        if spellings.is_empty():
            nothing = {"unit": pl.String} | dict.fromkeys(MARKS, pl.Float64)
            return pl.DataFrame(schema=nothing).clear(len(self._cells))
        spellings = spellings.filter(spellings.str.contains(rf"^(?:\PL|(?i:e|inf.*)|{_UNIT})+$"))
        tidy = spellings.str.replace_many(_TO_ASCII).str.replace_all(r"\s", " ")
        read = pl.DataFrame({"bare": _bare(tidy), "unit": tidy.str.extract(f"({_UNIT})")})
        read = read.select("unit", *(_value(mark).alias(mark) for mark in MARKS))
        cells = self._cells.to_frame("cell")
        return cells.join(read.with_columns(cell=spellings), "cell", "left", maintain_order="left")


def _bare(cells: pl.Series) -> pl.Series:
    """Without a unit, and with a leading minus for the accountant's (12) and 12-."""
    cells = cells.str.replace(rf"^([-+(]*) ?(?:{_UNIT}) ?| ?(?:{_UNIT})(\)?)$", "$1$2")
    return cells.str.replace(r"^\( ?(.*?) ?\)$|^(.*[0-9])-$", "-$1$2")


def _value(mark: str) -> pl.Expr:
    group = "[, ']" if mark == "." else "[. ']"
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    if mark == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    number = f"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    bare = pl.col("bare")
    fits = bare.str.contains(f"^[-+]?(?:{number}|(?i:inf|infinity))$")
    value = bare.str.replace_all(group, "").str.replace(",", ".").cast(pl.Float64, strict=False)
    return pl.when(fits).then(pl.when(pl.col("unit") == "%").then(value / 100).otherwise(value))

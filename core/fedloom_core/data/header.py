"""Finding the header row and the separator: the id column's name gives both away."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fedloom_core.data.names import Names, fold
from fedloom_core.errors import FedloomError
from fedloom_core.spec.reading import WHERE_TO_SET

MAX_COLUMNS = 20_000
MAX_TITLE_LINES = 100

_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_EXCEL_HINT = re.compile(r'"?sep=([\t -~])"?[,;\t ]*\n', re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """`fields` are trimmed, and empty where a column has no name. The rows begin at `end`."""

    fields: list[str]
    separator: str
    end: int

    @property
    def width(self) -> int:
        """The number of fields up to the last one with a name."""
        return _width(self.fields)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.fields))


@dataclass(frozen=True)
class Clues:
    """What the job says of the header: a `key` column that it names, or all the `columns`."""

    key: str
    vouched: bool
    columns: list[str] | None

    def find_key(self, fields: list[str], source: str, may_lack_header: bool = False) -> str:
        names = Names([name for name in fields if name], source)
        try:
            return names.find(self.key)
        except FedloomError as error:
            if self.key in names or self.columns or not may_lack_header:
                raise
            cure = f"If the file has no header row, name its `columns` {WHERE_TO_SET}"
            raise FedloomError(f"{error.message}. {cure}", detail=error.detail) from None


def locate_header(text: str, clues: Clues, source: str) -> Header:
    """With `columns`, a file that has a header all the same is read by its header."""
    if not clues.columns:
        return find_header(text, clues.key, source, clues.vouched)
    names = [name.strip() for name in clues.columns]
    check_names(names, source)
    known = set(map(fold, filter(None, names)))
    for row in _candidates(text):
        cells = set(map(fold, filter(None, row.fields)))
        if fold(clues.key) in cells and 2 * len(cells & known) > max(len(cells), 2):
            return _checked(row, source)
    return _above_first_row(text, names, source)


def _above_first_row(text: str, names: list[str], source: str) -> Header:
    """Only lines of one field are titles: a fuller one could be a faulty row of data."""
    found = 1
    for start, rows in _readings(text):
        for row in rows if len(names) > 1 else rows[:1]:
            if row.width and row.width <= len(names) <= len(row.fields):
                return Header(names + [""] * (len(row.fields) - len(names)), row.separator, start)
        if rows[0].filled > 1:
            found = rows[0].width
            break
    raise FedloomError(
        "`columns` does not name as many columns as the file has; name each one, in order",
        detail=f"{source}: {len(names)} names, and {found} fields in the first row",
    )


def lines_of(text: str, start: int = 0) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text, start))


def find_header(text: str, id_column: str, source: str, vouched: bool) -> Header:
    """The row that names the id column, or else the likeliest, for a helpful error.

    Unless the owner has `vouched` for the name, it could be a cell's value, chosen so that a row
    of data is taken for the header and its cells can be asked for as columns.
    """
    key, best, best_rank = fold(id_column), None, (False, 0)
    for header in _candidates(text):
        _check_width(header.width, source)
        has_id = key in map(fold, header.fields)
        if has_id and not vouched and _may_be_data(text, header):
            continue
        # A title can mention the id too, but the rows below it are then wider.
        if has_id and _width(_next_row(text, header)) <= header.width:
            return _checked(header, source)
        if (has_id, header.width) > best_rank and "".join(header.fields).strip(_SEPARATORS):
            best, best_rank = header, (has_id, header.width)
    if best is None:
        message = "the data file is empty or has no header row; start it with the column names"
        raise FedloomError(message, detail=source)
    return _checked(best, source) if best_rank[0] else best


def _may_be_data(text: str, header: Header) -> bool:
    """Whether a line above is as full, and so could be the true header."""
    above = (row for row in _candidates(text) if row.separator == header.separator)
    fullest = max((row.filled for row in above if row.end < header.end), default=0)
    return fullest >= header.filled


def _candidates(text: str) -> Iterator[Header]:
    return (row for _, rows in _readings(text) for row in rows)


def _readings(text: str) -> Iterator[tuple[int, list[Header]]]:
    """Where each of the first lines starts, and its fields by each separator, the most first."""
    hint = _EXCEL_HINT.match(text)
    separators = hint[1] if hint and hint[1] != '"' else _SEPARATORS
    for line in islice(_LINE.finditer(text, hint.end() if hint else 0), MAX_TITLE_LINES + 1):
        rows = (_row(text, line.start(), separator) for separator in separators)
        yield line.start(), sorted(rows, key=lambda row: -len(row.fields))


def _row(text: str, start: int, separator: str) -> Header:
    # One line at a time, since a title's stray quote must not swallow the header.
    reader = csv.reader(lines_of(text, start), delimiter=separator, skipinitialspace=True)
    try:
        fields = next(reader, [])
    except csv.Error:
        fields = []
    end = start + sum(map(len, islice(lines_of(text, start), reader.line_num)))
    return Header([field.strip() for field in fields], separator, end)


def _next_row(text: str, header: Header) -> list[str]:
    row = header
    for _ in range(MAX_TITLE_LINES):
        row = _row(text, row.end, header.separator)
        if row.width:
            break
    return row.fields


def _width(fields: list[str]) -> int:
    return next((i for i in range(len(fields), 0, -1) if fields[i - 1]), 0)


def check_names(names: list[str], source: str) -> None:
    _check_width(_width(names), source)
    for name, count in Counter(names).items():
        if name and count > 1:
            message = "the header names a column more than once; rename or remove one"
            raise FedloomError(message, detail=f"{source}: `{name}`")


def _check_width(width: int, source: str) -> None:
    if width > MAX_COLUMNS:
        message = f"the data has over {MAX_COLUMNS:,} columns; export only those needed"
        raise FedloomError(message, detail=source)


def _checked(header: Header, source: str) -> Header:
    check_names(header.fields, source)
    return header

"""Finding the header row and the separator: the id column's name gives both away."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fedloom_core.data.names import fold
from fedloom_core.errors import FedloomError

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


def lines_of(text: str, start: int = 0) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text, start))


def find_header(text: str, id_column: str, source: str, vouched: bool) -> Header:
    """The row that names the id column, or else the likeliest, for a helpful error.

    Unless the owner has `vouched` for the name, it could be a cell's value, chosen so that a row
    of data is taken for the header and its cells can be asked for as columns.
    """
    key, best, best_rank = fold(id_column), None, (False, 0)
    for header in _candidates(text):
        _check_width(header, source)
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
    hint = _EXCEL_HINT.match(text)
    separators = hint[1] if hint and hint[1] != '"' else _SEPARATORS
    for line in islice(_LINE.finditer(text, hint.end() if hint else 0), MAX_TITLE_LINES + 1):
        rows = (_row(text, line.start(), separator) for separator in separators)
        yield from sorted(rows, key=lambda row: -len(row.fields))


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


def _check_width(header: Header, source: str) -> None:
    if header.width > MAX_COLUMNS:
        message = f"the data file has over {MAX_COLUMNS:,} columns; export only those needed"
        raise FedloomError(message, detail=source)


def _checked(header: Header, source: str) -> Header:
    for name, count in Counter(header.fields).items():
        if name and count > 1:
            message = "the header names a column more than once; rename or remove one"
            raise FedloomError(message, detail=f"{source}: `{name}`")
    return header

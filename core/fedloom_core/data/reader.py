"""Reading a party's CSV or TSV file as people really save it."""

from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from fedloom_core.arrays import Integers
from fedloom_core.data.header import Header, find_header
from fedloom_core.data.names import Names
from fedloom_core.data.numerals import MARKS
from fedloom_core.data.rows import Rows, split_rows
from fedloom_core.data.sheet import Sheet
from fedloom_core.data.table import Table
from fedloom_core.data.text import read_text
from fedloom_core.errors import FedloomError

_TOTALS = {"total", "totals", "grand total", "sum"}
Ids = Literal["unique", "repeated", "optional"]


class NoRows(FedloomError):
    pass


def read_table(
    path: Path,
    id_column: str,
    *,
    encoding: str = "utf-8",
    decimal: str | None = None,
    vouched: bool = True,
    ids: Ids = "unique",
    landmark: str | None = None,
) -> Table:
    """Check the file's shape and ids. Other cells are checked when their column is asked for.

    Where ids are optional, a `landmark` column shows which line is the header, and rows with no
    id column are numbered from 1.
    """
    if decimal is not None and decimal not in MARKS:
        raise FedloomError('`decimal` must be "." or ","; correct it in the job file')
    source = str(path)
    text = read_text(path, encoding)
    if not text.strip():
        raise NoRows("the data file is empty; export it again", detail=source)
    header = find_header(text, landmark or id_column, source, vouched)
    known = Names([name for name in header.fields if name], source)
    numbered = ids == "optional" and id_column not in known
    key_column = known.find(landmark or id_column if numbered else id_column)
    position = header.fields.index(key_column)
    frame, lines = _without_empty_rows(*split_rows(text, header, source), position)
    if frame.is_empty():
        raise NoRows("the data file has a header but no rows; export it again", detail=source)
    columns, id_column = (
        _named_columns(frame, header, lines, source),
        "" if numbered else key_column,
    )
    if numbered:
        keys = pl.int_range(1, frame.height + 1, eager=True).cast(pl.String)
    else:
        keys = columns[id_column] = columns[id_column].str.strip_chars().str.normalize("NFC")
        _check_ids(keys, id_column, lines, source, may_repeat=ids != "unique")
    if keys[-1].casefold().rstrip(":") in _TOTALS:
        message = "the last row looks like a total; remove it, or move it up if it is data"
        raise FedloomError(message, detail=f"{source}, line {lines[-1]}")
    sheet = Sheet(source, columns, lines, id_column, header.separator, decimal)
    names = [name for name in columns if name != id_column]
    return Table(keys.to_list(), names, sheet, np.arange(len(keys), dtype=np.int64))


def _blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() == "").fill_null(True)


def _without_empty_rows(frame: pl.DataFrame, lines: Integers, id_position: int) -> Rows:
    empty = _blank(frame[:, id_position]).arg_true()
    if empty.is_empty():
        return frame, lines
    for cells in frame:
        empty = empty.filter(_blank(cells.gather(empty)))
    keep = np.ones(frame.height, dtype=np.bool_)
    keep[empty.to_numpy()] = False
    return frame.filter(keep), lines[keep]


def _named_columns(
    frame: pl.DataFrame, header: Header, lines: Integers, source: str
) -> dict[str, pl.Series]:
    columns = {}
    for position, (name, cells) in enumerate(zip(header.fields, frame, strict=False)):
        if name:
            columns[name] = cells
        # A first column with no name is the row numbers that pandas and R write.
        elif position and len(filled := (~_blank(cells)).arg_true()):
            raise FedloomError(
                "a column has values but no name; name it in the header, or remove it",
                detail=f"{source}, column {position + 1}, line {lines[filled[0]]}",
            )
    return columns


def _check_ids(ids: pl.Series, name: str, lines: Integers, source: str, may_repeat: bool) -> None:
    if (blank := _blank(ids)).any():
        raise FedloomError(
            f"column `{name}` has a blank id; fill it in, or remove that row",
            detail=f"{source}, {_lines(lines[blank.to_numpy()])}",
        )
    if not may_repeat and ids.n_unique() < len(ids):
        repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
        shown = [f"{id[:60]}, {_lines(lines[(ids == id).to_numpy()])}" for id in repeated[:5]]
        more = f"; and {len(repeated) - 5:,} more ids" if len(repeated) > 5 else ""
        raise FedloomError(
            f"column `{name}` has repeated ids; keep one row for each id",
            detail=f"{source}: {'; '.join(shown)}{more}",
        )


def _lines(lines: Integers) -> str:
    if len(lines) == 1:
        return f"line {lines[0]}"
    parts = [*map(str, lines[:5]), *([f"{len(lines) - 5:,} more"] if len(lines) > 5 else [])]
    return f"lines {', '.join(parts[:-1])} and {parts[-1]}"


def table_of(frame: pl.DataFrame, id_column: str, source: str, decimal: str | None = None) -> Table:
    """From rows that are in memory. Ids may repeat."""
    columns = {cells.name: cells.cast(pl.String) for cells in frame}
    key, lines = Names(list(columns), source).find(id_column), np.arange(1, frame.height + 1)
    columns[key] = columns[key].str.strip_chars().str.normalize("NFC")
    _check_ids(columns[key], key, lines, source, may_repeat=True)
    sheet = Sheet(source, columns, lines, key, ",", decimal)
    return Table(columns[key].to_list(), [n for n in columns if n != key], sheet, lines - 1)

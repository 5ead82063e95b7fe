"""Reading a party's table, from a file of any format or from a database."""

from pathlib import Path
from typing import Any, Literal

import polars as pl

from fedloom_core.data.delimited import read_delimited
from fedloom_core.data.grid import Grid
from fedloom_core.data.header import Clues
from fedloom_core.data.ids import read_ids
from fedloom_core.data.names import Names
from fedloom_core.data.parquet import read_parquet
from fedloom_core.data.sheet import Sheet
from fedloom_core.data.streaming import read_large
from fedloom_core.data.table import Table
from fedloom_core.data.text import NoRows as NoRows
from fedloom_core.data.text import format_of
from fedloom_core.data.typed import grid_of
from fedloom_core.errors import FedloomError
from fedloom_core.spec.reading import DateOrder, Reading, id_columns

_TOTALS = {"total", "totals", "grand total", "sum"}
Ids = Literal["unique", "repeated", "optional"]


def read_table(
    source: Path | str,
    id_column: str | list[str],
    *,
    query: str | None = None,
    vouched: bool = True,
    ids: Ids = "unique",
    landmark: str | None = None,
    label: str | None = None,
    **settings: Any,
) -> Table:
    """Check the table's shape and ids. Other cells are checked when their column is asked for.

    `source` is a file or PostgreSQL's URL, and `settings` are those of `Reading`. Where ids are
    optional, a `landmark` column shows which line is the header, and rows with no id column are
    numbered from 1.
    """
    reading, wanted = Reading.parse(settings, ""), id_columns(id_column)
    clues = Clues(landmark or wanted[0], vouched, reading.columns)
    grid = _read(source, query, reading, clues, wanted)
    key = clues.find_key(grid.names, grid.source, may_lack_header=not grid.separator)
    names = Names(grid.names, grid.source)
    numbered = ids == "optional" and not any(name in names for name in wanted)
    keys = [] if numbered else list(map(names.find, wanted))
    grid = grid.without_empty_rows(keys[0] if keys else next(iter(grid.texts), key))
    if not len(grid.lines):
        raise NoRows("the data has a header but no rows; export it again", detail=grid.source)
    if keys and (grid.cells(keys[0])[-1] or "").strip().casefold().rstrip(":") in _TOTALS:
        message = "the last row looks like a total; remove it, or move it up if it is data"
        raise FedloomError(message, detail=f"{grid.source}, {grid.place([-1])}")
    if label and label in names and (name := names.find(label)) not in (*keys, *grid.numbers):
        # Some sets end each row with a full stop in one of their files, and not in another.
        grid.texts[name] = grid.cells(name).str.replace(r"^([^.]*[^.\d\s])\.\s*$", "$1")
    return _table(grid, keys, ids != "unique", reading.decimal, reading.dates)


def table_of(
    frame: pl.DataFrame,
    id_column: str | list[str],
    source: str,
    decimal: str | None = None,
    dates: DateOrder | None = None,
) -> Table:
    """From rows that are in memory. Ids may repeat."""
    grid = grid_of(frame.columns, frame.get_columns(), source)
    keys = list(map(Names(grid.names, source).find, id_columns(id_column)))
    return _table(grid, keys, True, decimal, dates)


def _read(
    source: Path | str, query: str | None, reading: Reading, clues: Clues, ids: list[str]
) -> Grid:
    # The libraries for workbooks and databases are slow to import, and most jobs need neither.
    if isinstance(source, str):
        from fedloom_core.data.databases import read_postgres

        return read_postgres(source, query or "")
    kind = format_of(source)
    if kind == "sqlite":
        from fedloom_core.data.databases import read_sqlite

        return read_sqlite(source, query)
    if query:
        message = "the data file is not an SQLite database, so it takes no `query`; remove it"
        raise FedloomError(message, detail=str(source))
    if kind == "workbook":
        from fedloom_core.data.workbook import read_workbook

        return read_workbook(source, reading.sheet, clues)
    if kind == "parquet":
        return read_parquet(source)
    encoding = reading.encoding or "utf-8"
    is_utf8 = encoding.lower() in ("utf-8", "utf8", "utf-8-sig")
    large = read_large(source, clues, ids, reading.decimal) if is_utf8 else None
    return large or read_delimited(source, encoding, clues)


def _table(
    grid: Grid, keys: list[str], may_repeat: bool, decimal: str | None, dates: DateOrder | None
) -> Table:
    rows = len(grid.lines)
    if keys:
        ids = read_ids(grid, keys, may_repeat)
    else:
        ids = pl.int_range(1, rows + 1, eager=True).cast(pl.String)
    names = [name for name in grid.names if name not in keys]
    return Table(names, Sheet(grid, ids, keys, decimal, dates), range(rows))

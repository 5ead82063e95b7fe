"""Columns that have types, from Parquet, a database or a frame, and their spelling as text."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl

from fedloom_core.arrays import Floats
from fedloom_core.data.grid import Grid
from fedloom_core.data.header import check_names
from fedloom_core.data.rows import MAX_CELL
from fedloom_core.errors import FedloomError

_ROW_NUMBERS = "__index_level_0__"  # as pandas saves an index with no name
_DAY = timedelta(days=1)
_EXACT_BELOW: dict[object, float] = {pl.Float64: 2.0**53, pl.Float32: 2.0**24}


def grid_of(names: list[str], columns: Iterable[pl.Series], source: str) -> Grid:
    """`columns` may be made as they are asked for: most are dropped once they are floats."""
    check_names(names := [name.strip() for name in names], source)
    kept: dict[str, pl.Series] = {}
    numbers: dict[str, Floats] = {}
    grid = Grid(
        source, [n for n in names if n not in ("", _ROW_NUMBERS)], np.arange(0), {}, numbers
    )
    grid.spell = lambda asked: [
        spelt(kept[n] if n in kept else pl.Series(numbers[n])) for n in asked
    ]
    for name, cells in zip(names, columns, strict=True):
        if len(grid.lines) != len(cells):
            grid.lines = np.arange(1, len(cells) + 1)
        if name in ("", _ROW_NUMBERS):
            continue
        kind = cells.dtype
        if kind.is_numeric() or kind == pl.Duration:
            numbers[name] = _floats(cells)
            if kind in _EXACT_BELOW:
                grid.exact_below[name] = _EXACT_BELOW[kind]
            elif kind.is_decimal() or (np.abs(numbers[name]) >= _EXACT_BELOW[pl.Float64]).any():
                kept[name] = cells
        elif kind.is_temporal():
            kept[name] = cells
        else:
            grid.texts[name] = spelt(cells)
            check_cells(grid.texts[name], grid)
    return grid


def check_cells(cells: pl.Series, grid: Grid) -> None:
    if cells.estimated_size() <= MAX_CELL or not (cells.str.len_bytes() > MAX_CELL).any():
        return
    if (long := cells.str.len_chars() > MAX_CELL).any():
        raise FedloomError(
            f"a cell has over {MAX_CELL:,} characters; shorten it, or leave its column out",
            detail=f"{grid.source}, {grid.place(long.arg_true().to_list())}",
        )


def spelt(cells: pl.Series) -> pl.Series:
    """As a CSV file would have them: 7 and not 7.0, and a date with no time of midnight."""
    kind = cells.dtype
    if kind == pl.String:
        return cells
    if kind.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if kind.is_decimal():
        return cells.cast(pl.String).str.replace(r"\.0*$|(\.\d*[1-9])0+$", "$1")
    if isinstance(kind, pl.Datetime):
        utc = cells.dt.convert_time_zone("UTC") if kind.time_zone else cells
        return utc.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        return pl.Series([_text(value) for value in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)


def series_of(name: str, values: Sequence[object]) -> pl.Series:
    """Python's values as numbers if all are, and otherwise as text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(name, values, pl.String)
    if kinds <= {int, Decimal} and all(map(_is_whole, values)):
        whole = [int(v) if isinstance(v, Decimal) else v for v in values]
        return pl.Series(name, whole, pl.Int128)
    if kinds <= {int, float, Decimal}:
        return pl.Series(name, np.array(values, np.float64), nan_to_null=True)
    if all(issubclass(kind, timedelta) for kind in kinds):
        return pl.Series(name, values, pl.Duration("us"))
    return pl.Series(name, list(map(_text, values)), pl.String)


def _is_whole(value: object) -> bool:
    if isinstance(value, Decimal):
        return value.is_finite() and value == int(value) and abs(value) < 10**38
    return not isinstance(value, int) or abs(value) < 10**38


def _floats(cells: pl.Series) -> Floats:
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / (_DAY / timedelta(microseconds=1))
    elif cells.dtype == pl.Float32 or cells.dtype.is_decimal():
        cells = cells.cast(pl.String)  # or 0.1 would become 0.10000000149
    return cells.cast(pl.Float64).to_numpy()


def _text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal) and _is_whole(value):
        return str(int(value))
    if isinstance(value, datetime):
        utc = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return utc.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | dict):
        return json.dumps(value, default=_text, skipkeys=True)
    return str(value).removesuffix(".0")

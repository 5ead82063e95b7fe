"""A Parquet file's cells."""

from pathlib import Path

import polars as pl

from fedloom_core.data.grid import Grid
from fedloom_core.data.text import check_size
from fedloom_core.data.typed import grid_of
from fedloom_core.errors import FedloomError

_GROUPS = 12  # of columns, read in turn, so that the table is never held twice


def read_parquet(path: Path) -> Grid:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        check_size(8 * len(names) * scan.select(pl.len()).collect().item(), str(path))
        step = max(len(names) // _GROUPS, 2)
        groups = (pl.nth(range(k, min(k + step, len(names)))) for k in range(0, len(names), step))
        columns = (cells for group in groups for cells in scan.select(group).collect())
        return grid_of(names, columns, str(path))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        message = "the Parquet file is damaged or cut short; copy or export it again"
        raise FedloomError(message, detail=f"{path}: {error}") from None

"""A Parquet file's cells."""

from pathlib import Path

import polars as pl

from fedloom_core.data.grid import Grid
from fedloom_core.data.header import check_names
from fedloom_core.data.text import check_size
from fedloom_core.data.typed import grid_of
from fedloom_core.errors import FedloomError


def read_parquet(path: Path) -> Grid:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        check_names(names := scan.collect_schema().names(), str(path))
        check_size(8 * len(names) * scan.select(pl.len()).collect().item(), str(path))
        return grid_of(scan.collect().get_columns(), str(path))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        message = "the Parquet file is damaged or cut short; copy or export it again"
        raise FedloomError(message, detail=f"{path}: {error}") from None

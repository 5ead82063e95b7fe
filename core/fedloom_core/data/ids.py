"""Each row's id, from one column or several."""

import numpy as np
import polars as pl

from fedloom_core.data.grid import Grid
from fedloom_core.errors import FedloomError


def read_ids(grid: Grid, columns: list[str], may_repeat: bool) -> pl.Series:
    """Parts are joined by |, and a | or \\ within a part gets a \\ before it."""
    parts = [_part(grid, name) for name in columns]
    ids = parts[0]
    if len(parts) > 1:
        escaped = [part.str.replace_all(r"[|\\]", r"\$0") for part in parts]
        ids = pl.select(pl.concat_str(map(pl.lit, escaped), separator="|")).to_series()
    if not may_repeat and ids.n_unique() < len(ids):
        repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
        shown = [f"{id[:60]}, {grid.place((ids == id).to_numpy())}" for id in repeated[:5]]
        more = f"; and {len(repeated) - 5:,} more ids" if len(repeated) > 5 else ""
        named = " and ".join(f"`{name}`" for name in columns)
        holder = f"column {named} has" if len(columns) == 1 else f"columns {named} have"
        raise FedloomError(
            f"{holder} repeated ids; keep one row for each id",
            detail=f"{grid.source}: {'; '.join(shown)}{more}",
        )
    return ids


def _part(grid: Grid, name: str) -> pl.Series:
    if name in grid.exact_below:
        values = grid.numbers[name] if name in grid.numbers else grid.among_text[name].to_numpy()
        if (rounded := np.abs(values) >= grid.exact_below[name]).any():
            raise FedloomError(
                f"column `{name}` holds ids as numbers too long to be exact; store them as text",
                detail=f"{grid.source}, {grid.place(rounded)}",
            )
    cells = grid.cells(name).str.strip_chars()
    if cells.str.contains(r"[^\x00-\x7f]").any():
        cells = cells.str.normalize("NFC")
    grid.texts[name] = cells
    if (blank := (cells == "").fill_null(True)).any():
        raise FedloomError(
            f"column `{name}` has a blank id; fill it in, or remove that row",
            detail=f"{grid.source}, {grid.place(blank.to_numpy())}",
        )
    return cells

"""Each row's id, from one column or several."""

import re

import numpy as np
import polars as pl

from fedloom_core.data.grid import Grid
from fedloom_core.data.numerals import FEW_ROWS
from fedloom_core.errors import FedloomError

_TIDY = re.compile(r"[!-~](?:[ -~]*[!-~])?")


def read_ids(grid: Grid, columns: list[str], may_repeat: bool) -> pl.Series:
    """Parts are joined by |, and a | or \\ within a part gets a \\ before it."""
    parts = [_part(grid, name) for name in columns]
    ids = parts[0]
    if len(parts) > 1:
        escaped = [part.str.replace_all(r"[|\\]", r"\$0") for part in parts]
        ids = pl.select(pl.concat_str(map(pl.lit, escaped), separator="|")).to_series()
    if not may_repeat and _has_repeats(ids):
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


def _has_repeats(ids: pl.Series) -> bool:
    """Sorting hashes is several times faster than counting strings, and nearly always enough."""
    hashes = np.sort(ids.hash().to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any()) and ids.n_unique() < len(ids)


def _part(grid: Grid, name: str) -> pl.Series:
    if name in grid.exact_below:
        values = grid.numbers[name] if name in grid.numbers else grid.among_text[name].to_numpy()
        if (rounded := np.abs(values) >= grid.exact_below[name]).any():
            raise FedloomError(
                f"column `{name}` holds ids as numbers too long to be exact; store them as text",
                detail=f"{grid.source}, {grid.place(rounded)}",
            )
    if _is_tidy(cells := grid.cells(name)):
        return cells
    cells = cells.str.strip_chars()
    if cells.str.contains(r"[^\x00-\x7f]").any():
        cells = cells.str.normalize("NFC")
    grid.texts[name] = cells
    if (blank := (cells == "").fill_null(True)).any():
        raise FedloomError(
            f"column `{name}` has a blank id; fill it in, or remove that row",
            detail=f"{grid.source}, {grid.place(blank.to_numpy())}",
        )
    return cells


def _is_tidy(cells: pl.Series) -> bool:
    """Whether the cells are few, and each is in ASCII with no space round it."""
    return len(cells) <= FEW_ROWS and all(_TIDY.fullmatch(cell or "") for cell in cells.to_list())

"""Writing results as CSV that is safe to open in a spreadsheet."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from fedloom_core.arrays import Floats
from fedloom_core.errors import FedloomError

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
Column = Sequence[str | None] | pl.Series | Floats


def write_csv(path: Path, columns: Mapping[str, Column]) -> None:
    """UTF-8 with commas. Floats read back exactly; NaN and None are empty."""
    # The header is a row of its own, since two names can be equal once they are defused.
    header = pl.DataFrame({str(i): _column([name]) for i, name in enumerate(columns)})
    body = pl.DataFrame({str(i): _column(cells) for i, cells in enumerate(columns.values())})
    try:
        with path.open("wb") as file:
            header.write_csv(file, include_header=False)
            body.write_csv(file, include_header=False)
    except OSError as error:
        message = "a result file cannot be written; check its folder, permissions and free space"
        raise FedloomError(message, detail=f"{path}: {error}") from None


def _column(cells: Column) -> pl.Series:
    if not isinstance(cells, np.ndarray):
        return defused(pl.Series(cells, dtype=pl.String))
    numbers = pl.Series(cells, nan_to_null=True)
    # A spreadsheet takes -inf for a formula.
    return defused(numbers.cast(pl.String)) if np.isinf(cells).any() else numbers


def defused(texts: pl.Series) -> pl.Series:
    text = pl.first()
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return texts.to_frame().select(pl.when(runs).then("'" + text).when(text != "").then(text))[:, 0]

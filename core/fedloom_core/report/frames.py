"""A job's results as polars frames."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from fedloom_core.data.writer import defused
from fedloom_core.errors import FedloomError

# The facts of a summary that have a value for each pass or round, and their columns.
_SERIES = {"losses": "loss", "alone_losses": "alone_loss", "weight_changes": "weight_change"}


def of_metrics(metrics: Mapping[str, Mapping[str, Mapping[str, float]]]) -> pl.DataFrame:
    rows = [
        {"party": party, "split": split, **figures}
        for party, splits in metrics.items()
        for split, figures in splits.items()
    ]
    names = dict.fromkeys(name for row in rows for name in list(row)[2:])
    schema = {"party": pl.String, "split": pl.String} | dict.fromkeys(names, pl.Float64)
    return pl.DataFrame(rows, schema=schema)


def of_scores(file: Path) -> pl.DataFrame:
    return _read(file, pl.col(r"^(?:points|score(?s:_.*)?)$"))


def of_history(summary: Mapping[str, Any], file: Path | None) -> pl.DataFrame:
    """From a horizontal job's file, or else from the summary. It is empty if neither has any."""
    if file:
        return _read(file, pl.all()).cast({"round": pl.Int64, "parties": pl.Int64})
    series = {column: summary[fact] for fact, column in _SERIES.items() if fact in summary}
    turn = "round" if series.keys() - {"loss"} else "pass"
    return pl.DataFrame(series).with_row_index(turn, offset=1).cast({turn: pl.Int64})


def _read(file: Path, numbers: pl.Expr) -> pl.DataFrame:
    try:
        texts = pl.read_csv(file.read_bytes(), infer_schema=False)
        restored = pl.DataFrame([_restored(column) for column in texts])
        return restored.with_columns(numbers.cast(pl.Float64))
    except (OSError, pl.exceptions.PolarsError) as error:
        message = f"{file} is missing or has been changed; run the job again"
        raise FedloomError(message, detail=str(error).partition("\n")[0]) from None


def _restored(cells: pl.Series) -> pl.Series:
    """Without the ' that the writer puts before a formula, and with any other."""
    if not cells.str.starts_with("'").any():
        return cells
    bare = cells.str.strip_prefix("'")
    return bare.zip_with((defused(bare) == cells).fill_null(False), cells)

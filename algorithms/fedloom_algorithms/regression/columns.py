"""Guards that act on a host's columns: its own, and those that the guest asks of it."""

import math

import numpy as np

from fedloom_algorithms.regression.block import principal_axes
from fedloom_core.arrays import Floats
from fedloom_core.data.encoding import Encoding, fit_encoding
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.spec.offer import LOWERING_A_GUARD, Guards


def check_enough(encoding: Encoding, x: Floats, outputs: int, limits: Guards) -> None:
    """With K classes the guest gets K − 1 scores a row. A copy of a column does not count."""
    least = limits.min_columns + max(outputs - 2, 0)
    if len(encoding.columns) < limits.min_columns or len(principal_axes(x)[0]) < least:
        raise FedloomError(
            f"it has fewer than {least} usable columns, and its scores would show the guest "
            "their values; give it more columns"
        )


def check_batch_rows(rows: int, guest_width: int, limits: Guards) -> None:
    """Over few rows, the guest's gradient gives each row's residual, and so the host's score.
    Scores under many different weights show the host's columns."""
    least = max(limits.min_rows, math.ceil(limits.rows_per_guest_column * guest_width))
    if rows < least:
        raise FedloomError(
            f"training needs at least {least:,} rows in a batch against a guest with "
            f"{guest_width} encoded columns, or the gradients would show this party's columns. "
            f"Use more rows, or fewer of the guest's columns. {LOWERING_A_GUARD}"
        )


def leverages(x: Floats) -> tuple[Floats, Floats]:
    """Each row's leverage among centred columns, and each column's part in it.

    At leverage 1, some mix of the columns is zero on all other rows, so Xᵀy shows this row's label.
    """
    values, vectors = principal_axes(x)
    parts = x * (x @ (vectors / values @ vectors.T))
    return parts.sum(axis=1) + 1 / len(x), parts


def fit_host_encoding(
    table: Table, names: list[str], min_category_rows: int, max_leverage: float
) -> tuple[Encoding, list[str]]:
    """An encoding under which no row stands alone, and notes on what that took."""
    limits: dict[str, tuple[float, float]] = {}
    repairs: dict[str, str] = {}
    while True:
        encoding, notes = fit_encoding(
            table, names, min_category_rows=min_category_rows, limits=limits
        )
        leverage, parts = leverages(encoding.encode(table))
        exposed = np.flatnonzero(leverage > max_leverage)
        if max_leverage == 1 or not len(exposed) or not encoding.width:
            return encoding, notes + [f"Column `{name}` {done}." for name, done in repairs.items()]
        blamed = {encoding.sources[parts[row].argmax()]: int(row) for row in exposed}
        for name, row in blamed.items():
            if narrower := _range_without(table, name, row, limits.get(name, (-np.inf, np.inf))):
                limits[name] = narrower
                repairs[name] = f"is clipped to {narrower[0]:g} … {narrower[1]:g}, {_WHY}"
            else:
                names = [other for other in names if other != name]
                limits.pop(name, None)
                repairs[name] = f"is left out, {_WHY}"


_WHY = "since a row that stands alone in it would show you its label"


def _range_without(
    table: Table, name: str, row: int, limits: tuple[float, float]
) -> tuple[float, float] | None:
    """Limits that pull this row's value in to the others', if it lies outside them."""
    if not table.is_numeric(name):
        return None
    values = np.clip(table.numbers(name), *limits)
    others = np.delete(values, row)
    low, high = float(np.nanmin(others)), float(np.nanmax(others))
    if values[row] > high:
        return limits[0], high
    return (low, limits[1]) if values[row] < low else None

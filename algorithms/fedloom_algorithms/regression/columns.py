"""Guards that act on a host's columns: its own, and those that the guest asks of it."""

import numpy as np

from fedloom_algorithms.blocks.axes import leverages, principal_axes
from fedloom_algorithms.vertical.host_rows import too_few_columns
from fedloom_core.arrays import Floats
from fedloom_core.data.encoding import Encoding, fit_encoding
from fedloom_core.data.table import Table
from fedloom_core.spec.offer import Guards


def check_enough(encoding: Encoding, x: Floats, outputs: int, limits: Guards) -> None:
    """With K classes the guest gets K − 1 scores a row. A copy of a column does not count."""
    least = limits.min_columns + max(outputs - 2, 0)
    if len(encoding.columns) < limits.min_columns or len(principal_axes(x)[0]) < least:
        raise too_few_columns(least)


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
                span = "" if table.is_date(name) else f" to {narrower[0]:g} … {narrower[1]:g}"
                repairs[name] = f"is clipped{span}, {_WHY}"
            else:
                names = [other for other in names if other != name]
                limits.pop(name, None)
                repairs[name] = f"is left out, {_WHY}"


_WHY = "since a row that stands alone in it would show you its label"


def _range_without(
    table: Table, name: str, row: int, limits: tuple[float, float]
) -> tuple[float, float] | None:
    """Limits that pull this row's value in to the others', if it lies outside them."""
    if not (table.is_date(name) or table.is_numeric(name)):
        return None
    values = np.clip(table.dates(name) if table.is_date(name) else table.numbers(name), *limits)
    others = np.delete(values, row)
    low, high = float(np.nanmin(others)), float(np.nanmax(others))
    if values[row] > high:
        return limits[0], high
    return (low, limits[1]) if values[row] < low else None

"""Holding rows out by a column: the later ones, or those with given values."""

from datetime import date

import numpy as np

from fedloom_algorithms.blocks.hold_out import HoldOut
from fedloom_core.arrays import Flags
from fedloom_core.data.names import fold
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError


def held_by_column(table: Table, rule: HoldOut, label: str | None) -> Flags:
    assert rule.validation_column is not None
    name, start = table.find(rule.validation_column), rule.validation_from
    if label is not None and name == table.find(label):
        raise FedloomError("`validation_column` cannot be the label; name another column")
    if start is None:
        wanted = set(map(fold, rule.validation_values or []))
        return np.array([fold(text or "") in wanted for text in table.texts(name)], bool)
    if isinstance(start, date) != table.is_date(name):
        like = "a date, such as 2025-07-01" if table.is_date(name) else "a number"
        raise FedloomError(f"`validation_from` does not fit the column `{name}`; give {like}")
    values = table.dates(name) if isinstance(start, date) else table.numbers(name)
    table.refuse(name, np.isnan(values), "has a blank, so a row is on neither side; fill it in")
    return values >= ((start - date(1970, 1, 1)).days if isinstance(start, date) else start)


def check_both_sides(is_held: Flags) -> None:
    if is_held.all() or not is_held.any():
        raise FedloomError(
            f"`validation_column` holds out {'every' if is_held.any() else 'no'} labelled row; "
            "correct `validation_from` or `validation_values`"
        )


def without_split_column(table: Table, names: list[str], rule: HoldOut) -> list[str]:
    """Its values in validation lie outside those in training, so it is no feature."""
    column = rule.validation_column and table.find(rule.validation_column)
    return [name for name in names if name != column]

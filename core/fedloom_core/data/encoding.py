"""Turning a table's columns into one standardised matrix, by rules fixed at training."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fedloom_core.arrays import Floats
from fedloom_core.data.bins import Bins, Evidence, bins_for
from fedloom_core.data.fitting import fit_categorical, fit_date, fit_numeric
from fedloom_core.data.rules import Categorical, Date, Numeric
from fedloom_core.data.table import Table
from fedloom_core.data.threads import in_threads
from fedloom_core.errors import FedloomError

MAX_WIDTH = 20_000
# Columns are turned into rows within the cache. With a power of two they would evict each other.
_ROWS_AT_ONCE = 15_000

Rule = Annotated[Numeric | Date | Categorical | Evidence, Field(discriminator="kind")]


class Encoding(BaseModel):
    """It holds categories and means, so it stays with the table's owner."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: tuple[Rule, ...]

    @property
    def width(self) -> int:
        return len(self.feature_names)

    @property
    def sources(self) -> list[str]:
        """For each encoded column, the table column that it came from."""
        return [rule.name for rule in self.columns for _ in rule.feature_names]

    @property
    def feature_names(self) -> list[str]:
        return [name for rule in self.columns for name in rule.feature_names]

    def encode(self, table: Table) -> Floats:
        """A finite matrix of shape (rows, width)."""
        matrix = np.empty((len(table), self.width))

        def fill(first: int) -> None:
            rows = slice(first, first + _ROWS_AT_ONCE)
            part = table.part(rows)
            if blocks := [rule.encode(part).T for rule in self.columns]:
                columns = np.empty(matrix[rows].T.shape)  # or NumPy would write across the rows
                matrix[rows] = np.concatenate(blocks, out=columns).T

        try:
            fill(0)  # Alone, since it parses the columns. The other blocks only look them up.
            if later := range(_ROWS_AT_ONCE, len(table), _ROWS_AT_ONCE):
                list(in_threads(fill, later))
        except FedloomError:
            for rule in self.columns:  # so that the error counts the faults in all the rows
                rule.encode(table)
            raise
        return matrix


def fit_encoding(
    table: Table,
    names: Sequence[str],
    *,
    min_category_rows: int = 10,
    limits: Mapping[str, tuple[float, float]] = {},
) -> tuple[Encoding, list[str]]:
    """Rules for the named columns, fitted on these rows, and notes for the table's owner."""
    limits = {table.find(name): bounds for name, bounds in limits.items()}
    rules: list[Rule] = []
    notes: list[str] = []
    alike: dict[str, list[str]] = {}
    names, unlimited = list(dict.fromkeys(map(table.find, names))), (-math.inf, math.inf)
    fits = (_fitter(table, name, min_category_rows, limits.get(name, unlimited)) for name in names)
    fitted = (in_threads if len(table) > _ROWS_AT_ONCE else map)(operator.call, fits)
    for name, (rule, note) in zip(names, fitted, strict=True):
        if note:
            notes.append(f"Column `{name}` {note}.")
        if rule is not None:
            rules.append(rule)
            # A copy has the same rule, so few columns are ever compared.
            earlier = alike.setdefault(rule.model_dump_json(exclude={"name"}), [])
            if original := next((n for n in earlier if _are_equal(table, n, name, rule)), None):
                notes.append(f"Column `{name}` is a copy of `{original}`; both are kept.")
            else:
                earlier.append(name)
    encoding = Encoding(columns=tuple(rules))
    if encoding.width > MAX_WIDTH:
        raise FedloomError(
            f"the columns encode to over {MAX_WIDTH:,} features; exclude some, "
            "starting with text columns that have many categories"
        )
    return encoding, notes


def fit_bins(
    table: Table, names: Sequence[str], most: int, min_category_rows: int
) -> tuple[list[Bins], list[str]]:
    """For the same columns that `fit_encoding` keeps, and with its notes."""
    encoding, notes = fit_encoding(table, names, min_category_rows=min_category_rows)
    rules = [rule for rule in encoding.columns if not isinstance(rule, Evidence)]
    return [bins_for(rule, table, most) for rule in rules], notes


def _fitter(
    table: Table, name: str, min_category_rows: int, limits: tuple[float, float]
) -> Callable[[], tuple[Rule | None, str]]:
    """It is given the parsed column, and so needs no table and can run in any thread."""
    if table.is_date(name):
        return partial(fit_date, name, table.dates(name), *limits, table.date_order(name))
    if table.is_numeric(name):
        return partial(fit_numeric, name, table.numbers(name, copy=False), *limits)
    return partial(fit_categorical, name, *table.categories(name), min_category_rows)


def _are_equal(table: Table, first: str, second: str, rule: Rule) -> bool:
    other = rule.model_copy(update={"name": first})
    parts = (table.part(slice(k, k + _ROWS_AT_ONCE)) for k in range(0, len(table), _ROWS_AT_ONCE))
    return all(np.array_equal(rule.encode(part), other.encode(part)) for part in parts)

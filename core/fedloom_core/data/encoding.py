"""Turning a table's columns into one standardised matrix, by rules fixed at training."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fedloom_core.arrays import Floats
from fedloom_core.data.fitting import fit_categorical, fit_numeric
from fedloom_core.data.rules import Categorical, Numeric
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError

MAX_WIDTH = 20_000

Rule = Annotated[Numeric | Categorical, Field(discriminator="kind")]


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
        # Filled by columns, which is several times as fast when they are contiguous.
        matrix = np.empty((len(table), self.width), order="F")
        start = 0
        for rule in self.columns:
            block = rule.encode(table)
            matrix[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return np.ascontiguousarray(matrix)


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
    originals: dict[bytes, str] = {}
    for name in dict.fromkeys(map(table.find, names)):
        rule: Rule | None
        if table.is_numeric(name):
            values = table.numbers(name)
            rule, note = fit_numeric(name, values, *limits.get(name, (-math.inf, math.inf)))
            content = values.tobytes()
        else:
            texts = table.texts(name)
            rule, note = fit_categorical(name, texts, min_category_rows)
            content = "\0".join([text or "" for text in texts]).encode()
        if note:
            notes.append(f"Column `{name}` {note}.")
        if rule is not None:
            rules.append(rule)
            original = originals.setdefault(hashlib.sha256(content).digest(), name)
            if original != name:
                notes.append(f"Column `{name}` is a copy of `{original}`; both are kept.")
    encoding = Encoding(columns=tuple(rules))
    if encoding.width > MAX_WIDTH:
        raise FedloomError(
            f"the columns encode to over {MAX_WIDTH:,} features; exclude some, "
            "starting with text columns that have many categories"
        )
    return encoding, notes

"""How one column of a table becomes standardised numbers."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fedloom_core.arrays import Floats
from fedloom_core.data.names import fold
from fedloom_core.data.table import Table
from fedloom_core.spec.reading import DateOrder

MAX_DEVIATIONS = 1e9


class _Scaled(BaseModel):
    """(clip(x, low, high) − mean) / scale, and 0 for a blank."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    mean: float
    scale: float = Field(gt=0)
    low: float | None = None
    high: float | None = None

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    def _standardised(self, table: Table, values: Floats) -> Floats:
        if self.low is not None or self.high is not None:
            values = np.clip(values, self.low, self.high)
        centred = values - self.mean
        farthest = MAX_DEVIATIONS * self.scale
        # A blank fails this test too.
        if not -farthest <= centred.min(initial=0) <= centred.max(initial=0) <= farthest:
            table.refuse(
                self.name,
                np.abs(centred) > farthest,
                "has a value over a billion standard deviations from the training mean; "
                "correct or empty it",
            )
            centred[np.isnan(centred)] = 0
        centred /= self.scale
        return centred[:, None]


class Numeric(_Scaled):
    kind: Literal["numeric"] = "numeric"

    def encode(self, table: Table) -> Floats:
        return self._standardised(table, table.numbers(self.name, copy=False))


class Date(_Scaled):
    """x is days since 1970. `order` is the training file's, for rows that do not show their own."""

    kind: Literal["date"] = "date"
    order: DateOrder | None = None

    def encode(self, table: Table) -> Floats:
        return self._standardised(table, table.dates(self.name, self.order))


class Level(BaseModel):
    """One indicator: the categories that set it, and their share of the training rows."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    label: str
    categories: tuple[str, ...]
    share: float = Field(gt=0, lt=1)


class Categorical(BaseModel):
    """A standardised indicator per level. New categories set level `unseen`, or give zeros."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["categorical"] = "categorical"
    name: str
    levels: tuple[Level, ...]
    unseen: int | None = None

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}={level.label}" for level in self.levels]

    def encode(self, table: Table) -> Floats:
        count = len(self.levels)
        known = {key: i for i, level in enumerate(self.levels) for key in level.categories}
        unseen = count if self.unseen is None else self.unseen
        codes, spellings = table.categories(self.name)
        levels = np.array([known.get(category(text), unseen) for text in spellings], np.int64)
        share = np.array([level.share for level in self.levels])
        rows = np.zeros((count + 1, count))
        rows[:count] = (np.eye(count) - share) / np.sqrt(share * (1 - share))
        return np.take(rows.T, levels[codes], axis=1).T  # by column, as `Encoding` gathers them


def category(text: str | None) -> str:
    """The form in which categories are compared and stored; empty for a blank."""
    return fold(text or "")

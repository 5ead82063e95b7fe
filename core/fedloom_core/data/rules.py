"""How one column of a table becomes standardised numbers."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fedloom_core.arrays import Floats
from fedloom_core.data.names import fold
from fedloom_core.data.table import Table

MAX_DEVIATIONS = 1e9


class Numeric(BaseModel):
    """(clip(x, low, high) − mean) / scale, and 0 for a blank."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Literal["numeric"] = "numeric"
    name: str
    mean: float
    scale: float = Field(gt=0)
    low: float | None = None
    high: float | None = None

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    def encode(self, table: Table) -> Floats:
        low = -np.inf if self.low is None else self.low
        high = np.inf if self.high is None else self.high
        centred = np.clip(table.numbers(self.name), low, high) - self.mean
        table.refuse(
            self.name,
            np.abs(centred) > MAX_DEVIATIONS * self.scale,
            "has a value over a billion standard deviations from the training mean; "
            "correct or empty it",
        )
        centred[np.isnan(centred)] = 0
        return (centred / self.scale)[:, None]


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
        texts = table.texts(self.name)
        codes = {text: known.get(category(text), unseen) for text in set(texts)}
        share = np.array([level.share for level in self.levels])
        rows = np.zeros((count + 1, count))
        rows[:count] = (np.eye(count) - share) / np.sqrt(share * (1 - share))
        return rows[np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts))]


def category(text: str | None) -> str:
    """The form in which categories are compared and stored; empty for a blank."""
    return fold(text or "")

"""A column cut into numbered bins. One more number, the last, is for a blank or an unknown."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.rules import Categorical, Date, Numeric, category
from fedloom_core.data.table import Table
from fedloom_core.spec.reading import DateOrder


class Ranges(BaseModel):
    """Bin i holds the values above edges[i − 1], up to and including edges[i]."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Literal["numeric", "date"]
    name: str
    edges: tuple[float, ...]  # for dates, in days since 1970
    order: DateOrder | None = None

    @property
    def size(self) -> int:
        return len(self.edges) + 1

    def values(self, table: Table) -> Floats:
        if self.kind == "date":
            return table.dates(self.name, self.order)
        return table.numbers(self.name, copy=False)

    def codes(self, table: Table) -> Integers:
        values = self.values(table)
        return np.where(np.isnan(values), self.size, np.searchsorted(self.edges, values))

    def label(self, bins: Sequence[int]) -> str:
        """Of neighbouring bins, together."""
        spelt = [
            str(np.datetime64(int(edge), "D")) if self.kind == "date" else f"{edge:.15g}"
            for edge in self.edges
        ]
        above = [f"above {spelt[min(bins) - 1]}"] if min(bins) else []
        up_to = [f"up to {spelt[max(bins)]}"] if max(bins) < len(spelt) else []
        return ", ".join(above + up_to) or "any value"


class Groups(BaseModel):
    """Bins of categories, among which a blank is one. New ones go to the bin `unseen`, if set."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["categorical"] = "categorical"
    name: str
    labels: tuple[str, ...]
    categories: tuple[tuple[str, ...], ...]
    unseen: int | None = None

    @property
    def size(self) -> int:
        return len(self.categories)

    def codes(self, table: Table) -> Integers:
        known = {key: code for code, keys in enumerate(self.categories) for key in keys}
        unseen = self.size if self.unseen is None else self.unseen
        codes, spellings = table.categories(self.name)
        return np.array([known.get(category(text), unseen) for text in spellings], np.int64)[codes]

    def label(self, bins: Sequence[int]) -> str:
        return "; ".join(self.labels[code] for code in bins)


Bins = Annotated[Ranges | Groups, Field(discriminator="kind")]


def bins_for(rule: Numeric | Date | Categorical, table: Table, most: int) -> Bins:
    """Its categories, or up to `most` ranges with about as many of these rows in each."""
    if isinstance(rule, Categorical):
        labels, keys = zip(*((level.label, level.categories) for level in rule.levels), strict=True)
        return Groups(name=rule.name, labels=labels, categories=keys, unseen=rule.unseen)
    order = rule.order if isinstance(rule, Date) else None
    whole = Ranges(kind=rule.kind, name=rule.name, edges=(), order=order)
    values = np.sort((given := whole.values(table))[~np.isnan(given)])
    return whole.model_copy(update={"edges": tuple(_edges(values, most))})


def _edges(values: Floats, most: int) -> list[float]:
    """A value that fills several bins' share gets one, and the rest are shared out again."""
    if len(distinct := values[:-1][np.diff(values) > 0]) < most:
        return list(distinct.tolist())
    edges, start = list[float](), 0
    for left in range(most, 1, -1):
        edge = float(values[start + max((len(values) - start) // left - 1, 0)])
        if (start := int(np.searchsorted(values, edge, "right"))) == len(values):
            return sorted({*edges, float(distinct[-1])})
        edges.append(edge)
    return edges


class Evidence(BaseModel):
    """A column as its weights of evidence, standardised. A bin with no group counts as average."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Literal["evidence"] = "evidence"
    name: str
    bins: Bins
    groups: tuple[int, ...]  # for each bin and then the blank: its group, or −1
    rows: tuple[int, ...]  # by group, in training
    weights: tuple[float, ...]  # by group
    information: float

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    @property
    def mean(self) -> float:
        return float(np.average(self.weights, weights=self.rows))

    @property
    def scale(self) -> float:
        return float(
            np.average((np.array(self.weights) - self.mean) ** 2, weights=self.rows) ** 0.5
        )

    @property
    def standardised(self) -> Floats:
        """By group."""
        return np.asarray((np.array(self.weights) - self.mean) / self.scale)

    def encode(self, table: Table) -> Floats:
        by_bin = np.append(self.standardised, 0.0)[list(self.groups)]
        return np.take(by_bin, self.bins.codes(table)[:, None])

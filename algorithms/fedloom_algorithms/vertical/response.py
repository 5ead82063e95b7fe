"""Between the guest's labels and the scale that training works in, both ways."""

import math
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from fedloom_algorithms.blocks import metrics
from fedloom_algorithms.blocks.curves import Ranking
from fedloom_algorithms.vertical import families
from fedloom_algorithms.vertical.families import Family, Targets
from fedloom_algorithms.vertical.labels import Sample
from fedloom_core.arrays import Floats
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError

_LARGEST_LOG = 700.0  # exp of more is not a float


class Response(BaseModel):
    """Amounts are trained on as (y − shift)/unit; counts as y/unit, with `shift` added to z."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["binary", "multinomial", "linear", "poisson"]
    classes: tuple[str, ...] = ()
    shift: float = 0.0
    unit: float = 1.0
    exposure: str | None = None
    points: tuple[float, float] | None = None  # a scorecard's: at z = 0, and for each unit of z

    @classmethod
    def fit(cls, algorithm: str, sample: Sample, exposure: str | None) -> Response:
        table, y, classes = sample.table, sample.y, sample.classes
        if classes:
            return cls(kind="binary" if len(classes) == 2 else "multinomial", classes=classes)
        if y.min() == y.max():
            raise FedloomError("the training rows all have the same label; lower `validation`")
        if algorithm != "poisson":
            return cls(kind="linear", shift=y.mean(), unit=y.std())
        # Hosts must scale their penalty by the unit, so it is only a power of two.
        unit = 2.0 ** round(np.log2(y.mean()))
        shift = np.log(y.sum() / unit / exposures(table, exposure).sum())
        return cls(kind="poisson", shift=shift, unit=unit, exposure=exposure)

    @property
    def family(self) -> Family:
        return families.family(self.kind, len(self.classes) or 1)

    def penalty(self, l2: float) -> float:
        """What gives the same model on the scaled labels as `l2` does on the real ones."""
        return l2 / self.unit if self.kind == "poisson" else l2

    def offset(self, table: Table) -> Floats:
        if self.kind != "poisson":
            return np.zeros((len(table), 1))
        return np.log(exposures(table, self.exposure))[:, None] + self.shift

    def targets(self, sample: Sample) -> Targets:
        offset, y = self.offset(sample.table), sample.y[:, None]
        if self.kind == "linear":
            y = (y - self.shift) / self.unit
            return Targets(-y, offset, float((y**2).sum() / 2))
        if self.kind == "poisson":
            y = y / self.unit
            saturated = y * (np.log(np.where(y > 0, y, 1)) - 1)
            return Targets(-y, offset, float((saturated - y * offset).sum()))
        one_hot = y == np.arange(len(self.classes))[-self.family.outputs :]
        return Targets(self.family.centre - one_hot, offset, 0.0)

    def predict(self, z: Floats) -> Floats:
        """From total scores, offsets included, to probabilities or amounts."""
        if self.kind == "linear":
            return self.shift + self.unit * z
        if self.kind == "poisson":
            return np.exp(np.minimum(z + math.log(self.unit), _LARGEST_LOG))
        return self._probabilities(z)[:, -self.family.outputs :]

    def columns(self, z: Floats) -> dict[str, Floats]:
        names = [f"score_{c}" for c in self.classes] if self.kind == "multinomial" else ["score"]
        scores = dict(zip(names, self.predict(z).T, strict=True))
        return scores | (
            {"points": self.points[0] + self.points[1] * z[:, 0]} if self.points else {}
        )

    def measure(self, y: Floats, z: Floats) -> dict[str, float]:
        if self.classes:
            found = metrics.for_classes(y.astype(np.int64), self._probabilities(z))
            if self.points and "auc" in found:
                found |= {"gini": 2 * found["auc"] - 1, "ks": Ranking.of(y, z[:, 0]).ks()[0]}
            return found
        measure = metrics.for_counts if self.kind == "poisson" else metrics.for_amounts
        return measure(y, self.predict(z)[:, 0])

    def _probabilities(self, z: Floats) -> Floats:
        logits = np.pad(z, [(0, 0), (len(self.classes) - z.shape[1], 0)])
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities: Floats = weights / weights.sum(axis=1, keepdims=True)
        return probabilities


def exposures(table: Table, column: str | None) -> Floats:
    if column is None:
        return np.ones(len(table))
    values = table.numbers(column)
    table.refuse(column, ~(values > 0), "has an exposure that is blank or not above 0; correct it")
    return values

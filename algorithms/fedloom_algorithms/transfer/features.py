"""From an extractor's outputs to the few whitened features that a joint layer is trained on."""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks.axes import leading_axes, leverages
from fedloom_core.arrays import Floats, Singles

_RIDGE = 20  # as many rows of the mean variance: weak directions are mostly noise


@dataclass(frozen=True)
class Features:
    """h = [(e − mean)·axes ‖ 1]."""

    mean: Floats
    axes: Floats

    @classmethod
    def fit(cls, everyone: Singles, shared: Singles, width: int) -> Features:
        """The principal components of all the party's rows, made white on the `shared` ones."""
        mean = shared.mean(axis=0, dtype=np.float64)
        axes = leading_axes(everyone - everyone.mean(axis=0, dtype=np.float64), width - 1)[1]
        variances, turn = leading_axes((shared - mean) @ axes, width - 1)
        ridge = _RIDGE * variances.sum() / max(len(variances), 1) / len(shared)
        return cls(mean, axes @ turn / np.sqrt(variances + ridge))

    @property
    def width(self) -> int:
        return int(self.axes.shape[1]) + 1

    def of(self, extracted: Singles) -> Floats:
        return np.column_stack([(extracted - self.mean) @ self.axes, np.ones(len(extracted))])

    def folded(self, weights: Floats) -> tuple[Floats, float]:
        """The weights and the bias that give the same scores from the extractor's outputs."""
        direct = self.axes @ weights[:-1]
        return direct, float(weights[-1] - self.mean @ direct)


def without_exposed_rows(h: Floats, max_leverage: float) -> Floats:
    """A row that stands alone would show its label, so it becomes zeros and takes no part."""
    h = h.copy()
    while max_leverage < 1 and (exposed := leverages(h)[0] > max_leverage).any():
        if not h[exposed].any():
            break
        h[exposed] = 0
    return h

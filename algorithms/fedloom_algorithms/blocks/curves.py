"""How well scores rank and how well they are calibrated: ROC, KS, lift, and bands of scores.

`truth` is 0 or 1, or for lift and bands also an amount. Rows with equal scores always move
together, so no result depends on the order of the rows.
"""

from dataclasses import dataclass

import numpy as np

from fedloom_core.arrays import Floats


@dataclass(frozen=True)
class Ranking:
    """Running totals from the highest score down: first of no rows, then at each distinct score."""

    thresholds: Floats
    rows: Floats
    truth: Floats

    @classmethod
    def of(cls, truth: Floats, score: Floats) -> Ranking:
        order = np.argsort(score)[::-1]
        falling = score[order]
        ends = np.flatnonzero(np.append(falling[1:] != falling[:-1], True))
        totals = np.cumsum(truth[order], dtype=np.float64)[ends]
        return cls(np.append(np.inf, falling[ends]), np.append(0.0, ends + 1), np.append(0, totals))

    def roc(self) -> tuple[Floats, Floats]:
        """The false and the true positive rate at each threshold. It needs both classes."""
        negatives = self.rows - self.truth
        return negatives / negatives[-1], self.truth / self.truth[-1]

    def ks(self) -> tuple[float, float]:
        """The widest gap between the two classes' distributions, and the threshold it is at."""
        false, true = self.roc()
        widest = 1 + np.abs(true - false)[1:].argmax()
        return float(abs(true[widest] - false[widest])), float(self.thresholds[widest])

    def lift(self, shares: Floats) -> Floats:
        """The mean truth in each top share of the rows, over that of all rows."""
        caught = np.interp(shares * self.rows[-1], self.rows, self.truth)
        return np.asarray(caught / self.truth[-1] / shares)

    def thinned(self, most: int) -> Ranking:
        """At most so many thresholds, evenly along the ROC curve, with both of its ends."""
        along = np.add(*self.roc())
        kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], most)))
        return Ranking(self.thresholds[kept], self.rows[kept], self.truth[kept])


@dataclass(frozen=True)
class Bands:
    """Rows grouped by the quantiles of their predictions, lowest first."""

    highest: Floats  # no prediction in the band is above it
    rows: Floats
    predicted: Floats  # the mean
    observed: Floats

    @classmethod
    def of(cls, truth: Floats, predicted: Floats, count: int = 10) -> Bands:
        edges = np.quantile(predicted, np.arange(1, count + 1) / count, method="lower")
        band = np.searchsorted(edges, predicted)
        rows = np.bincount(band).astype(np.float64)
        held = np.flatnonzero(rows)
        means = (np.bincount(band, values)[held] / rows[held] for values in (predicted, truth))
        return cls(edges[held], rows[held], *means)

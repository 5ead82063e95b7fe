"""What a tree is fitted to: each sampled row's gradient g and Hessian h, for each output.

    gain of a cut    Σₖ Gₗ²/(Hₗ + λ) + Gᵣ²/(Hᵣ + λ) − G²/(H + λ)
    value of a leaf  −G/(H + λ)

Cuts are compared on integers, h·2³² + g, so that one slot holds both and every party's sums are
exact. Rounding is at random, which leaves sums unbiased. Leaves use the unrounded values.
"""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.trees.options import Options
from fedloom_algorithms.vertical.families import Family, Targets
from fedloom_core.arrays import Floats, Integers

_HALF = 32
_MOST_BITS = 20
_LEAST_HESSIAN = 1e-3


def mean_loss(family: Family, z: Floats, t: Floats) -> float:
    """For amounts: half the squared error, on the scaled label."""
    if not family.bounded:
        return float(((z + t) ** 2).mean() / 2)
    return float((family.evaluate(z, 1)[1].sum() + np.vdot(t, z)) / len(z))


def best_constant(family: Family, targets: Targets) -> Floats:
    if not family.bounded:
        return np.asarray(-targets.t.mean(axis=0))
    shares = np.clip((family.centre - targets.t).mean(axis=0), 1e-9, 1 - 1e-9)
    return np.asarray(np.log(shares / (1 - shares) if family.outputs == 1 else shares))


@dataclass(frozen=True)
class Gradients:
    rows: Integers  # those sampled, in order
    g: Floats
    h: Floats
    packed: Integers
    units: tuple[float, float]  # of the integers for g and h
    l2: float

    @classmethod
    def sampled(
        cls, family: Family, z: Floats, t: Floats, rows: Integers, options: Options, tree: int
    ) -> Gradients:
        rng = np.random.default_rng([options.seed % 2**64, tree])
        f = family.evaluate(z[rows], np.inf)[0]
        mean, g = f + family.centre, f + t[rows]
        h = mean * (1 - mean) if family.bounded else np.ones_like(f)
        chosen, weights = _sample(np.abs(g).sum(axis=1), options, rng)
        g, h = g[chosen] * weights[:, None], h[chosen] * weights[:, None]
        bits = min(_MOST_BITS, _HALF - 2 - len(chosen).bit_length())  # sums fit their halves
        g_unit, h_unit = (float(np.abs(x).max() or 1) / 2**bits for x in (g, h))
        low, high = (np.floor(x + rng.random(x.shape)) for x in (g / g_unit, h / h_unit))
        packed = (high.astype(np.int64) << _HALF) + low.astype(np.int64)
        return cls(rows[chosen], g, h, packed, (g_unit, h_unit), options.l2)

    def gains(self, left: Integers, total: Integers) -> Floats:
        """From packed sums: one for each cut, and the node's."""
        sides = [self._unpacked(sums) for sums in (left, total - left, total[None])]
        left_worth, right_worth, worth = (
            (g**2 / np.maximum(h + self.l2, _LEAST_HESSIAN)).sum(axis=1) for g, h in sides
        )
        return np.asarray(left_worth + right_worth - worth)

    def leaf_value(self, within: Integers) -> Floats:
        g, h = self.g[within].sum(axis=0), self.h[within].sum(axis=0)
        return np.asarray(-g / np.maximum(h + self.l2, _LEAST_HESSIAN))

    def _unpacked(self, sums: Integers) -> tuple[Floats, Floats]:
        high = sums + 2 ** (_HALF - 1) >> _HALF
        return (sums - (high << _HALF)) * self.units[0], high * self.units[1]


def _sample(sizes: Floats, options: Options, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """The top rows all count once. The others are drawn, and count for those left out too."""
    if options.row_share == 1:
        return np.arange(len(sizes)), np.ones(len(sizes))
    top, wanted = (round(share * len(sizes)) for share in (options.top_share, options.row_share))
    ranked, weights = np.argsort(-sizes, kind="stable"), np.zeros(len(sizes))
    drawn = rng.permutation(ranked[top:])[: max(wanted - top, 1)]
    weights[ranked[:top]], weights[drawn] = 1, (len(sizes) - top) / len(drawn) if top else 1
    return (chosen := np.flatnonzero(weights)), weights[chosen]

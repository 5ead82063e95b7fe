"""The same trainer on columns that one party holds, in the clear."""

import numpy as np

from fedloom_algorithms.regression.block import Block
from fedloom_algorithms.regression.lbfgs import Lbfgs
from fedloom_algorithms.regression.trainer import Span
from fedloom_algorithms.vertical.families import Family, Targets
from fedloom_core.arrays import Floats

_MOST_PASSES = 500


def fit(columns: Floats, family: Family, targets: Targets, l2: float) -> Floats:
    """Weights for centred columns, and last the intercept."""
    block = Block.whitened(columns, l2, family.curvature, intercept=True)
    search, span = Lbfgs(_MOST_PASSES, family.name == "linear"), Span(block, family.outputs)
    cap = 2.0 ** family.bound_bits(len(columns))
    for trial in search.trials():
        point = span.point(trial)
        z = point.scores
        f, a = family.evaluate(z + targets.offset, cap)
        point.answer(block.x.T @ (f + targets.t), a.sum() + np.vdot(targets.t, z))
        search.observe(float(point.loss), span.extend(point.gradient))
    return block.basis @ span.mix(search.best)


def calibration(z: Floats, family: Family, targets: Targets) -> tuple[float, float]:
    """The gain and shift that make scores true log odds (Platt scaling)."""
    mean, spread = float(z.mean()), float(z.std()) or 1.0
    # The slight penalty keeps the gain finite where the classes can be separated.
    slope, intercept = fit((z - mean) / spread, family, targets, l2=0.1)[:, 0].tolist()
    return slope / spread, intercept - slope * mean / spread

"""One party's columns, in the coordinates that the trainer works in."""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks.axes import principal_axes
from fedloom_core.arrays import Floats, Integers
from fedloom_core.crypto import fixed_point

FEATURE_BITS = 20


@dataclass(frozen=True)
class Block:
    """The objective is mean(loss) + ½·Σⱼ penaltyⱼ·wⱼ², where the scores are x·w."""

    integers: Integers
    x: Floats  # exactly what the integers stand for, so that scores and gradients agree
    penalty: Floats
    basis: Floats  # takes w to weights on the standardised columns, the intercept last

    @classmethod
    def whitened(cls, columns: Floats, l2: float, curvature: float, intercept: bool) -> Block:
        """The objective's Hessian at the start is the identity, within this block."""
        values, vectors = principal_axes(columns)
        axes = vectors * np.sqrt(len(columns) / (curvature * values + l2))
        return cls._along(axes, columns, l2, curvature**-0.5 if intercept else None)

    @classmethod
    def plain(cls, columns: Floats, l2: float, intercept: bool) -> Block:
        return cls._along(np.eye(columns.shape[1]), columns, l2, 1.0 if intercept else None)

    @classmethod
    def _along(cls, axes: Floats, columns: Floats, l2: float, constant: float | None) -> Block:
        x, penalty = columns @ axes, l2 / len(columns) * (axes**2).sum(axis=0)
        basis = np.pad(axes, [(0, 1), (0, int(constant is not None))])
        if constant is not None:
            x, penalty = np.column_stack([x, np.full(len(x), constant)]), np.append(penalty, 0)
            basis[-1, -1] = constant
        integers = fixed_point.encode(x, FEATURE_BITS)
        return cls(integers, integers / 2**FEATURE_BITS, penalty[:, None], basis)

"""The arithmetic that both classic protocols share.

With σ(z) ≈ ½ + z/4 the residual is a sum of the parties' own parts, as it is for linear regression:

    r = Σₚ uₚ,    uₚ = c·Xₚwₚ (+ t, at the guest),    c = ¼ or 1

The loss is Σr²/2c plus a constant, and Σr² = Σₚ uₚ·r is like one more column of the gradient.
"""

import math
from collections.abc import Sequence

import numpy as np

from fedloom_algorithms.regression.block import FEATURE_BITS
from fedloom_algorithms.regression.task import Task
from fedloom_algorithms.regression.trainer import Point
from fedloom_core.arrays import Floats, Integers
from fedloom_core.crypto import fixed_point
from fedloom_core.crypto.packing import Packing

PART_BITS = 26
EXPECTED_EPOCHS = 10
UNPACKED = Packing(slot_bytes=8, slots=1)  # a row has one number


def own_part(task: Task, point: Point) -> Integers:
    """uₚ, as a column. Sums of products of such numbers are far too small to wrap modulo n."""
    u = task.family.curvature * point.scores + task.targets.t[point.rows]
    return fixed_point.encode(u, PART_BITS)


def to_gradient(sums: Sequence[int]) -> Floats:
    return np.array([[value / 2 ** (FEATURE_BITS + PART_BITS)] for value in sums])


def to_loss(task: Task, squares: int) -> float:
    return squares / (1 << 2 * PART_BITS) / (2 * task.family.curvature)


def loss_constant(task: Task, rows: int) -> float:
    return rows * (math.log(2) - 1 / 2) if task.family.name == "binary" else 0.0

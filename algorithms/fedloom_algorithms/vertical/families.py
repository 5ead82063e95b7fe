"""The models, each as a convex function A of a row's scores z, with derivative f:

    loss = A(z) + t·z + a constant,    residual r = f(z) + t,    t = centre − y

Only t depends on the labels, so whoever evaluates A and f needs none. Subtracting `centre` from
the mean is what makes f odd, or indifferent to the order of the classes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fedloom_core.arrays import Floats

# From scores (rows, outputs) and a cap on f, to f (rows, outputs) and A (rows).
Evaluate = Callable[[Floats, float], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Family:
    name: str
    evaluate: Evaluate
    outputs: int
    centre: float
    curvature: float  # of A where training starts
    symmetry: Literal["sign", "classes", None]
    bounded: bool  # |f| ≤ 1

    def bound_bits(self, rows: int) -> int:
        """Labels are scaled so that no fitted mean reaches 2·rows. Past that cap, A goes on as a
        straight line: the optimum is the same, and a wild step cannot overflow a slot."""
        return 0 if self.bounded else (2 * rows).bit_length()


def _binary(z: Floats, cap: float) -> tuple[Floats, Floats]:
    size = np.abs(z[:, 0])
    return np.tanh(z / 2) / 2, size / 2 + np.log1p(np.exp(-size))


def _multinomial(z: Floats, cap: float) -> tuple[Floats, Floats]:
    below_top = z - z.max(axis=1, keepdims=True)
    weights = np.exp(below_top)
    total = weights.sum(axis=1)
    return weights / total[:, None] - 1 / z.shape[1], np.log(total) - below_top.mean(axis=1)


def _linear(z: Floats, cap: float) -> tuple[Floats, Floats]:
    mean = np.clip(z, -cap, cap)
    return mean, (mean * (z - mean / 2))[:, 0]


def _poisson(z: Floats, cap: float) -> tuple[Floats, Floats]:
    capped = np.minimum(z, np.log(cap))
    mean = np.exp(capped)
    return mean, (mean * (1 + z - capped))[:, 0]


def family(name: str, outputs: int = 1) -> Family:
    return {
        "binary": Family(name, _binary, 1, 1 / 2, 1 / 4, "sign", True),
        "multinomial": Family(
            name, _multinomial, outputs, 1 / outputs, 1 / outputs, "classes", True
        ),
        "linear": Family(name, _linear, 1, 0, 1, "sign", False),
        "poisson": Family(name, _poisson, 1, 0, 1, None, False),
    }[name]


@dataclass(frozen=True)
class Targets:
    """The guest's side of the loss, on the training rows."""

    t: Floats
    offset: Floats  # added to the scores, as the log of an exposure is
    constant: float  # makes the total loss the log loss, or half of the deviance

    @classmethod
    def none(cls, rows: int, outputs: int) -> Targets:
        """A host's."""
        return cls(np.zeros((rows, outputs)), np.zeros((rows, 1)), 0.0)

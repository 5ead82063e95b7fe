"""An encoder: id → vector. An id is a position in the common order, so its weights are a table E.

It is distilled from vectors vᵢ, each of some id, by descent on  Σᵢ ‖E[idᵢ] − vᵢ‖.  The step is
Weiszfeld's: for each id, the gradient over Σ 1/‖E[id] − vᵢ‖, which never raises the loss.
"""

import numpy as np

from fedloom_core.arrays import Integers, Singles

_STEPS = 3
_NEAREST = 1e-6  # the distance has no gradient at zero


def distil(table: Singles | None, positions: Integers, vectors: Singles) -> Singles:
    """From where `table` stands or, at first, from each id's mean. Every id has a vector."""
    order = np.argsort(positions, kind="stable")
    positions, vectors = positions[order], vectors[order]
    starts = np.flatnonzero(np.diff(positions, prepend=-1))

    def weighted_mean(weights: Singles) -> Singles:
        return np.asarray(
            np.add.reduceat(weights * vectors, starts) / np.add.reduceat(weights, starts)
        )

    if table is None:
        table = weighted_mean(np.ones((len(vectors), 1), np.float32))
    for _ in range(_STEPS):
        distances = np.linalg.norm(table[positions] - vectors, axis=1, keepdims=True)
        table = weighted_mean(1 / np.maximum(distances, _NEAREST))
    return table

"""How far scores have moved since training: the population stability index, over deciles."""

from collections.abc import Mapping

import numpy as np

from fedloom_core.arrays import Floats

Deciles = dict[str, list[tuple[float, float]]]  # by score: bins' upper edges, and their shares
FEWEST_ROWS = 200  # below this, chance alone gives a large index
_EMPTY_BIN = 1e-4


def deciles(scores: Mapping[str, Floats]) -> Deciles:
    found = {}
    for name, values in scores.items():
        levels = np.unique(np.quantile(values, np.linspace(0.1, 1, 10), method="lower"))
        edges = levels + 1e-6 * values.std()  # a tie stays in its bin, however it is rounded
        found[name] = list(zip(edges.tolist(), _shares(values, edges).tolist(), strict=True))
    return found


def stability_index(reference: Deciles, scores: Mapping[str, Floats]) -> float | None:
    """Σ (new − old)·ln(new/old); of several scores, the largest. NaN is no score."""
    indices = []
    for name, bins in reference.items():
        if len(values := scores[name][~np.isnan(scores[name])]) >= FEWEST_ROWS:
            edges, shares = np.array(bins).T
            old, new = (np.maximum(s, _EMPTY_BIN) for s in (shares, _shares(values, edges)))
            indices.append(float((new - old) @ np.log(new / old)))
    return max(indices, default=None)


def _shares(values: Floats, edges: Floats) -> Floats:
    """The last bin is open at the top."""
    return np.bincount(np.searchsorted(edges[:-1], values), minlength=len(edges)) / len(values)

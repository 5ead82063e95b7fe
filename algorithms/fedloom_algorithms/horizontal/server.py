"""The server's step, on the mean update Δ (Reddi et al., 2021):

    mean        w ← w + η·Δ
    momentum    m ← 0.9·m + Δ;   w ← w + η·m
    adam        m ← 0.9·m + 0.1·Δ;   v ← 0.99·v + 0.01·Δ²;   w ← w + η·m/(√v + 0.001)

Buffers, such as BatchNorm's statistics, always take the mean.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.horizontal.update import FIGURES, Tally
from fedloom_core.arrays import Singles
from fedloom_protos.v1.horizontal_pb2 import Layout

_RATES = {"mean": 1.0, "momentum": 0.5, "adam": 0.01}
_MOMENTS = {"mean": 0, "momentum": 1, "adam": 2}


class State(NamedTuple):
    """Sealed bytes, where the coordinator may not see them. It is never changed in place."""

    weights: NDArray[Any]
    moments: NDArray[Any]


def moments_size(layout: Layout, options: Options) -> int:
    return _MOMENTS[options.server] * layout.parameters


def advance(
    state: State | None, total: Singles, layout: Layout, options: Options
) -> tuple[State, Tally]:
    """`total` is used up. With no state yet, it is the sum of the parties' first weights."""
    tally, step = Tally(*total[-FIGURES:].tolist()), total[:-FIGURES]
    step /= tally.share
    if state is None:
        return State(step, np.zeros(moments_size(layout, options), np.float32)), tally
    delta, moments = step[: layout.parameters], state.moments
    if options.server == "momentum":
        delta[:] = moments = 0.9 * moments + delta
    elif options.server == "adam":
        m, v = moments.reshape(2, -1)
        m, v = 0.9 * m + 0.1 * delta, 0.99 * v + 0.01 * delta**2
        delta[:], moments = m / (np.sqrt(v) + 1e-3), np.concatenate([m, v])
    if (rate := options.server_rate or _RATES[options.server]) != 1:
        delta *= rate
    step += state.weights
    return State(step, moments), tally

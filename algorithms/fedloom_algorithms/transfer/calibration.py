"""Turning the target's scores into log odds. The Taylor loss ranks well, but its s is too timid.

The target gets Σy and Σys under masks. Both follow from Xᵀy, which it learns anyway. They give each
class's mean score, and so the log odds of linear discriminant analysis.
"""

import math
from asyncio import to_thread

import numpy as np

from fedloom_algorithms.blocks.opening import opened, unmask
from fedloom_algorithms.transfer import steps
from fedloom_algorithms.transfer.protocol import Keys
from fedloom_core.arrays import Floats
from fedloom_core.crypto.fixed_point import encode
from fedloom_core.link.link import Link

_BITS = 20


async def at_source(link: Link, keys: Keys, y: Floats) -> None:
    await link.send(steps.LABELS, await to_thread(keys.encryptor.encrypt, y.astype(int).tolist()))
    await link.send(steps.OPENED_SUMS, opened(keys.own, await link.recv(steps.SUMS_TO_OPEN)))


async def at_target(link: Link, keys: Keys, h: Floats, weights: Floats) -> tuple[float, float]:
    s, counted = h @ weights, h[:, -1]  # 0 for a row whose label must leave no trace
    y, masks = keys.other.read(await link.recv(steps.LABELS)), keys.other.masks(2)
    sums = await to_thread(y.dot, encode(np.column_stack([counted, counted * s]), _BITS))
    await link.send(steps.SUMS_TO_OPEN, sums.rerandomised(masks))
    totals = unmask(keys.other, await link.recv(steps.OPENED_SUMS), masks)
    mean_y, mean_ys = (total / 2**_BITS / counted.sum() for total in totals)
    return log_odds(s[counted > 0], mean_y, mean_ys, len(weights))


def log_odds(s: Floats, mean_y: float, mean_ys: float, fitted: int) -> tuple[float, float]:
    """The gain and the shift. With so many weights `fitted` to them, these rows spread less
    within a class than new ones will."""
    share = min(max((1 + mean_y) / 2, 1 / len(s)), 1 - 1 / len(s))
    high, low = (s.mean() + mean_ys) / (2 * share), (s.mean() - mean_ys) / (2 - 2 * share)
    within = max(s.var() - share * (1 - share) * (high - low) ** 2, 1e-3 * s.var(), 1e-12)
    gain = (high - low) / within * max(1 - fitted / len(s), 0.5) ** 2
    return float(gain), float(math.log(share / (1 - share)) - gain * (high + low) / 2)

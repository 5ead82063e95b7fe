"""Products of powers Π xᵢ^eᵢ by buckets (Pippenger): about one product a row for 11 bits of e.

Exponents are cut into windows. In each window, rows with the same digit are multiplied into one
bucket. Folding the buckets gives, for each bit j, Pⱼ = the product of the rows whose bit j is set,
and the answer is Π Pⱼ^(2ʲ).
"""

import numpy as np
from numpy.typing import NDArray

from fedloom_core.arrays import Integers
from fedloom_core.crypto.kernel.ring import Residues, Ring

# Shape (rows, outputs, words): integers as little-endian 16-bit words.
Exponents = NDArray[np.uint16]

_FOLD_COST = 4  # of a bucket, in rows: two products, and the copying between them
_BUCKETS_AT_ONCE = 1 << 15
_MEMBERS_AT_ONCE = 1 << 21


def power_products(ring: Ring, x: Residues, e: Exponents, bits: int, signed: bool) -> Residues:
    """Π x[i]^e[i, k] for each k. Exponents have `bits` bits, in two's complement if signed."""
    width = min(range(1, 15), key=lambda w: -(-bits // w) * (len(x) + _FOLD_COST * 2**w))
    windows = -(-bits // width)
    step = max(1, min(_BUCKETS_AT_ONCE >> width, _MEMBERS_AT_ONCE // max(len(x), 1)) // windows)
    parts = []
    for first in range(0, e.shape[1], step):
        digits = _digits(e[:, first : first + step], bits, width)
        by_bit = _fold(ring, _fill_buckets(ring, x, digits, width), width)
        parts.append(by_bit.reshape(-1, windows * width, x.shape[1])[:, :bits])
    by_bit = np.concatenate(parts)
    if signed:
        by_bit[:, -1] = ring.invert(by_bit[:, -1])
    return _weigh_bits(ring, by_bit)


def _digits(e: Exponents, bits: int, width: int) -> Exponents:
    """Shape (outputs × windows, rows)."""
    words = np.zeros((e.shape[2] + 1, e.shape[1], len(e)), np.uint32)
    words[:-1] = e.T
    windows = [
        (words[low // 16] | words[low // 16 + 1] << 16) >> low % 16
        & 2 ** min(width, bits - low) - 1
        for low in range(0, bits, width)
    ]
    return np.stack(windows, axis=1).reshape(-1, len(e)).astype(np.uint16)


def _fill_buckets(ring: Ring, x: Residues, digits: Exponents, width: int) -> Residues:
    members: list[Integers] = []
    sizes = np.array([np.bincount(window, minlength=2**width) for window in digits])
    for window, zeros in zip(digits, sizes[:, 0], strict=True):
        members.append(np.argsort(window, kind="stable")[zeros:])
    sizes[:, 0] = 0
    return ring.products(x, np.concatenate(members), np.append(0, sizes.cumsum()))


def _fold(ring: Ring, buckets: Residues, width: int) -> Residues:
    """Halve the buckets once per bit, from the top. The upper half goes on to become that Pⱼ."""
    limbs = buckets.shape[1]
    piles = buckets.reshape(-1, 1, 2**width, limbs)
    for _ in range(width):
        lower, upper = np.split(piles, 2, axis=2)
        halved = ring.multiply(lower.reshape(-1, limbs), upper.reshape(-1, limbs))
        halved = halved.reshape(lower.shape)
        piles = np.concatenate([halved[:, :1], upper[:, :1], halved[:, 1:]], axis=1)
    return piles[:, 1:, 0]


def _weigh_bits(ring: Ring, by_bit: Residues) -> Residues:
    """Π Pⱼ^(2ʲ) for each output, by merging neighbours."""
    outputs, _, limbs = by_bit.shape
    span = 1
    while by_bit.shape[1] > 1:
        if by_bit.shape[1] % 2:
            by_bit = np.concatenate([by_bit, ring.ones(outputs)[:, None]], axis=1)
        lower, upper = (by_bit[:, half::2].reshape(-1, limbs) for half in (0, 1))
        by_bit = ring.multiply(lower, ring.power(upper, 1 << span)).reshape(outputs, -1, limbs)
        span *= 2
    return by_bit[:, 0]

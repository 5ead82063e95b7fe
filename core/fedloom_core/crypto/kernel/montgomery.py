"""The Montgomery product modulo n², on two digits in base n.

Write x = x₀ + x₁n and y = y₀ + y₁n. Reducing x₀y₀ modulo n finds q and z₀ with x₀y₀ + qn = Rz₀, so

    xy/R = z₀ + z₁n (mod n²),   where   z₁ = (x₀y₁ + x₁y₀ − q)/R (mod n).

That is five products of n's length, where the textbook method on n² takes eight. With R ≥ 16n,
digits below 2n stay below 2n, so nothing is ever compared or subtracted: −q enters as the
complement of q plus the constant (1 − R) mod n.

Arrays here have one row per limb and one column per lane: no carry crosses a lane.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_core.crypto.kernel.lanes import (
    LANES,
    add,
    carry,
    complement,
    inner,
    limb,
    load,
    mad,
    mad_next,
    store,
    zero,
)

Limbs = NDArray[np.signedinteger[Any]]
STRIDE = 4  # limbs of y in one sweep over x; a digit's length is a multiple of it


@inner
def _add_product(t: Limbs, at: int, x: Limbs, start: int, size: int, y: Limbs, i: int) -> None:
    """t[at:] += x[start : start + size] · y[i : i + 4]"""
    y0, y1, y2, y3 = load(y, i), load(y, i + 1), load(y, i + 2), load(y, i + 3)
    c0, c1, c2, c3 = load(t, at), load(t, at + 1), load(t, at + 2), load(t, at + 3)
    for j in range(size):
        xj = load(x, start + j)
        store(t, at + j, mad(c0, xj, y0))
        c0 = mad(mad_next(c1, xj, y0), xj, y1)
        c1 = mad(mad_next(c2, xj, y1), xj, y2)
        c2 = mad(mad_next(c3, xj, y2), xj, y3)
        c3 = mad_next(load(t, at + j + 4), xj, y3)
    store(t, at + size, c0)
    store(t, at + size + 1, c1)
    store(t, at + size + 2, c2)
    store(t, at + size + 3, c3)


@inner
def _find_quotient(t: Limbs, at: int, n: Limbs, size: int, q: Limbs) -> None:
    """Choose q so that adding qn clears t[at : at + 4], and pass on the carry that this leaves."""
    inverse, up = load(n, 2 * size), zero()
    for k in range(STRIDE):
        column = add(load(t, at + k), up)
        for j in range(k):
            qj = load(q, j)
            column = mad_next(mad(column, load(n, k - j), qj), load(n, k - j - 1), qj)
        qk = limb(mad(zero(), limb(column, inverse), inverse), inverse)
        store(q, k, qk)
        up = carry(mad(column, load(n, 0), qk), inverse)
    store(t, at + STRIDE, add(load(t, at + STRIDE), up))


@inner
def multiply(x: Limbs, y: Limbs, n: Limbs, t: Limbs, q: Limbs) -> None:
    """x = xy/R. The rows of n are the modulus, (1 − R) mod n, and one limb of −1/n."""
    size = len(x) // 2
    low, high = 0, 2 * size  # where the sums for z₀ and z₁ start in t
    first: Any = np.intp(0)  # a literal 0 would have numba compile `_add_product` again
    for j in range(4 * size):
        store(t, j, zero())
    for i in range(0, size, STRIDE):
        _add_product(t, low + i, x, first, size, y, i)
        _find_quotient(t, low + i, n, size, q)
        _add_product(t, high + i, x, first, size, y, size + i)
        _add_product(t, high + i, x, size, size, y, i)
        for k in range(STRIDE):
            less_q = add(load(t, high + i + k), complement(load(q, k)))
            store(t, high + i + k, add(less_q, load(n, size + i + k)))
        _add_product(t, low + i, n, first, size, q, first)
        _find_quotient(t, high + i, n, size, q)
        _add_product(t, high + i, n, first, size, q, first)
    like, z0, z1 = load(n, 0), zero(), zero()
    for j in range(size):
        z0 = add(carry(z0, like), load(t, low + size + j))
        z1 = add(carry(z1, like), load(t, high + size + j))
        store(x, j, limb(z0, like))
        store(x, size + j, limb(z1, like))


def aligned(rows: int, columns: int, dtype: Any) -> Limbs:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    raw = np.empty(rows * columns + 16, dtype)
    start = -raw.ctypes.data % 64 // raw.itemsize
    array: Limbs = raw[start : start + rows * columns].reshape(rows, columns)
    return array


def scratch(rows: int, dtype: Any) -> Limbs:
    """One row for each limb, and one column for each lane."""
    (lanes := aligned(rows, LANES, dtype)).fill(0)
    return lanes

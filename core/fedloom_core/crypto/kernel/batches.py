"""Loops that feed the vector product from arrays with one number a row."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fedloom_core.arrays import Integers, Octets
from fedloom_core.crypto.kernel.lanes import LANES, inner, load, load_block, prefetch, store
from fedloom_core.crypto.kernel.montgomery import STRIDE, Limbs, multiply, scratch

Digits = NDArray[np.uint16]

POWER_WINDOW = 4
_LIMBS_A_LINE = 8


class Workspace(NamedTuple):
    """One thread's operands, a number per lane, and what the product needs beside them."""

    x: Limbs
    y: Limbs
    modulus: Limbs
    sums: Limbs
    quotient: Limbs
    starts: Integers  # for each lane, where its next number begins in the array being read

    @classmethod
    def create(cls, modulus: Limbs) -> Workspace:
        limbs = len(modulus) - 1
        x, y, q = (scratch(rows, modulus.dtype) for rows in (limbs, limbs, STRIDE))
        return cls(x, y, modulus, scratch(2 * limbs, np.int64), q, np.zeros(LANES, np.int64))


@inner
def _gather(lanes: Limbs, rows: Limbs, starts: Integers) -> None:
    for first in range(0, len(lanes), LANES):
        load_block(lanes, first, rows, starts)


@inner
def _gather_run(lanes: Limbs, rows: Limbs, first: int, starts: Integers) -> None:
    for lane in range(LANES):
        starts[lane] = min(first + lane, len(rows) - 1) * len(lanes)
    _gather(lanes, rows, starts)


@inner
def _expect(rows: Limbs, start: int) -> None:
    """The CPU cannot foresee which row comes next, and a wait costs as much as a product."""
    for j in range(0, rows.shape[1], _LIMBS_A_LINE):
        prefetch(rows, start + j)


@inner
def _scatter(lanes: Limbs, lane: int, rows: Limbs, row: int) -> None:
    for j in range(len(lanes)):
        rows[row, j] = lanes[j, lane]


@njit(nogil=True, cache=True)
def multiply_rows(out: Limbs, a: Limbs, b: Limbs, space: Workspace) -> None:
    """out[i] = a[i]·b[i], or a[i]·b[0] where b has one row."""
    x, y, modulus, sums, quotient, starts = space
    for first in range(0, len(out), LANES):
        _gather_run(x, a, first, starts)
        _gather_run(y, b, first, starts)
        multiply(x, y, modulus, sums, quotient)
        for lane in range(min(LANES, len(out) - first)):
            _scatter(x, lane, out, first + lane)


@njit(nogil=True, cache=True)
def multiply_groups(
    out: Limbs, rows: Limbs, members: Integers, bounds: Integers, space: Workspace
) -> None:
    """out[g] = Π rows[members[bounds[g] : bounds[g + 1]]]; an empty group's row is left alone.

    A lane that finishes its group takes the next, so groups may differ in length.
    """
    x, y, modulus, sums, quotient, starts = space
    group, position = np.full(LANES, -1), np.full(LANES, 0)
    waiting = 0
    while True:
        busy = False
        for lane in range(LANES):
            while group[lane] < 0 or position[lane] == bounds[group[lane] + 1]:
                if group[lane] >= 0:
                    _scatter(x, lane, out, group[lane])
                    group[lane] = -1
                if waiting == len(out):
                    break
                if bounds[waiting] < bounds[waiting + 1]:
                    group[lane], position[lane] = waiting, bounds[waiting] + 1
                    row = members[bounds[waiting]]
                    for j in range(len(x)):
                        x[j, lane] = rows[row, j]
                waiting += 1
            if group[lane] >= 0:
                starts[lane] = members[position[lane]] * len(x)
                position[lane] += 1
                busy = True
        if not busy:
            return
        _gather(y, rows, starts)
        for lane in range(LANES):
            _expect(rows, members[min(position[lane], len(members) - 1)] * len(x))
        multiply(x, y, modulus, sums, quotient)


@inner
def _aim(starts: Integers, table: Limbs, digits: Digits, first: int, k: int) -> None:
    """At the entries for window k, if there is one, of the rows from `first`."""
    rows, windows = digits.shape
    for lane in range(LANES if k < windows else 0):
        digit = np.int64(digits[min(first + lane, rows - 1), k])
        starts[lane] = (digit * windows + k) * table.shape[1]
        _expect(table, starts[lane])


@njit(nogil=True, cache=True)
def multiply_entries(out: Limbs, table: Limbs, digits: Digits, space: Workspace) -> None:
    """out[i] = Πₖ table[digits[i, k]·windows + k]. Each entry is asked for one product ahead."""
    x, y, modulus, sums, quotient, starts = space
    for first in range(0, len(out), LANES):
        _aim(starts, table, digits, first, 0)
        _gather(x, table, starts)
        _aim(starts, table, digits, first, 1)
        for k in range(1, digits.shape[1]):
            _gather(y, table, starts)
            _aim(starts, table, digits, first, k + 1)
            multiply(x, y, modulus, sums, quotient)
        for lane in range(min(LANES, len(out) - first)):
            _scatter(x, lane, out, first + lane)


@inner
def _copy(target: Limbs, source: Limbs) -> None:
    for j in range(len(target)):
        store(target, j, load(source, j))


@njit(nogil=True, cache=True)
def power_rows(out: Limbs, a: Limbs, digits: Octets, powers: Limbs, space: Workspace) -> None:
    """out[i] = a[i]^e, for e's digits from the top. powers[0] holds 1; the rest is scratch."""
    x, y, modulus, sums, quotient, starts = space
    for first in range(0, len(out), LANES):
        _gather_run(y, a, first, starts)
        for digit in range(1, len(powers)):
            _copy(powers[digit], powers[digit - 1])
            multiply(powers[digit], y, modulus, sums, quotient)
        _copy(x, powers[digits[0]])
        for i in range(1, len(digits)):
            for _ in range(POWER_WINDOW):
                multiply(x, x, modulus, sums, quotient)
            multiply(x, powers[digits[i]], modulus, sums, quotient)
        for lane in range(min(LANES, len(out) - first)):
            _scatter(x, lane, out, first + lane)

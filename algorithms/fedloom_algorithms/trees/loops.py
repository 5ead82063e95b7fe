"""The loops of scoring with trees. Callers vouch for every index."""

from numba import njit

from fedloom_algorithms.blocks.loops import Codes
from fedloom_core.arrays import Floats, Integers, Octets


@njit(nogil=True, cache=True)
def mark_sides(out: Octets, codes: Codes, cuts: Integers) -> None:
    """A row of `cuts` is a Cut, and then the code of its column's blank."""
    for row in range(len(codes)):
        for k in range(len(cuts)):
            code = codes[row, cuts[k, 0]]
            is_left = cuts[k, 3] != 0 if code == cuts[k, 4] else cuts[k, 1] <= code < cuts[k, 2]
            out[row, k >> 3] |= is_left << (k & 7)


@njit(nogil=True, cache=True)
def walk(
    z: Floats, sides: Octets, bits: Integers, children: Integers, values: Floats, trees: int
) -> None:
    for row in range(len(z)):
        for root in range(trees):
            node = root
            while children[node] >= 0:
                node = children[node] + 1 - (sides[row, bits[node] >> 3] >> (bits[node] & 7) & 1)
            for k in range(z.shape[1]):
                z[row, k] += values[node, k]

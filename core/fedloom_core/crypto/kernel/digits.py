"""Scalar work on two-digit numbers: to and from bytes, and into canonical form."""

import numpy as np
from numba import njit

from fedloom_core.arrays import Octets
from fedloom_core.crypto.kernel.montgomery import Limbs


@njit(nogil=True, cache=True)
def repack(out: Limbs | Octets, out_bits: int, source: Limbs | Octets, source_bits: int) -> None:
    """Write each little-endian row of `source` in another radix, one of the two being bytes."""
    for row in range(len(out)):
        held, bits, read = 0, 0, 0
        for j in range(out.shape[1]):
            while bits < out_bits and read < source.shape[1]:
                held |= int(np.int64(source[row, read]) << bits)
                bits += source_bits
                read += 1
            out[row, j] = held & (1 << out_bits) - 1
            held >>= out_bits
            bits -= out_bits


@njit(nogil=True, cache=True)
def canonicalise(rows: Limbs, n: Limbs, bits: int) -> None:
    """Bring both digits below n, in place. On entry, limbs may overflow and digits reach 16n."""
    size, mask = len(n), (1 << bits) - 1
    for row in range(len(rows)):
        passed_up = 0
        for start in range(0, 2 * size, size):
            for j in range(size):
                passed_up += rows[row, start + j]
                rows[row, start + j] = passed_up & mask
                passed_up >>= bits
            while True:
                top = size - 1
                while top > 0 and rows[row, start + top] == n[top]:
                    top -= 1
                if rows[row, start + top] < n[top]:
                    break
                borrow = 0
                for j in range(size):
                    borrow += rows[row, start + j] - n[j]
                    rows[row, start + j] = borrow & mask
                    borrow >>= bits
                passed_up += 1

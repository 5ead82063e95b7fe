"""Scalar work on two-digit numbers: to and from 64-bit words, and into canonical form."""

import numpy as np
from numba import njit

from fedloom_core.arrays import Integers
from fedloom_core.crypto.kernel.montgomery import Limbs


@njit(nogil=True, cache=True)
def split_words(limbs: Limbs, words: Integers, bits: int) -> None:
    """Cut each little-endian row of words into limbs."""
    for row in range(len(limbs)):
        for j in range(limbs.shape[1]):
            word, shift = j * bits >> 6, j * bits & 63
            low = words[row, word] if word < words.shape[1] else 0
            high = words[row, word + 1] if word + 1 < words.shape[1] else 0
            both = np.int64(np.uint64(low) >> np.uint64(shift)) | high << 1 << 63 - shift
            limbs[row, j] = both & (1 << bits) - 1


@njit(nogil=True, cache=True)
def join_limbs(words: Integers, limbs: Limbs, bits: int) -> None:
    """The reverse, into words that are zero."""
    for row in range(len(limbs)):
        for j in range(limbs.shape[1]):
            word, shift, limb = j * bits >> 6, j * bits & 63, np.int64(limbs[row, j])
            if word < words.shape[1]:
                words[row, word] |= limb << shift
            if word + 1 < words.shape[1]:
                words[row, word + 1] |= limb >> 1 >> 63 - shift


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

"""Integers of any width through a sum of 64-bit words."""

from collections.abc import Sequence

import numpy as np

from fedloom_core.arrays import Integers
from fedloom_core.crypto.randomness import Stream

_LIMB_BITS, _CARRY_BITS = 16, 36  # and 10 bits for a thousand parties


def limbs(bits: int) -> int:
    return -(-bits // _LIMB_BITS)


def split(values: Sequence[int], bits: int) -> Integers:
    """With random carries, or the limbs' sums would show how many terms were negative."""
    count = limbs(bits)
    encoded = b"".join([value.to_bytes(2 * count, "little", signed=True) for value in values])
    words = np.frombuffer(encoded, "<u2").reshape(-1, count).astype(np.int64)
    carries = Stream.private().below(1 << _CARRY_BITS, *words.shape)
    words += carries << _LIMB_BITS
    words[:, 1:] -= carries[:, :-1]
    return words.ravel()


def join(words: Integers, bits: int) -> list[int]:
    modulus = 1 << _LIMB_BITS * limbs(bits)
    rows = words.reshape(-1, limbs(bits)).tolist()
    sums = (sum(word << _LIMB_BITS * k for k, word in enumerate(row)) for row in rows)
    return [(total + modulus // 2) % modulus - modulus // 2 for total in sums]

"""Additive shares over the integers: v = A − B, where both are unsigned and w bits wide.

B is uniform, and w is at least 40 bits more than v needs, so A hides v to within 2⁻⁴⁰. Neither is
ever reduced by a modulus, so both can be exponents on Paillier ciphertexts. Complementing the
bits of A and of B negates v.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_core.arrays import Flags, Integers
from fedloom_core.crypto.randomness import Stream

HIDING_BITS = 40


def words_to_hide(value_bits: int) -> int:
    """The 16-bit words in a share of a value that spans 2^value_bits."""
    return -(-(value_bits + HIDING_BITS) // 16)


@dataclass(frozen=True)
class Share:
    """An array of unsigned integers, with a last axis of little-endian 16-bit words."""

    words: NDArray[np.uint16]

    @classmethod
    def random(cls, stream: Stream, shape: tuple[int, ...], words: int) -> Share:
        drawn = stream.read(2 * words * int(np.prod(shape)))
        return cls(np.frombuffer(drawn, "<u2").reshape(*shape, words))

    @classmethod
    def whole(cls, values: Integers, bits: int) -> Share:
        """Values within ±2^bits, lifted by a public constant that cancels in A − B.

        Nothing is hidden: this is for a term that its holder knows anyway.
        """
        lifted = np.ascontiguousarray(values + (1 << bits), "<i8")
        return cls(lifted.view("<u2").reshape(*values.shape, 4)[..., : bits // 16 + 1])

    @classmethod
    def of(cls, integers: NDArray[Any], words: int) -> Share:
        """From Python integers. Raises OverflowError if one is not in [0, 2^w)."""
        data = bytearray().join([value.to_bytes(2 * words, "little") for value in integers.flat])
        return cls(np.frombuffer(data, "<u2").reshape(*integers.shape, words))

    def integers(self) -> NDArray[Any]:
        weights = np.array([1 << 16 * k for k in range(self.words.shape[-1])], object)
        return np.asarray(self.words.astype(object) @ weights)

    def plus(self, values: Integers) -> Share:
        """Raises OverflowError if a sum leaves [0, 2^w)."""
        total, carry = np.empty(self.words.shape, "<u2"), values
        for k in range(self.words.shape[-1]):
            carry = carry + self.words[..., k]
            total[..., k] = carry
            carry = carry >> 16
        if carry.any():
            raise OverflowError("a share left its range")
        return Share(total)

    def negated(self, rows: Flags) -> Share:
        flips = rows * np.uint16(0xFFFF)
        return Share(self.words ^ flips.reshape(-1, *[1] * (self.words.ndim - 1)))

    def total(self) -> int:
        by_word = self.words.reshape(-1, self.words.shape[-1]).sum(axis=0, dtype=np.int64)
        return sum(int(part) << 16 * k for k, part in enumerate(by_word))

    def dot(self, x: Integers) -> list[list[int]]:
        """Exactly, for each output k and column j: Σᵢ share[i, k]·x[i, j]. Needs Σᵢ|x| < 2⁴⁷."""
        by_word = np.tensordot(self.words.astype(np.int64), x, (0, 0)).astype(object)
        weights = np.array([1 << 16 * k for k in range(self.words.shape[-1])], object)
        products: list[list[int]] = (by_word * weights[:, None]).sum(axis=1).tolist()
        return products

"""Powers of one base, as products of table entries: no squarings."""

import gmpy2
import numpy as np

from fedloom_core.arrays import Integers
from fedloom_core.crypto.kernel.ring import Residues, Ring

_WIDEST = 10  # 64 MiB of table for a 2048-bit key; wider windows lose their gain to cache misses


def best_window(uses: int) -> int:
    """The width at which building the table and using it take fewest products."""
    return min(range(1, _WIDEST + 1), key=lambda width: (2**width + uses) / width)


class FixedBase:
    def __init__(self, ring: Ring, base: int, exponent_bits: int, width: int) -> None:
        self.ring, self.width = ring, width
        self.windows = -(-exponent_bits // width)
        table = np.empty((2**width, self.windows, ring.one.shape[1]), ring.one.dtype)
        table[0] = ring.one
        table[1] = ring.from_ints(_window_bases(base, ring.n**2, width, self.windows))
        for digit in range(2, 2**width):
            ring.multiply(table[digit - 1], table[1], out=table[digit])
        self._table = table.reshape(-1, table.shape[-1])

    def powers(self, digits: Integers) -> Residues:
        """One power for each row of digits, which run from the least significant."""
        members = digits * self.windows + np.arange(self.windows)
        bounds = np.arange(len(digits) + 1) * self.windows
        return self.ring.products(self._table, members.ravel(), bounds)


def _window_bases(base: int, modulus: int, width: int, count: int) -> list[int]:
    bases = [base % modulus]
    while len(bases) < count:
        bases.append(int(gmpy2.powmod(bases[-1], 2**width, modulus)))
    return bases

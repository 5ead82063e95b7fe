"""Powers of one base, as products of table entries: no squarings."""

import gmpy2
import numpy as np

from fedloom_core.crypto.kernel.batches import Digits
from fedloom_core.crypto.kernel.montgomery import aligned
from fedloom_core.crypto.kernel.ring import Residues, Ring

_MOST_BYTES = 256 << 20  # windows of 12 bits, for a 2048-bit key
_ENTRY_COST = 4  # in uses of an entry: fresh memory is dearer than the product that fills it


def best_window(uses: int, exponent_bits: int, entry_bytes: int) -> int:
    """The width at which building the table and using it take least time."""
    widths = [w for w in range(1, 17) if -(-exponent_bits // w) * entry_bytes << w <= _MOST_BYTES]
    return min(widths, key=lambda width: (_ENTRY_COST * 2**width + uses) / width)


class FixedBase:
    def __init__(self, ring: Ring, base: int, exponent_bits: int, width: int) -> None:
        self.ring, self.width = ring, width
        self.windows = -(-exponent_bits // width)
        table = aligned(self.windows << width, ring.one.shape[1], ring.one.dtype)
        table[: self.windows] = ring.one  # by digit, then by window
        bases = ring.from_ints(_window_bases(base, ring.n**2, width, self.windows))
        for bit in range(width):
            lower, upper = np.split(table[: 2 * self.windows << bit], 2)
            upper.reshape(-1, *bases.shape)[:] = bases
            ring.multiply(upper, lower, out=upper)
            bases = ring.multiply(bases, bases)
        self._table = table

    def powers(self, digits: Digits) -> Residues:
        """One power for each row of digits, which run from the least significant."""
        if digits.shape[1] != self.windows:
            raise ValueError(f"{digits.shape[1]} digits for {self.windows} windows")
        return self.ring.entry_products(self._table, digits)


def _window_bases(base: int, modulus: int, width: int, count: int) -> list[int]:
    bases = [base % modulus]
    while len(bases) < count:
        bases.append(int(gmpy2.powmod(bases[-1], 2**width, modulus)))
    return bases

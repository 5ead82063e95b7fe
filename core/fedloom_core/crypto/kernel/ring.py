"""Vectors of integers modulo n². Every modulus in Paillier is a square: n², p² or q²."""

import os
import secrets
from collections.abc import Sequence

import gmpy2
import numpy as np

from fedloom_core.arrays import Integers, Octets
from fedloom_core.crypto.kernel import batches
from fedloom_core.crypto.kernel.batches import POWER_WINDOW, Workspace
from fedloom_core.crypto.kernel.digits import canonicalise, repack
from fedloom_core.crypto.kernel.lanes import HAS_IFMA, LANES
from fedloom_core.crypto.kernel.montgomery import STRIDE, Limbs, scratch
from fedloom_core.crypto.kernel.threads import in_parts
from fedloom_core.errors import FedloomError

# One number a row, in Montgomery form: the limbs of its low digit, then those of its high digit.
Residues = Limbs

NATIVE_LIMB_BITS = int(os.environ.get("FEDLOOM_LIMB_BITS", 52 if HAS_IFMA else 27))
_LONGEST_GROUP = 256  # longer groups are cut up, or one lane would work while the others idle


def octets(numbers: Sequence[int], size: int) -> Octets:
    """One little-endian row of `size` bytes for each number."""
    joined = bytearray().join([number.to_bytes(size, "little") for number in numbers])
    return np.frombuffer(joined, np.uint8).reshape(len(numbers), size)


class Ring:
    """The integers modulo n², for an odd n."""

    def __init__(self, n: int, limb_bits: int = NATIVE_LIMB_BITS) -> None:
        self.n, self.limb_bits = n, limb_bits
        self.digit_bytes = -(-n.bit_length() // 8)
        self._dtype = {52: np.int64, 27: np.int32}[limb_bits]
        self._size = -(-(n.bit_length() + 4) // (limb_bits * STRIDE)) * STRIDE
        radix = 1 << limb_bits * self._size
        rows = self._limbs(octets([n, (1 - radix) % n], self.digit_bytes))[0]
        self._n = rows[: self._size]
        self._modulus = scratch(2 * self._size + 1, self._dtype)
        self._modulus[:-1] = rows[:, None]
        self._modulus[-1] = pow(-n, -1, 1 << limb_bits)
        self._radix_squared = radix**2
        self._out_of_form = self._limbs(self._digits([1]))
        self.one = self.from_ints([1])
        self._check_against_gmp()

    def from_digits(self, digits: Octets, times: int = 1) -> Residues:
        """From bytes of shape (count, 2, length): x mod n, then x div n, each little-endian.

        Entering Montgomery form takes a product anyway, so a constant factor comes free.
        """
        limbs = self._limbs(digits)
        factor = self._limbs(self._digits([times * self._radix_squared]))
        return self.multiply(limbs, factor, out=limbs)

    def to_digits(self, x: Residues) -> Octets:
        plain = self.multiply(x, self._out_of_form)
        canonicalise(plain, self._n, self.limb_bits)
        digits = np.empty((2 * len(x), self.digit_bytes), np.uint8)
        repack(digits, 8, plain.reshape(-1, self._size), self.limb_bits)
        return digits.reshape(len(x), 2, self.digit_bytes)

    def from_ints(self, numbers: Sequence[int]) -> Residues:
        return self.from_digits(self._digits(numbers))

    def to_ints(self, x: Residues) -> list[int]:
        return [
            int.from_bytes(low, "little") + int.from_bytes(high, "little") * self.n
            for low, high in self.to_digits(x)
        ]

    def ones(self, count: int) -> Residues:
        return np.repeat(self.one, count, axis=0)

    def add(self, *terms: Residues) -> Residues:
        """The sum of up to eight vectors."""
        total = sum(terms[1:], terms[0].copy())
        canonicalise(total, self._n, self.limb_bits)
        return total

    def multiply(self, a: Residues, b: Residues, out: Residues | None = None) -> Residues:
        """Row by row, or every row of a by the only row of b."""
        if len(b) not in (1, len(a)):
            raise ValueError(f"cannot multiply {len(a)} numbers by {len(b)}")
        a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
        product = np.empty_like(a) if out is None else out

        def work(part: slice) -> None:
            factor = b if len(b) == 1 else b[part]
            batches.multiply_rows(product[part], a[part], factor, self._workspace())

        in_parts(work, len(a), len(a), LANES)
        return product

    def products(self, x: Residues, members: Integers, bounds: Integers) -> Residues:
        """For each g, the product of x[members[bounds[g] : bounds[g + 1]]]."""
        if len(members) and not 0 <= members.min() <= members.max() < len(x):
            raise IndexError("a group names a row that is not there")
        if np.diff(bounds).max(initial=0) > _LONGEST_GROUP:
            cuts = np.union1d(bounds, np.arange(bounds[0], bounds[-1], _LONGEST_GROUP))
            pieces = self.products(x, members, cuts)
            return self.products(pieces, np.arange(len(pieces)), np.searchsorted(cuts, bounds))
        x, out = np.ascontiguousarray(x), self.ones(len(bounds) - 1)

        def work(part: slice) -> None:
            edges = bounds[part.start : part.stop + 1]
            batches.multiply_groups(out[part], x, members, edges, self._workspace())

        in_parts(work, len(out), len(members), LANES)
        return out

    def power(self, x: Residues, exponent: int) -> Residues:
        shifts = range(0, max(exponent.bit_length(), 1), POWER_WINDOW)
        digits = np.array([(exponent >> s) % 2**POWER_WINDOW for s in reversed(shifts)], np.uint8)
        x = np.ascontiguousarray(x)
        out = np.empty_like(x)

        def work(part: slice) -> None:
            powers = scratch(2 * self._size << POWER_WINDOW, self._dtype)
            powers = powers.reshape(2**POWER_WINDOW, -1, LANES)
            powers[0] = self.one.T
            batches.power_rows(out[part], x[part], digits, powers, self._workspace())

        in_parts(work, len(x), len(x) * exponent.bit_length(), LANES)
        return out

    def invert(self, x: Residues) -> Residues:
        return self.from_ints([int(gmpy2.invert(v, self.n**2)) for v in self.to_ints(x)])

    def _workspace(self) -> Workspace:
        return Workspace.create(self._modulus)

    def _digits(self, numbers: Sequence[int]) -> Octets:
        n = gmpy2.mpz(self.n)
        return octets([int(d) for x in numbers for d in (x % n, x // n % n)], self.digit_bytes)

    def _limbs(self, digits: Octets) -> Limbs:
        rows = np.require(digits, requirements=["C", "W"]).reshape(-1, digits.shape[-1])
        limbs = np.empty((len(rows), self._size), self._dtype)
        repack(limbs, self.limb_bits, rows, 8)
        return limbs.reshape(-1, 2 * self._size)

    def _check_against_gmp(self) -> None:
        """A miscompiled kernel must stop the job, not spoil it."""
        square = gmpy2.mpz(self.n) ** 2
        xs = [secrets.randbelow(int(square)) for _ in range(LANES)]
        residues = self.from_ints(xs)
        if self.to_ints(self.multiply(residues, residues)) != [x * x % square for x in xs]:
            raise FedloomError(
                "the vector arithmetic disagrees with GMP on this CPU; "
                "upgrade numba, and report this with the CPU's name"
            )

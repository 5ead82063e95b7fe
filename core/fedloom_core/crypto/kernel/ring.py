"""Vectors of integers modulo n². Every modulus in Paillier is a square: n², p² or q²."""

import os
import secrets
from collections.abc import Sequence
from functools import reduce

import gmpy2
import numpy as np

from fedloom_core.arrays import Integers, Octets
from fedloom_core.crypto.kernel import batches
from fedloom_core.crypto.kernel.batches import POWER_WINDOW, Digits, Workspace
from fedloom_core.crypto.kernel.digits import canonicalise, join_limbs, split_words
from fedloom_core.crypto.kernel.lanes import HAS_IFMA, LANES
from fedloom_core.crypto.kernel.montgomery import STRIDE, Limbs, aligned, scratch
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
        self.radix = radix = 1 << limb_bits * self._size
        rows = self.over_radix(octets([n, (1 - radix) % n], self.digit_bytes))[0]
        self._n = rows[: self._size]
        self._modulus = scratch(2 * self._size + 1, self._dtype)
        self._modulus[:-1] = rows[:, None]
        self._modulus[-1] = pow(-n, -1, 1 << limb_bits)
        self._out_of_form = self.over_radix(self._digits([1]))
        self._into_form = self.over_radix(self._digits([radix**2]))
        self.one = self.from_ints([1])
        self._check_against_gmp()

    def from_digits(self, digits: Octets) -> Residues:
        """From bytes of shape (count, 2, length): x mod n, then x div n, each little-endian."""
        limbs = self.over_radix(digits)
        return self.multiply(limbs, self._into_form, out=limbs)

    def over_radix(self, digits: Octets) -> Residues:
        """x/R, whose Montgomery form is x as it stands: it takes no product."""
        rows = digits.reshape(-1, digits.shape[-1])
        if spare := -rows.shape[1] % 8:
            rows = np.pad(rows, [(0, 0), (0, spare)])
        words = np.require(rows, requirements=["C"]).view("<i8")
        words.flags.writeable = False  # as bytes are; numba would compile for both
        limbs = aligned(len(rows), self._size, self._dtype)
        split_words(limbs, words, self.limb_bits)
        return limbs.reshape(-1, 2 * self._size)

    def to_digits(self, x: Residues, times: Octets | None = None) -> Octets:
        """Leaving Montgomery form takes a product anyway, so factors given as digits come free."""
        plain = self.multiply(x, self._out_of_form if times is None else self.over_radix(times))
        canonicalise(plain, self._n, self.limb_bits)
        words = np.zeros((2 * len(x), -(-self.digit_bytes // 8)), "<i8")
        join_limbs(words, plain.reshape(-1, self._size), self.limb_bits)
        return words.view(np.uint8)[:, : self.digit_bytes].reshape(len(x), 2, self.digit_bytes)

    def lift(self, x: Residues, factor: Ring) -> Residues:
        """For x modulo p², where n = pq: the number that is x modulo p², and 0 modulo q²."""
        p, other = factor.n, (self.n // factor.n) ** 2
        unit = other * int(gmpy2.invert(other * factor.radix, p * p))  # it undoes x's form too
        terms = []
        for digit, weight in zip(np.hsplit(x, 2), (unit, unit * p), strict=True):
            term = np.zeros((len(x), 2 * self._size), self._dtype)
            term[:, : digit.shape[1]] = digit
            terms.append(self.multiply(term, self.from_ints([weight * self.radix]), out=term))
        return self.add(*terms)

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
        """The sum of two to eight vectors."""
        total: Residues = reduce(np.add, terms)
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

    def entry_products(self, table: Residues, digits: Digits) -> Residues:
        """For each i, Πₖ table[digits[i, k]·windows + k]."""
        if (int(digits.max(initial=0)) + 1) * digits.shape[1] > len(table):
            raise IndexError("a digit names an entry that is not there")
        out = aligned(len(digits), table.shape[1], self._dtype)

        def work(part: slice) -> None:
            batches.multiply_entries(out[part], table, digits[part], self._workspace())

        in_parts(work, len(out), digits.size, LANES)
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

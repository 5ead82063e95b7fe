"""Paillier encryption of integer vectors, with the randomiser of Damgård, Jurik and Nielsen.

    keys       p ≡ q ≡ 3 (mod 4),  gcd(p − 1, q − 1) = 2,  n = pq,  h = −x² mod n
    encrypt    [[m]] = (1 + mn)·(hⁿ)^α mod n²,  for a random α half as long as n
    add        [[a]]·[[b]] = [[a + b]]
    scale      [[m]]^k = [[km]]

Only functions that draw fresh randomness return a message that can be sent. What is received or
computed is a `Ciphertexts`, which cannot be.

Keys and ciphertexts can be copied to a party's own cluster. They go as plain numbers, since its
CPUs may have other limbs, and randomisers that were drawn ahead stay behind.
"""

import math
import secrets
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import gmpy2
import numpy as np
from phe.paillier import PaillierPrivateKey, PaillierPublicKey

from fedloom_core.arrays import Integers, Octets
from fedloom_core.crypto.kernel.buckets import Exponents, power_products
from fedloom_core.crypto.kernel.lanes import LANES
from fedloom_core.crypto.kernel.ring import Residues, Ring, octets
from fedloom_core.crypto.tally import OPERATIONS
from fedloom_core.errors import FedloomError
from fedloom_protos.v1 import bodies_pb2 as wire

KEY_BITS = range(2048, 4096 + 1)


@dataclass(frozen=True)
class Ciphertexts:
    key: PublicKey
    residues: Residues

    def __reduce__(self) -> tuple[Any, ...]:
        return PublicKey.read_digits, (self.key, self.key.ring.to_digits(self.residues))

    def __len__(self) -> int:
        return len(self.residues)

    def __getitem__(self, rows: slice | Integers) -> Ciphertexts:
        return Ciphertexts(self.key, self.residues[rows])

    def __add__(self, other: Ciphertexts) -> Ciphertexts:
        if other.key.n != self.key.n:
            raise ValueError("these ciphertexts are under different keys")
        OPERATIONS["add"] += len(self)
        return Ciphertexts(self.key, self.key.ring.multiply(self.residues, other.residues))

    def __neg__(self) -> Ciphertexts:
        return Ciphertexts(self.key, self.key.ring.invert(self.residues))

    def __lshift__(self, bits: int) -> Ciphertexts:
        OPERATIONS["multiply"] += len(self)
        return Ciphertexts(self.key, self.key.ring.power(self.residues, 1 << bits))

    def sums(self, members: Integers, bounds: Integers) -> Ciphertexts:
        """For each g, the sum of the rows members[bounds[g] : bounds[g + 1]]."""
        OPERATIONS["add"] += len(members)
        return Ciphertexts(self.key, self.key.ring.products(self.residues, members, bounds))

    @staticmethod
    def join(parts: Sequence[Ciphertexts]) -> Ciphertexts:
        return Ciphertexts(parts[0].key, np.concatenate([part.residues for part in parts]))

    def dot(self, factors: Integers) -> Ciphertexts:
        """[[Σᵢ mᵢ·factors[i, k]]] for each column k."""
        bits = int(max(factors.max(), ~factors.min())).bit_length() + 1
        words = np.ascontiguousarray(factors, "<i8").view("<u2").reshape(*factors.shape, 4)
        return self._power_products(words[..., : -(-bits // 16)], bits, signed=True)

    def dot_words(self, factors: Exponents) -> Ciphertexts:
        """`dot`, for unsigned factors of any length."""
        return self._power_products(factors, 16 * factors.shape[-1], signed=False)

    def rerandomised(self, plus: Sequence[int] | None = None) -> wire.Ciphertexts:
        """Multiplied by a full rⁿ, so that even the key's owner cannot tell how it was computed."""
        OPERATIONS["rerandomise"] += len(self)
        fresh = self.key.ring.multiply(self.residues, self.key.full_randomisers(len(self)))
        return self.key.write(fresh, [0] * len(self) if plus is None else plus)

    def _power_products(self, factors: Exponents, bits: int, signed: bool) -> Ciphertexts:
        if len(factors) != len(self):
            raise ValueError(f"{len(factors)} rows of factors for {len(self)} ciphertexts")
        OPERATIONS["multiply"] += len(self) * factors.shape[1]
        products = power_products(self.key.ring, self.residues, factors, bits, signed)
        return Ciphertexts(self.key, products)


class PublicKey(PaillierPublicKey):  # type: ignore[misc]
    n: int

    def __init__(self, n: int, h_to_n: int) -> None:
        if n.bit_length() not in KEY_BITS or n % 2 == 0:
            raise FedloomError(
                f"a Paillier key of {n.bit_length()} bits was offered; "
                f"keys are odd and have {KEY_BITS[0]} to {KEY_BITS[-1]} bits"
            )
        super().__init__(n)
        self.h_to_n = h_to_n
        self.ring = Ring(n)
        self._unused: deque[Residues] = deque()

    def __reduce__(self) -> tuple[Any, ...]:
        return _public_key, (self.n, self.h_to_n)

    @classmethod
    def from_message(cls, message: wire.PaillierKey) -> PublicKey:
        return cls(int.from_bytes(message.n), int.from_bytes(message.h_to_n))

    def to_message(self) -> wire.PaillierKey:
        size = self.ring.digit_bytes
        return wire.PaillierKey(n=self.n.to_bytes(size), h_to_n=self.h_to_n.to_bytes(2 * size))

    def read(self, message: wire.Ciphertexts) -> Ciphertexts:
        return self.read_digits(np.frombuffer(message.digits, np.uint8))

    def read_digits(self, digits: Octets) -> Ciphertexts:
        return Ciphertexts(self, self.ring.from_digits(self.by_row(digits)))

    def by_row(self, digits: Octets) -> Octets:
        if digits.size % (2 * self.ring.digit_bytes):
            raise FedloomError("a member sent ciphertexts that do not fit their key; run it again")
        return digits.reshape(-1, 2, self.ring.digit_bytes)

    def dot_digits(self, digits: Octets, factors: Exponents) -> Ciphertexts:
        """`read_digits(digits).dot_words(factors)`, less a product a row: Π (c/R)^e · R^Σe."""
        short = Ciphertexts(self, self.ring.over_radix(self.by_row(digits))).dot_words(factors)
        by_word = factors.sum(axis=0, dtype=np.int64).tolist()
        totals = [sum(part << 16 * k for k, part in enumerate(parts)) for parts in by_word]
        lacking = [int(gmpy2.powmod(self.ring.radix, total, self.nsquare)) for total in totals]
        return Ciphertexts(self, self.ring.multiply(short.residues, self.ring.from_ints(lacking)))

    def write(self, randomised: Residues, plaintexts: Sequence[int]) -> wire.Ciphertexts:
        """Each number times 1 + mn, whose digits in base n are 1 and m."""
        digits = np.zeros((len(plaintexts), 2, self.ring.digit_bytes), np.uint8)
        digits[:, 0, 0] = 1
        digits[:, 1] = octets([m % self.n for m in plaintexts], self.ring.digit_bytes)
        return wire.Ciphertexts(digits=self.ring.to_digits(randomised, times=digits).tobytes())

    def full_randomisers(self, count: int) -> Residues:
        """rⁿ, each given out once. A whole vector of them costs what one does."""
        if (lacking := count - len(self._unused)) > 0:
            r = [secrets.randbelow(self.n - 1) + 1 for _ in range(-(-lacking // LANES) * LANES)]
            self._unused.extend(self.ring.power(self.ring.from_ints(r), self.n))
        return np.array([self._unused.pop() for _ in range(count)])

    def centre(self, m: int) -> int:
        """The integer nearest to zero that is m modulo n."""
        return (m + self.n // 2) % self.n - self.n // 2

    def masks(self, count: int) -> list[int]:
        return [secrets.randbelow(self.n) for _ in range(count)]


class PrivateKey(PaillierPrivateKey):  # type: ignore[misc]
    public_key: PublicKey

    def __init__(self, public_key: PublicKey, p: int, q: int) -> None:
        super().__init__(public_key, p, q)
        self.rings = Ring(self.p), Ring(self.q)

    def __reduce__(self) -> tuple[Any, ...]:
        return _private_key, (self.to_text(),)

    @classmethod
    def generate(cls, bits: int = KEY_BITS[0]) -> PrivateKey:
        primes = _blum_primes(bits // 2)
        p = next(primes)
        q = next(q for q in primes if math.gcd(p - 1, q - 1) == 2)
        n = p * q
        h = -(secrets.randbelow(n) ** 2) % n
        return cls(PublicKey(n, int(gmpy2.powmod(h, n, n * n))), p, q)

    @classmethod
    def from_text(cls, text: str) -> PrivateKey:
        p, q, h_to_n = (int(number, 16) for number in text.split())
        return cls(PublicKey(p * q, h_to_n), p, q)

    def to_text(self) -> str:
        return f"{self.p:x} {self.q:x} {self.public_key.h_to_n:x}"

    def open(self, message: wire.Ciphertexts) -> list[int]:
        """The plaintexts, in [0, n). Modulo p², c^(p−1) has the high digit m/hp."""
        public = self.public_key
        ciphertexts = public.ring.to_ints(public.read(message).residues)
        OPERATIONS["decrypt"] += len(ciphertexts)
        halves = []
        for ring, factor in zip(self.rings, (self.hp, self.hq), strict=True):
            digits: Octets = ring.to_digits(ring.power(ring.from_ints(ciphertexts), ring.n - 1))
            halves.append([int.from_bytes(d, "little") * factor % ring.n for d in digits[:, 1]])
        return [self.crt(*pair) for pair in zip(*halves, strict=True)]


@lru_cache(8)
def _public_key(n: int, h_to_n: int) -> PublicKey:
    return PublicKey(n, h_to_n)


@lru_cache(1)
def _private_key(text: str) -> PrivateKey:
    return PrivateKey.from_text(text)


def _blum_primes(bits: int) -> Iterator[int]:
    while True:
        candidate = secrets.randbits(bits) | 3 << bits - 2 | 3  # two top bits: pq has full length
        if gmpy2.is_prime(candidate):
            yield candidate

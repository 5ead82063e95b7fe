"""Bulk Paillier encryption: randomisers (hⁿ)^α from tables that are built once for a key."""

from collections.abc import Sequence

import gmpy2
import numpy as np

from fedloom_core.arrays import Integers
from fedloom_core.crypto.kernel.fixed_base import FixedBase, best_window
from fedloom_core.crypto.kernel.ring import Residues
from fedloom_core.crypto.paillier import Ciphertexts, PrivateKey, PublicKey
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.tally import OPERATIONS
from fedloom_protos.v1 import bodies_pb2 as wire

_ROWS_AT_ONCE = 4096


class Encryptor:
    """Given the private key, it works modulo p² and q², which takes half the time.

    `expected` is about how many encryptions will be asked for: it sizes the tables.
    """

    def __init__(self, key: PublicKey | PrivateKey, expected: int) -> None:
        self.key = key.public_key if isinstance(key, PrivateKey) else key
        rings = key.rings if isinstance(key, PrivateKey) else (key.ring,)
        alpha_bits, width = -(-self.key.n.bit_length() // 2), best_window(expected)
        self._tables = [FixedBase(ring, self.key.h_to_n, alpha_bits, width) for ring in rings]
        self._stream = Stream.private()

    def encrypt(
        self, plaintexts: Sequence[int], onto: Ciphertexts | None = None
    ) -> wire.Ciphertexts:
        """[[m]], or [[m]] + onto. What was raised to a secret power needs `rerandomised`."""
        OPERATIONS["encrypt"] += len(plaintexts)
        ring, table = self.key.ring, self._tables[0]
        pieces = []
        for first in range(0, len(plaintexts), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            embedded = self.key.embed(plaintexts[rows])
            alphas = self._stream.below(2**table.width, len(embedded), table.windows)
            fresh = ring.multiply(embedded, self._randomisers(alphas))
            if onto is not None:
                fresh = ring.multiply(fresh, onto.residues[rows])
            pieces.append(ring.to_digits(fresh).tobytes())
        return wire.Ciphertexts(digits=b"".join(pieces))

    def _randomisers(self, alphas: Integers) -> Residues:
        if len(self._tables) == 1:
            return self._tables[0].powers(alphas)
        return self.key.ring.add(*(self._lift(table, alphas) for table in self._tables))

    def _lift(self, table: FixedBase, alphas: Integers) -> Residues:
        """The number that is a₀ + a₁p modulo p², and 0 modulo q²."""
        ring, p = self.key.ring, table.ring.n
        other = (self.key.n // p) ** 2
        unit = other * int(gmpy2.invert(other, p * p))
        in_base_p = table.ring.to_digits(table.powers(alphas))
        terms = []
        for place, weight in enumerate((unit, unit * p)):
            digit = np.zeros((len(alphas), 2, in_base_p.shape[-1]), np.uint8)
            digit[:, 0] = in_base_p[:, place]
            terms.append(ring.from_digits(digit, times=weight))
        return ring.add(*terms)

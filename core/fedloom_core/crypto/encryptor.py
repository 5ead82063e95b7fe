"""Bulk Paillier encryption: randomisers (hⁿ)^α from tables that are built once for a key."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fedloom_core.crypto.kernel.batches import Digits
from fedloom_core.crypto.kernel.fixed_base import FixedBase, best_window
from fedloom_core.crypto.kernel.ring import Residues
from fedloom_core.crypto.paillier import Ciphertexts, PrivateKey, PublicKey
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.tally import OPERATIONS
from fedloom_protos.v1 import bodies_pb2 as wire

_ROWS_AT_ONCE = 2048


class Encryptor:
    """Given the private key, it works modulo p² and q², which takes half the time.

    `expected` is about how many encryptions will be asked for: it sizes the tables. Each call seeds
    a stream of its own, so threads can share an encryptor, and a copy repeats no randomiser.
    """

    def __init__(self, key: PublicKey | PrivateKey, expected: int) -> None:
        self.key = key.public_key if isinstance(key, PrivateKey) else key
        self._made_from = key, expected
        self._rings = key.rings if isinstance(key, PrivateKey) else (key.ring,)
        self._alpha_bits = -(-self.key.n.bit_length() // 2)
        entry_bytes = sum(ring.one.nbytes for ring in self._rings)
        self._width = best_window(expected, self._alpha_bits, entry_bytes)
        self._tables: list[FixedBase] = []
        self._building = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _encryptor, self._made_from

    def encrypt(
        self, plaintexts: Sequence[int], onto: Ciphertexts | None = None
    ) -> wire.Ciphertexts:
        """[[m]], or [[m]] + onto. What was raised to a secret power needs `rerandomised`."""
        OPERATIONS["encrypt"] += len(plaintexts)
        stream, windows, pieces = Stream.private(), -(-self._alpha_bits // self._width), []
        for first in range(0, len(plaintexts), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            fresh = self._randomisers(stream.digits(self._width, len(plaintexts[rows]), windows))
            if onto is not None:
                fresh = self.key.ring.multiply(fresh, onto.residues[rows])
            pieces.append(self.key.write(fresh, plaintexts[rows]).digits)
        return wire.Ciphertexts(digits=b"".join(pieces))

    def _randomisers(self, alphas: Digits) -> Residues:
        ring, tables = self.key.ring, self._built()
        if len(tables) == 1:
            return tables[0].powers(alphas)
        return ring.add(*(ring.lift(table.powers(alphas), table.ring) for table in tables))

    def _built(self) -> list[FixedBase]:
        """On first use: a node that has a cluster needs no tables of its own."""
        with self._building:
            self._tables = self._tables or [
                FixedBase(ring, self.key.h_to_n, self._alpha_bits, self._width)
                for ring in self._rings
            ]
        return self._tables


@lru_cache(1)
def _encryptor(key: PublicKey | PrivateKey, expected: int) -> Encryptor:
    """A cluster's worker keeps its tables from one task to the next."""
    return Encryptor(key, expected)

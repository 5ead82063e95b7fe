"""Many signed integers in one Paillier plaintext: m = Σⱼ vⱼ·2^(slot·j)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fedloom_core.arrays import Integers


@dataclass(frozen=True)
class Packing:
    slot_bytes: int
    slots: int

    @classmethod
    def holding(cls, bound: int, modulus: int) -> Packing:
        """Slots for results of magnitude up to `bound`. Sums on the way there may be far larger."""
        slot_bytes = max(8, -(-(bound.bit_length() + 1) // 8))
        return cls(slot_bytes, (modulus.bit_length() - 2) // (8 * slot_bytes))

    def groups(self, columns: int) -> list[slice]:
        """The columns that go into each of a row's plaintexts."""
        return [slice(j, min(j + self.slots, columns)) for j in range(0, columns, self.slots)]

    def pack(self, values: Sequence[int]) -> int:
        return sum(v << 8 * self.slot_bytes * j for j, v in enumerate(values))

    def pack_rows(self, x: Integers) -> list[int]:
        """`pack` for each row, through bytes: each value is lifted by 2⁶³ on the way."""
        slots = np.zeros((*x.shape, self.slot_bytes), np.uint8)
        lifted = np.ascontiguousarray(x ^ np.int64(-(2**63)), "<i8")
        slots[..., :8] = lifted.view(np.uint8).reshape(*x.shape, 8)
        lift = self.pack([2**63] * x.shape[1])
        return [int.from_bytes(row.tobytes(), "little") - lift for row in slots]

    def unpack_rows(self, plaintexts: Sequence[int]) -> Integers:
        """`unpack` for full plaintexts whose values fit 64 bits."""
        size, lift = self.slot_bytes * self.slots, self.pack([2**63] * self.slots)
        lifted = b"".join([(m + lift).to_bytes(size, "little") for m in plaintexts])
        slots = np.frombuffer(lifted, np.uint8).reshape(-1, self.slots, self.slot_bytes)
        words = np.ascontiguousarray(slots[..., :8]).view("<i8")[..., 0]
        return np.asarray(words ^ np.int64(-(2**63)), np.int64)

    def unpack(self, plaintext: int, count: int) -> list[int]:
        values, bits = [], 8 * self.slot_bytes
        for _ in range(count):
            values.append((plaintext + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1))
            plaintext = plaintext - values[-1] >> bits
        if plaintext:
            raise OverflowError("a packed sum outgrew its slots")
        return values

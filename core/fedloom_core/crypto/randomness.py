"""Random values for secrets: AES-CTR, keyed from the operating system or from a shared seed."""

import math
from typing import NoReturn

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from fedloom_core.arrays import Flags, Floats, Integers, Words
from fedloom_core.crypto.seeds import derive, new_seed


class Stream:
    """Those who hold the same seed, and name the same purpose, draw the same values."""

    def __init__(self, seed: bytes, purpose: str) -> None:
        key = algorithms.AES(derive(seed, purpose))
        self._cipher = Cipher(key, modes.CTR(bytes(16))).encryptor()

    @classmethod
    def private(cls) -> Stream:
        return cls(new_seed(), "private")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a random stream is never copied: both copies would draw the same values")

    def read(self, count: int) -> bytes:
        return self._cipher.update(bytes(count))

    def words(self, *shape: int) -> Words:
        return np.frombuffer(self.read(8 * math.prod(shape)), "<u8").reshape(shape)

    def flags(self, count: int) -> Flags:
        return np.frombuffer(self.read(count), np.int8) < 0

    def uniform(self, *shape: int) -> Floats:
        return (self.words(*shape) >> 11) / 2.0**53

    def below(self, bound: int, *shape: int) -> Integers:
        """Exactly uniform for a power of two; otherwise to within bound/2⁶⁴."""
        return (self.words(*shape) % bound).astype(np.int64)

    def digits(self, bits: int, *shape: int) -> NDArray[np.uint16]:
        """Uniform below 2^bits, for up to 16 bits."""
        drawn = np.frombuffer(self.read(2 * math.prod(shape)), "<u2").reshape(shape)
        return np.asarray(drawn >> 16 - bits, np.uint16)

    def permutation(self, *shape: int) -> Integers:
        """Independent permutations along the last axis, the same on every machine."""
        index = np.uint64(2 ** shape[-1].bit_length() - 1)
        keys = self.words(*shape) & ~index | np.arange(shape[-1], dtype=np.uint64)
        return np.asarray(np.sort(keys) & index, np.int64)

"""AES-CMAC (NIST SP 800-38B) of many texts at once: a keyed pseudorandom function.

    C₀ = 0,   Cᵢ = AES(Cᵢ₋₁ ⊕ Mᵢ),   and the tag is the last C

A whole last block gets ⊕ K₁. A short one is padded with 10…0, and gets ⊕ K₂. Texts of one length go
through each step together, which is many times faster than a call to the library for each text.
"""

from collections.abc import Callable

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.lib.stride_tricks import sliding_window_view

from fedloom_core.arrays import Integers, Octets

BLOCK = 16


def cmac(key: bytes, joined: bytes, lengths: Integers) -> Octets:
    """A row for each text. They lie end to end in `joined`."""
    aes = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update
    data, starts = np.frombuffer(joined, np.uint8), np.cumsum(lengths) - lengths
    tags = np.empty((len(lengths), BLOCK), np.uint8)
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        rows = np.flatnonzero(lengths == length)
        tags[rows] = _of_one_length(aes, sliding_window_view(data, length)[starts[rows]])
    return tags


def _of_one_length(aes: Callable[[bytes], bytes], texts: Octets) -> Octets:
    count, length = texts.shape
    padded = np.zeros((count, max(length + -length % BLOCK, BLOCK)), np.uint8)
    padded[:, :length] = texts
    subkey = _doubled(aes(bytes(BLOCK)))
    if length < padded.shape[1]:
        padded[:, length], subkey = 0x80, _doubled(subkey)
    padded[:, -BLOCK:] ^= np.frombuffer(subkey, np.uint8)
    chained = np.zeros((count, BLOCK), np.uint8)
    for start in range(0, padded.shape[1], BLOCK):
        mixed = chained ^ padded[:, start : start + BLOCK]
        chained = np.frombuffer(aes(mixed.tobytes()), np.uint8).reshape(count, BLOCK)
    return chained


def _doubled(block: bytes) -> bytes:
    """Times x, modulo x¹²⁸ + x⁷ + x² + x + 1."""
    number = int.from_bytes(block) << 1
    return (number ^ (number >> 128) * (1 << 128 | 0x87)).to_bytes(BLOCK)

"""Blinding ids on Curve25519: a·(b·H(id)) = b·(a·H(id)).

A scalar is 32 secret bytes, and a point is a row of 32 bytes: its u-coordinate.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import accumulate

import numpy as np
from gmpy2 import invert, jacobi, mpz
from nacl.bindings import crypto_scalarmult
from nacl.exceptions import CryptoError

from fedloom_core.arrays import Octets
from fedloom_core.crypto import multibuffer
from fedloom_core.errors import FedloomError

POINT_BYTES = 32
_P, _A = mpz(2**255 - 19), mpz(486662)


def hash_to_curve(*texts: str) -> bytes:
    """A bare hash would land on the twist half of the time, and no blinding hides which."""
    digests = (blake2b(text.encode(), person=b"fedloom id").digest() for text in texts)
    return elligator(map(mpz.from_bytes, digests))


def elligator(numbers: Iterable[int]) -> bytes:
    """Elligator 2: with u = −A/(2r² + 1), one of u and −u − A is on the curve, and one is not."""
    us = _quotients(-_A, [(2 * r * r + 1) % _P for r in numbers])
    on_curve = (u if jacobi(u * (u * (u + _A) + 1) % _P, _P) >= 0 else (-u - _A) % _P for u in us)
    return b"".join([u.to_bytes(POINT_BYTES, "little") for u in on_curve])


def as_points(data: bytes) -> Octets:
    return np.frombuffer(data, np.uint8).reshape(-1, POINT_BYTES)


def blind(scalar: bytes, points: Octets) -> Octets:
    """X25519. Both libraries give the same bytes and, unlike `cryptography`, release the GIL."""
    try:
        if multibuffer.is_usable():
            return multibuffer.multiply(scalar, points)
        return as_points(b"".join([crypto_scalarmult(scalar, u.tobytes()) for u in points]))
    except ValueError, CryptoError:
        raise FedloomError(
            "a partner sent a point that no id gives; run the same version of fedloom on every "
            "member"
        ) from None


def _quotients(c: mpz, ws: Sequence[mpz]) -> list[mpz]:
    """c/wᵢ for each i, with one inversion in all (Montgomery's trick)."""
    *before, product = accumulate(ws, lambda x, w: x * w % _P, initial=mpz(1))
    rest, quotients = c * invert(product, _P), []
    for w, earlier in zip(reversed(ws), reversed(before), strict=True):
        quotients.append(rest * earlier % _P)  # rest is c/(w₀⋯wᵢ), and earlier is w₀⋯wᵢ₋₁
        rest = rest * w % _P
    return quotients[::-1]

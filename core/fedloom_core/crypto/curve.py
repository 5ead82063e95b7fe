"""Blinding ids on Curve25519: a·(b·H(id)) = b·(a·H(id))."""

import hashlib
from collections.abc import Iterable

import gmpy2
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

POINT_BYTES = 32
_P = gmpy2.mpz(2**255 - 19)
_A = 486662


def elligator(r: int) -> bytes:
    """Elligator 2. Of u and −u − A, exactly one is on the curve; the other is on its twist."""
    u = -_A * gmpy2.invert(2 * gmpy2.mpz(r) ** 2 + 1, _P) % _P
    if gmpy2.jacobi(u * (u * (u + _A) + 1) % _P, _P) < 0:
        u = (-u - _A) % _P
    return int(u).to_bytes(POINT_BYTES, "little")


def hash_to_curve(text: str) -> bytes:
    """A bare hash would land on the twist half of the time, and no blinding hides which."""
    digest = hashlib.blake2b(text.encode(), person=b"fedloom id").digest()
    return elligator(int.from_bytes(digest))


class Blinder:
    """A fresh secret scalar."""

    def __init__(self) -> None:
        self._scalar = X25519PrivateKey.generate()

    def blind(self, points: Iterable[bytes]) -> list[bytes]:
        multiply, point = self._scalar.exchange, X25519PublicKey.from_public_bytes
        return [multiply(point(u)) for u in points]

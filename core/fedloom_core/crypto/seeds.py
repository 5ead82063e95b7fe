"""Secrets of 256 bits, and the keys that are derived from them."""

import secrets

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


def new_seed() -> bytes:
    return secrets.token_bytes(32)


def derive(secret: bytes, purpose: str, salt: bytes | None = None) -> bytes:
    """A key that is independent of the secret's keys for other purposes."""
    return HKDF(hashes.SHA256(), 32, salt, purpose.encode()).derive(secret)

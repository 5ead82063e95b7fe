"""Shamir's sharing of 32-byte secrets: any `threshold` shares give one, and fewer say nothing."""

import functools
import math
import secrets
from collections.abc import Mapping

_PRIME = 2**256 + 297
_SHARE_BYTES, _SECRET_BYTES = 33, 32


def share(secret: bytes, threshold: int, count: int) -> list[bytes]:
    """f(1), …, f(count), for a random polynomial f with f(0) = secret."""
    from_top = [*(secrets.randbelow(_PRIME) for _ in range(threshold - 1)), int.from_bytes(secret)]
    values = [0] * count
    for coefficient in from_top:
        values = [(value * x + coefficient) % _PRIME for x, value in enumerate(values, 1)]
    return [value.to_bytes(_SHARE_BYTES) for value in values]


def recover(shares: Mapping[int, bytes]) -> bytes:
    """From shares by their position in the list that `share` gave."""
    weights = _lagrange(tuple(position + 1 for position in shares))
    terms = zip(weights, map(int.from_bytes, shares.values()), strict=True)
    return (sum(weight * value for weight, value in terms) % _PRIME).to_bytes(_SECRET_BYTES)


@functools.lru_cache(1)
def _lagrange(xs: tuple[int, ...]) -> list[int]:
    return [
        math.prod(xs) // x * pow(math.prod(k - x for k in xs if k != x), -1, _PRIME) % _PRIME
        for x in xs
    ]

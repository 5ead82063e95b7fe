"""Hosts' numbers, added up for the guest, who sees only the sum.

Each pair of hosts draws the same mask modulo 2²⁵⁶; one adds it and the other subtracts it.
"""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from fedloom_core.crypto.randomness import Stream
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import from_big_integers, split, to_big_integers
from fedloom_core.link.link import Link
from fedloom_core.link.steps import HOST, Step
from fedloom_protos.v1.bodies_pb2 import BigIntegers

_WIDTH = 32
_MODULUS = 1 << 8 * _WIDTH
_LARGEST = _MODULUS >> 8  # room for a sign and for 128 addends
_SOUND = 1 << 192  # a random number lies within ± this once in 2⁶³


async def contribute(
    link: Link, step: Step[BigIntegers], values: Sequence[float | Fraction], fraction_bits: int
) -> None:
    seeds = {peer: link.seed_with(peer) for peer in link.peers(HOST)}
    await link.send(step, masked(values, fraction_bits, link.name, seeds, step.name))


async def collect(link: Link, step: Step[BigIntegers]) -> list[int]:
    return total((await link.gather(step)).values())


def masked(
    values: Sequence[float | Fraction | None],
    fraction_bits: int,
    name: str,
    seeds: Mapping[str, bytes],
    purpose: str,
) -> BigIntegers:
    """A seed and a purpose serve one sum. None spoils its sum, and so hides the other addends."""
    scale = 1 << fraction_bits
    exact = [None if value is None else round(value * scale) for value in values]
    if any(abs(value) >= _LARGEST for value in exact if value):
        raise FedloomError("a value is too large to be summed; look for extreme values in the data")
    scaled = [secrets.randbelow(_MODULUS) if value is None else value for value in exact]
    for peer, seed in seeds.items():
        masks = split(Stream(seed, purpose).read(_WIDTH * len(scaled)), _WIDTH)
        sign = 1 if name < peer else -1
        scaled = [v + sign * int.from_bytes(mask) for v, mask in zip(scaled, masks, strict=True)]
    return to_big_integers([value % _MODULUS for value in scaled], _WIDTH)


def total(parts: Iterable[BigIntegers]) -> list[int]:
    """The sums, at the scale that the hosts used."""
    columns, half = zip(*map(from_big_integers, parts), strict=True), _MODULUS // 2
    return [(sum(column) + half) % _MODULUS - half for column in columns]


def is_spoilt(sum_: int) -> bool:
    """Only for sums that are known to be far smaller than the modulus."""
    return abs(sum_) >= _SOUND

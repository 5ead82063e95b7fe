"""Hosts' numbers, added up for the guest, who sees only the sum.

Each pair of hosts draws the same mask modulo 2²⁵⁶; one adds it and the other subtracts it.
"""

from collections.abc import Sequence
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


async def contribute(
    link: Link, step: Step[BigIntegers], values: Sequence[float | Fraction], fraction_bits: int
) -> None:
    scale = 1 << fraction_bits
    scaled = [round(value * scale) for value in values]
    if any(abs(value) >= _LARGEST for value in scaled):
        raise FedloomError("a value is too large to be summed; look for extreme values in the data")
    for peer in link.peers(HOST):
        masks = split(Stream(link.seed_with(peer), step.name).read(_WIDTH * len(scaled)), _WIDTH)
        sign = 1 if link.name < peer else -1
        scaled = [v + sign * int.from_bytes(mask) for v, mask in zip(scaled, masks, strict=True)]
    await link.send(step, to_big_integers([value % _MODULUS for value in scaled], _WIDTH))


async def collect(link: Link, step: Step[BigIntegers]) -> list[int]:
    """The sums, at the scale that the hosts used."""
    parts = map(from_big_integers, (await link.gather(step)).values())
    half = _MODULUS // 2
    return [(sum(column) + half) % _MODULUS - half for column in zip(*parts, strict=True)]

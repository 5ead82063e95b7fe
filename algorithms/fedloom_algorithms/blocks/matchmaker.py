"""The coordinator's side of assisted alignment: it finds equal tags."""

import asyncio

import numpy as np

from fedloom_algorithms.blocks.declaration import MATCHES, MATCHING, TAGS
from fedloom_algorithms.blocks.tags import Tags, collected, find, recv_list
from fedloom_core.arrays import Integers
from fedloom_core.link.bodies import to_tensor
from fedloom_core.link.link import Link
from fedloom_core.link.steps import PARTY, Step
from fedloom_core.link.vectors import pieces
from fedloom_protos.v1.bodies_pb2 import Points


async def serve(link: Link, holders: int) -> None:
    """Each time that the guest calls. A tag matches if that many parties send it."""
    async for scope in link.follow(MATCHING):
        numbers = await numbered(scope, TAGS)
        is_shared = np.bincount(np.concatenate(list(numbers.values()))) >= holders
        for party, own in numbers.items():
            bits = np.packbits(is_shared[own])
            for piece in pieces(len(bits), bits.itemsize):
                await scope.send(MATCHES, to_tensor(bits[piece]), to=party)


async def numbered(link: Link, step: Step[Points]) -> dict[str, Integers]:
    """Each party's list, with a number for each tag. They count from 0 as new tags appear."""
    seen: Tags = np.empty((0, 2), np.uint64)
    numbers = {}
    for party in (parties := link.peers(PARTY)):
        tags = await collected(recv_list(link, step, party))
        own = numbers[party] = await asyncio.to_thread(find, tags, seen)
        new = np.flatnonzero(own < 0)
        own[new] = len(seen) + np.arange(len(new))
        if party != parties[-1]:
            seen = np.concatenate([seen, tags.take(new, axis=0)])
    return numbers

"""Diffie-Hellman private set intersection, on X25519 with fresh scalars a and b.

guest → host    a·H(x)    for each of its ids x, shuffled
host → guest    b·H(y)    for each of its ids y, shuffled
host → guest    b·a·H(x)  in the order received, cut to 16 bytes
guest           computes a·b·H(y): equal values are equal ids
guest → host    the positions, in the host's shuffled list, of the ids that all parties have
"""

import asyncio
from collections.abc import AsyncIterator

import numpy as np
import polars as pl

from fedloom_algorithms.blocks.declaration import GUEST_POINTS, GUEST_TAGS, HOST_POINTS, POSITIONS
from fedloom_algorithms.blocks.tags import TAG_BYTES, collected, find, recv_list, runs, send_list
from fedloom_core.arrays import Integers, Octets
from fedloom_core.compute.executor import Executor
from fedloom_core.crypto.curve import POINT_BYTES, as_points, blind, hash_to_curve
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.seeds import new_seed
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST, HOST

IDS_AT_ONCE = 4096
_PIECES_AT_ONCE = 64  # of a partner's list: enough to keep many cores busy


async def intersect(link: Link, ids: pl.Series, executor: Executor) -> Integers:
    """This party's rows that all have."""
    scalar, order = new_seed(), Stream.private().permutation(len(ids))
    calls = ((scalar, ids.gather(order[run]).to_list()) for run in runs(len(ids), IDS_AT_ONCE))
    step, role = (GUEST_POINTS, _guest) if link.role is GUEST else (HOST_POINTS, _host)
    await send_list(link, step, executor.map(blind_ids, calls))
    return order[await role(link, scalar, len(ids), executor)]


async def _guest(link: Link, a: bytes, count: int, executor: Executor) -> Integers:
    found, shared = {}, np.ones(count, bool)
    for host in link.peers(HOST):
        theirs = await collected(
            _tags(a, recv_list(link, HOST_POINTS, host, POINT_BYTES), executor)
        )
        ours = await collected(recv_list(link, GUEST_TAGS, host))
        if len(ours) != count:
            raise Malformed("a list of tags", host)
        found[host] = await asyncio.to_thread(find, ours, theirs)
        shared &= found[host] >= 0
    for host, positions in found.items():
        await link.send(POSITIONS, to_tensor(np.sort(positions[shared])), to=host)
    return np.flatnonzero(shared)


async def _host(link: Link, b: bytes, count: int, executor: Executor) -> Integers:
    (guest,) = link.peers(GUEST)
    points = recv_list(link, GUEST_POINTS, guest, POINT_BYTES)
    await send_list(link, GUEST_TAGS, _tags(b, points, executor))
    positions = from_tensor(await link.recv(POSITIONS), np.int64)
    if positions.ndim != 1 or not np.all((positions >= 0) & (positions < count)):
        raise Malformed("a list of positions", guest)
    return positions


async def _tags(
    scalar: bytes, pieces: AsyncIterator[Octets], executor: Executor
) -> AsyncIterator[Octets]:
    """The work starts while the rest of the list is on its way."""
    while calls := [(scalar, points) async for points in _first(_PIECES_AT_ONCE, pieces)]:
        async for tags in executor.map(blind_again, calls):
            yield tags


async def _first(count: int, pieces: AsyncIterator[Octets]) -> AsyncIterator[Octets]:
    for _ in range(count):
        if (piece := await anext(pieces, None)) is None:
            return
        yield piece


def blind_ids(scalar: bytes, ids: list[str]) -> Octets:
    return blind(scalar, as_points(hash_to_curve(*ids)))


def blind_again(scalar: bytes, points: Octets) -> Octets:
    return blind(scalar, points)[:, :TAG_BYTES]

"""Diffie-Hellman private set intersection, on X25519 with fresh scalars a and b.

    guest → host    a·H(x)    for each of its ids x, shuffled
    host → guest    b·H(y)    for each of its ids y, shuffled
    host → guest    b·a·H(x)  in the order received, cut to 16 bytes
    guest           computes a·b·H(y): equal values are equal ids
    guest → host    the positions, in the host's shuffled list, of the ids that all parties have

Lists go in chunks, and an empty chunk ends one.
"""

import asyncio
from collections.abc import AsyncIterator

import numpy as np

from fedloom_algorithms.blocks.declaration import (
    GUEST_POINTS,
    GUEST_TAGS,
    HOST_POINTS,
    OWNER_TOLD,
    POSITIONS,
)
from fedloom_core.arrays import Integers
from fedloom_core.crypto.curve import POINT_BYTES, Blinder, hash_to_curve
from fedloom_core.crypto.randomness import Stream
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import from_tensor, split, to_tensor
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST, HOST, Step
from fedloom_core.runtime.checkpoints import basis
from fedloom_core.runtime.seat import Seat
from fedloom_protos.v1.bodies_pb2 import Points, Signal

TAG_BYTES = 16
_IDS_PER_CHUNK = 4096


async def align(link: Link, ids: list[str]) -> Integers:
    """This party's rows that all have, sorted by id: an order that all know already."""
    order = Stream.private().permutation(len(ids))
    role = _guest if link.role is GUEST else _host
    shared = order[await role(link, [ids[row] for row in order.tolist()])]
    return np.array(sorted(shared.tolist(), key=ids.__getitem__), np.int64)


async def _guest(link: Link, ids: list[str]) -> Integers:
    a = Blinder()
    await _send_blinded(link, GUEST_POINTS, a, ids)
    found = {}
    for host in link.peers(HOST):
        theirs: list[bytes] = []
        async for points in _chunks(link, HOST_POINTS, host, POINT_BYTES):
            theirs += await _tags(a, points)
        position = {tag: index for index, tag in enumerate(theirs)}
        ours = [tag async for tags in _chunks(link, GUEST_TAGS, host, TAG_BYTES) for tag in tags]
        found[host] = np.array([position.get(tag, -1) for tag in ours], np.int64)
    shared = np.flatnonzero(np.min(list(found.values()), axis=0) >= 0)
    for host, positions in found.items():
        await link.send(POSITIONS, to_tensor(np.sort(positions[shared])), to=host)
    return shared


async def _host(link: Link, ids: list[str]) -> Integers:
    b = Blinder()
    await _send_blinded(link, HOST_POINTS, b, ids)
    async for points in _chunks(link, GUEST_POINTS, None, POINT_BYTES):
        await link.send(GUEST_TAGS, Points(data=b"".join(await _tags(b, points))))
    await link.send(GUEST_TAGS, Points())
    return from_tensor(await link.recv(POSITIONS), np.int64)


async def _send_blinded(link: Link, step: Step[Points], scalar: Blinder, ids: list[str]) -> None:
    for first in range(0, len(ids), _IDS_PER_CHUNK):
        points = map(hash_to_curve, ids[first : first + _IDS_PER_CHUNK])
        await link.send(step, Points(data=b"".join(await asyncio.to_thread(scalar.blind, points))))
    await link.send(step, Points())


async def _tags(scalar: Blinder, points: list[bytes]) -> list[bytes]:
    return [point[:TAG_BYTES] for point in await asyncio.to_thread(scalar.blind, points)]


async def _chunks(
    link: Link, step: Step[Points], sender: str | None, width: int
) -> AsyncIterator[list[bytes]]:
    while data := (await link.recv(step, sender)).data:
        yield split(data, width)


async def matched_rows(
    link: Link, seat: Seat, ids: list[str], required: bool, stage: str = "align"
) -> Integers:
    """`align` as a stage of a job."""
    with seat.stage(link, stage, f"matching {len(ids):,} ids") as scope:
        if kept := await seat.checkpoints.recall(scope, based_on := basis(ids)):
            rows = kept["rows"]
        else:
            await seat.checkpoints.keep(scope, based_on, rows=(rows := await align(scope, ids)))
        seat.progress(scope, f"{len(rows):,} of {len(ids):,} ids matched{' before' * bool(kept)}")
    if not len(rows):
        seat.tell(
            f"No ids matched. Your ids look like `{ids[0]}`; they are compared as exact text."
        )
    if required and not len(rows):
        # A failure stops every worker, so it waits until each has told its owner.
        await scope.send(OWNER_TOLD, Signal())
        await scope.gather(OWNER_TOLD)
        raise FedloomError(
            f"no id is shared by {' and '.join(seat.job.parties)}; check that each names the right "
            "`id` column, and spells its ids alike (`7`, `007` and `7.0` all differ)"
        )
    return rows

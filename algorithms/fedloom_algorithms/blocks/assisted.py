"""A party's side of assisted alignment. F is AES-CMAC, under a fresh key k.

    guest → host    k, sealed, so the coordinator C lacks it
    party → C       F(k, x) for each of its ids x, in the order of those tags
    C → party       a bit for each of its tags: whether all parties sent that one

To C the tags are random, and so is their order.
"""

import asyncio
from collections.abc import AsyncIterator

import numpy as np
import polars as pl

from fedloom_algorithms.blocks.declaration import MATCHES, TAG_KEY, TAGS
from fedloom_algorithms.blocks.tags import TAGS_AT_ONCE, Tags, collected, in_order, runs, send_list
from fedloom_core.arrays import Integers, Octets
from fedloom_core.compute.executor import Executor
from fedloom_core.crypto.cmac import cmac
from fedloom_core.crypto.seeds import derive, new_seed
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST
from fedloom_core.link.vectors import recv_vector
from fedloom_protos.v1.bodies_pb2 import Seed


async def intersect(link: Link, ids: pl.Series, executor: Executor) -> Integers:
    """This party's rows that the coordinator finds to be shared."""
    tags = await collected(await tagged(link, ids, executor))
    order = await asyncio.to_thread(in_order, tags)
    await send_list(link, TAGS, _pieces(tags, order))
    bits = await recv_vector(link, MATCHES, -(-len(ids) // 8), np.uint8)
    return order.compress(np.unpackbits(bits, count=len(ids)))


async def tagged(link: Link, ids: pl.Series, executor: Executor) -> AsyncIterator[Octets]:
    """Under a key of this scope's own, so that no two scopes' tags can be linked."""
    if link.role is GUEST:
        await link.send(TAG_KEY, seed := Seed(value=new_seed()))
    else:
        seed = await link.recv(TAG_KEY)
    key = derive(seed.value, "tags of ids")
    return executor.map(tag_ids, ((key, ids[run]) for run in runs(len(ids), TAGS_AT_ONCE)))


def tag_ids(key: bytes, ids: pl.Series) -> Octets:
    lengths = ids.str.len_bytes().to_numpy().astype(np.int64)
    return cmac(key, ids.str.join("").cast(pl.Binary).item(), lengths)


async def _pieces(tags: Tags, order: Integers) -> AsyncIterator[Octets]:
    for run in runs(len(order), TAGS_AT_ONCE):
        yield tags.take(order[run], axis=0).view(np.uint8)

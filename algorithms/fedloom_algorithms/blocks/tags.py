"""Long lists of pseudorandom values that stand for ids: sending them, and finding equal ones.

A list goes as a run of messages, and an empty one ends it.
"""

from collections.abc import AsyncIterator, Iterator

import numpy as np

from fedloom_core.arrays import Integers, Octets, Words
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.link import Link
from fedloom_core.link.steps import Step
from fedloom_protos.v1.bodies_pb2 import Points

TAG_BYTES = 16
TAGS_AT_ONCE = 65_000  # they fit one sealed chunk
Tags = Words  # two words a row


def runs(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


async def collected(pieces: AsyncIterator[Octets]) -> Tags:
    data = bytearray()
    async for piece in pieces:
        data += piece.tobytes()
    return np.frombuffer(data, "<u8").reshape(-1, 2)


async def send_list(
    link: Link, step: Step[Points], pieces: AsyncIterator[Octets], to: str | None = None
) -> None:
    """Each piece leaves as soon as it is made."""
    async for piece in pieces:
        await link.send(step, Points(data=piece.tobytes()), to)
    await link.send(step, Points(), to)


async def recv_list(
    link: Link, step: Step[Points], sender: str, width: int = TAG_BYTES
) -> AsyncIterator[Octets]:
    while data := (await link.recv(step, sender)).data:
        if len(data) % width:
            raise Malformed(f"a piece of `{step.name}`", sender)
        yield np.frombuffer(data, np.uint8).reshape(-1, width)


def in_order(tags: Tags) -> Integers:
    """By the first word, which nearly always decides."""
    return np.argsort(tags[:, 0])


def find(wanted: Tags, among: Tags) -> Integers:
    """Each wanted tag's position among the others, or −1."""
    found = np.full(len(wanted), -1)
    asked, held = in_order(wanted), in_order(among)
    firsts = among[held, 0]
    for run in runs(len(wanted), TAGS_AT_ONCE):
        rows = asked[run]
        places = np.searchsorted(firsts, wanted[rows, 0])
        while len(rows):  # again only for those that share just a first word
            rows, places = rows[places < len(held)], places[places < len(held)]
            same = wanted.take(rows, axis=0) == among.take(held[places], axis=0)
            equal, near = same[:, 0] & same[:, 1], same[:, 0] & ~same[:, 1]
            found[rows[equal]] = held[places[equal]]
            rows, places = rows[near], places[near] + 1
    return found

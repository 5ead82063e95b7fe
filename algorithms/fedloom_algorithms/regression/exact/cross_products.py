"""Xₚᵀr for each party p, where the guest holds A, the hosts hold B, and r = A − B.

    once        p → its helper    [[xᵢ]]: each row packed into plaintexts, under p's own key
    each time   helper → p        Π [[xᵢ]]^shareᵢ = [[Xₚᵀ·(the helper's share)]], re-randomised
                p                 decrypts, and takes the difference from Xₚᵀ·(its own share)

The guest helps every host, and the first host helps the guest. The difference is taken modulo n
before unpacking: the shares' wide masks cancel there, so a slot need only hold the true result.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.regression.block import FEATURE_BITS
from fedloom_algorithms.regression.steps import OWN_KEY, PRODUCT, ROW_PARTS, ROWS
from fedloom_algorithms.regression.task import Task
from fedloom_core.arrays import Floats, Integers, Octets
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.paillier import Ciphertexts, PrivateKey, PublicKey
from fedloom_core.crypto.shares import Share
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST, HOST
from fedloom_core.runtime.checkpoints import Kept, basis
from fedloom_protos.v1 import bodies_pb2 as wire

RESIDUAL_BITS = 22


@dataclass(frozen=True)
class CrossProducts:
    x: Integers
    key: PrivateKey
    packing: Packing
    helper: str
    helped: dict[str, list[Ciphertexts]]  # their rows, one vector for each group of columns

    @classmethod
    async def exchange_rows(cls, link: Link, task: Task, bound_bits: int) -> "CrossProducts":
        """No residual may exceed 2^bound_bits."""
        (guest,), hosts = link.members(GUEST), link.members(HOST)
        helper_of = {guest: hosts[0]} | dict.fromkeys(hosts, guest)
        helped = [name for name, its_helper in helper_of.items() if its_helper == link.name]
        x, helper = task.block.integers, helper_of[link.name]
        kept = await task.checkpoints.recall(link, based_on := basis(x))
        if kept:
            key = PrivateKey.from_text(str(kept["key"]))
        else:
            key = await asyncio.to_thread(PrivateKey.generate, task.key_bits)
        largest = int(np.abs(x).sum(axis=0).max()) << RESIDUAL_BITS + bound_bits
        packing = Packing.holding(largest, key.public_key.n)
        if not kept:
            await _send_rows(link, helper, key, packing, x)
            kept = {
                name: array for sender in helped async for name, array in _recv_rows(link, sender)
            }
            await task.checkpoints.keep(link, based_on, key=key.to_text(), **kept)
        return cls(x, key, packing, helper, {name: _rows_of(name, kept) for name in helped})

    async def times(self, link: Link, share: Share) -> Floats:
        """Xₚᵀr, with a column for each of r's. A short share stands for the first rows."""
        for name, rows in self.helped.items():
            await link.send(PRODUCT, await asyncio.to_thread(_raise, rows, share), to=name)
        own = share.dot(self.x[: len(share.words)])
        theirs = iter(self.key.open(await link.recv(PRODUCT, self.helper)))
        difference = np.empty((self.x.shape[1], len(own)))
        for columns in self.packing.groups(self.x.shape[1]):
            for output, sums in enumerate(own):
                packed = self.key.public_key.centre(self.packing.pack(sums[columns]) - next(theirs))
                difference[columns, output] = self.packing.unpack(packed, len(sums[columns]))
        return (
            (1 if link.role is GUEST else -1) * difference / 2.0 ** (FEATURE_BITS + RESIDUAL_BITS)
        )


async def _send_rows(link: Link, to: str, key: PrivateKey, packing: Packing, x: Integers) -> None:
    groups = packing.groups(x.shape[1])
    await link.send(OWN_KEY, key.public_key.to_message(), to=to)
    await link.send(ROW_PARTS, wire.Count(value=len(groups)), to=to)
    encryptor = Encryptor(key, len(x) * len(groups))
    for columns in groups:
        packed = packing.pack_rows(x[:, columns])
        await link.send(ROWS, await asyncio.to_thread(encryptor.encrypt, packed), to=to)


async def _recv_rows(link: Link, sender: str) -> AsyncIterator[tuple[str, Octets]]:
    """As they came, which is how any machine can read them back."""
    key = (await link.recv(OWN_KEY, sender)).SerializeToString()
    yield f"{sender} key", np.frombuffer(key, np.uint8)
    for part in range((await link.recv(ROW_PARTS, sender)).value):
        yield (
            f"{sender} rows {part}",
            np.frombuffer((await link.recv(ROWS, sender)).digits, np.uint8),
        )


def _rows_of(sender: str, kept: Kept) -> list[Ciphertexts]:
    key = PublicKey.from_message(wire.PaillierKey.FromString(kept[f"{sender} key"].tobytes()))
    return [
        key.read_digits(kept.pop(name)) for name in list(kept) if name.startswith(f"{sender} rows")
    ]


def _raise(rows: list[Ciphertexts], share: Share) -> wire.Ciphertexts:
    products = [group[: len(share.words)].dot_words(share.words) for group in rows]
    return Ciphertexts.join(products).rerandomised()

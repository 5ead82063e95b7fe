"""Xₚᵀr for each party p, where the guest holds A, the hosts hold B, and r = A − B.

    once        p → its helper    [[xᵢ]]: each row packed into plaintexts, under p's own key
    each time   helper → p        Π [[xᵢ]]^shareᵢ = [[Xₚᵀ·(the helper's share)]], re-randomised
                p                 decrypts, and takes the difference from Xₚᵀ·(its own share)

The guest helps every host, and the first host helps the guest. The difference is taken modulo n
before unpacking: the shares' wide masks cancel there, so a slot need only hold the true result.
"""

import asyncio
from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.regression.block import FEATURE_BITS, Block
from fedloom_algorithms.regression.steps import OWN_KEY, PRODUCT, ROW_PARTS, ROWS
from fedloom_core.arrays import Floats, Integers
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.paillier import Ciphertexts, PrivateKey, PublicKey
from fedloom_core.crypto.shares import Share
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST, HOST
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
    async def exchange_rows(
        cls, link: Link, block: Block, key_bits: int, bound_bits: int
    ) -> "CrossProducts":
        """No residual may exceed 2^bound_bits."""
        (guest,), hosts = link.members(GUEST), link.members(HOST)
        helper_of = {guest: hosts[0]} | dict.fromkeys(hosts, guest)
        x, helper = block.integers, helper_of[link.name]
        key = await asyncio.to_thread(PrivateKey.generate, key_bits)
        largest = int(np.abs(x).sum(axis=0).max()) << RESIDUAL_BITS + bound_bits
        packing = Packing.holding(largest, key.public_key.n)
        await _send_rows(link, helper, key, packing, x)
        helped = [name for name, its_helper in helper_of.items() if its_helper == link.name]
        return cls(x, key, packing, helper, {name: await _recv_rows(link, name) for name in helped})

    async def times(self, link: Link, share: Share) -> Floats:
        """Xₚᵀr, with a column for each of r's."""
        for name, rows in self.helped.items():
            await link.send(PRODUCT, await asyncio.to_thread(_raise, rows, share), to=name)
        own = share.dot(self.x)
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


async def _recv_rows(link: Link, sender: str) -> list[Ciphertexts]:
    key = PublicKey.from_message(await link.recv(OWN_KEY, sender))
    parts = (await link.recv(ROW_PARTS, sender)).value
    return [key.read(await link.recv(ROWS, sender)) for _ in range(parts)]


def _raise(rows: list[Ciphertexts], share: Share) -> wire.Ciphertexts:
    return Ciphertexts.join([group.dot_words(share.words) for group in rows]).rerandomised()

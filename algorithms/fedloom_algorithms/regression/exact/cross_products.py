"""Xₚᵀr for each party p, where the guest holds A, the hosts hold B, and r = A − B.

    once        p → its helper    [[xᵢ]]: each row packed into plaintexts, under p's own key
    each time   helper → p        Π [[xᵢ]]^shareᵢ = [[Xₚᵀ·(the helper's share)]], re-randomised
                p                 decrypts, and takes the difference from Xₚᵀ·(its own share)

The guest helps every host, and the first host helps the guest. The difference is taken modulo n
before unpacking: the shares' wide masks cancel there, so a slot need only hold the true result.
"""

import asyncio
import json
from collections.abc import Awaitable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from fedloom_algorithms.blocks.encrypted_rows import (
    RUN_ROWS,
    EncryptedRows,
    arriving,
    encrypted,
    send_all,
    while_sending,
)
from fedloom_algorithms.regression.block import FEATURE_BITS
from fedloom_algorithms.regression.steps import OWN_KEY, PRODUCT, ROW_PARTS, ROWS
from fedloom_algorithms.regression.task import Task
from fedloom_core.arrays import Floats, Integers, Octets
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.paillier import PrivateKey, PublicKey
from fedloom_core.crypto.shares import Share
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST, HOST
from fedloom_core.runtime.checkpoints import basis
from fedloom_protos.v1 import bodies_pb2 as wire

RESIDUAL_BITS = 22
_MOST_PARTS = 1 << 16


@dataclass(frozen=True)
class CrossProducts:
    x: Integers
    key: PrivateKey
    packing: Packing
    helper: str
    helped: dict[str, EncryptedRows]

    @classmethod
    async def exchange_rows(cls, link: Link, task: Task, bound_bits: int) -> CrossProducts:
        """No residual may exceed 2^bound_bits."""
        (guest,), hosts = link.members(GUEST), link.members(HOST)
        helper_of = {guest: hosts[0]} | dict.fromkeys(hosts, guest)
        helped = [name for name, its_helper in helper_of.items() if its_helper == link.name]
        x, helper = task.block.integers, helper_of[link.name]
        kept = await task.checkpoints.recall(link, based_on := basis(x, np.array(RUN_ROWS)))
        if kept:
            key = PrivateKey.from_text(str(kept["key"]))
        else:
            key = await asyncio.to_thread(PrivateKey.generate, task.key_bits)
        largest = int(np.abs(x).sum(axis=0).max()) << RESIDUAL_BITS + bound_bits
        packing = Packing.holding(largest, key.public_key.n)
        if kept:
            return cls(x, key, packing, helper, await _recall_rows(link, task, str(kept["helped"])))
        tables = await while_sending(
            _send_rows(link, task, helper, key, packing), _recv_rows(link, task, helped)
        )
        await task.checkpoints.keep(link, based_on, key=key.to_text(), helped=_described(tables))
        return cls(x, key, packing, helper, tables)

    async def times(self, link: Link, share: Share) -> Floats:
        """Xₚᵀr, with a column for each of r's. A short share stands for the first rows."""
        for name, rows in self.helped.items():
            product = await rows.dot(share)
            await link.send(PRODUCT, await asyncio.to_thread(product.rerandomised), to=name)
        own = await asyncio.to_thread(share.dot, self.x[: len(share.words)])
        theirs = iter(self.key.open(await link.recv(PRODUCT, self.helper)))
        difference = np.empty((self.x.shape[1], len(own)))
        for columns in self.packing.groups(self.x.shape[1]):
            for output, sums in enumerate(own):
                packed = self.key.public_key.centre(self.packing.pack(sums[columns]) - next(theirs))
                difference[columns, output] = self.packing.unpack(packed, len(sums[columns]))
        return (
            (1 if link.role is GUEST else -1) * difference / 2.0 ** (FEATURE_BITS + RESIDUAL_BITS)
        )


async def _send_rows(link: Link, task: Task, to: str, key: PrivateKey, packing: Packing) -> None:
    x = task.block.integers
    parts = len(packing.groups(x.shape[1]))
    await link.send(OWN_KEY, key.public_key.to_message(), to=to)
    await link.send(ROW_PARTS, wire.Count(value=parts), to=to)
    encryptor = Encryptor(key, len(x) * parts)
    await send_all(link, ROWS, encrypted(task.executor, encryptor, packing, x), to)


async def _recv_rows(link: Link, task: Task, senders: list[str]) -> dict[str, EncryptedRows]:
    """They are saved as they came, which is how any machine can read them back."""

    def save(sender: str, run: int, part: int, digits: Octets) -> Awaitable[Path]:
        return task.checkpoints.keep_annex(link, _annex(sender, run, part), digits)

    tables, rows = {}, len(task.block.integers)
    for sender in senders:
        key = PublicKey.from_message(await link.recv(OWN_KEY, sender))
        if not 0 < (parts := (await link.recv(ROW_PARTS, sender)).value) <= _MOST_PARTS:
            raise Malformed("a row's width", sender)
        tables[sender] = await EncryptedRows.collect(
            task.executor, key, arriving(link, ROWS, sender), rows, parts, partial(save, sender)
        )
    return tables


def _described(tables: dict[str, EncryptedRows]) -> str:
    return json.dumps({name: [t.key.n, t.key.h_to_n, len(t.runs[0])] for name, t in tables.items()})


async def _recall_rows(link: Link, task: Task, described: str) -> dict[str, EncryptedRows]:
    def file_of(sender: str, run: int, part: int) -> Path:
        return task.checkpoints.annex(link, _annex(sender, run, part))

    rows = len(task.block.integers)
    return {
        sender: await EncryptedRows.from_files(
            task.executor, PublicKey(n, h_to_n), partial(file_of, sender), rows, parts
        )
        for sender, (n, h_to_n, parts) in json.loads(described).items()
    }


def _annex(sender: str, run: int, part: int) -> str:
    return f"{sender}-{run}-{part}"

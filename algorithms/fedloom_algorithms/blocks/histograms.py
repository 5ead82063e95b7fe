"""Sums over the rows in each bin: in the clear, or of rows that the guest has encrypted.

A row is a few integers, each in a slot of 64 bits. A host multiplies rows' ciphertexts to add them,
packs many sums into one plaintext by shifting, and re-randomises before it sends them back.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fedloom_algorithms.blocks.encrypted_rows import EncryptedRows, arriving, encrypted, send_all
from fedloom_algorithms.blocks.loops import Codes, add_up, list_members
from fedloom_core.arrays import Integers, Octets
from fedloom_core.compute.executor import Executor
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.paillier import Ciphertexts, PrivateKey, PublicKey
from fedloom_core.data.bins import Bins
from fedloom_core.data.table import Table
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.link import Link
from fedloom_core.link.steps import Step
from fedloom_protos.v1 import bodies_pb2 as wire

_SLOT_BITS = 64


@dataclass(frozen=True)
class Binned:
    """Bins are numbered through all the columns, each column's blank after its other bins."""

    bins: Sequence[Bins]
    codes: Codes

    @classmethod
    def of(cls, bins: Sequence[Bins], table: Table) -> Binned:
        codes = np.empty((len(table), len(bins)), np.uint16)
        for column, rule in enumerate(bins):
            codes[:, column] = rule.codes(table)
        return cls(bins, codes)

    def __getitem__(self, rows: Integers | slice) -> Binned:
        return Binned(self.bins, self.codes[rows])

    @cached_property
    def starts(self) -> Integers:
        """Of each column's bins; and last, how many there are in all."""
        return np.cumsum([0, *(rule.size + 1 for rule in self.bins)])

    def sums(self, x: Integers, slots: Integers, count: int, columns: Integers) -> Integers:
        """Shape (count, bins, x's columns). Row i goes in histogram slots[i], if not −1."""
        if not len(x) == len(slots) == len(self.codes) or slots.max(initial=-1) >= count:
            raise IndexError("rows and histograms do not fit together")
        out = np.zeros((count, self.starts[-1], x.shape[1]), np.int64)
        add_up(out, self.codes, columns, self.starts, slots, np.ascontiguousarray(x))
        return out

    def counts(self, slots: Integers, count: int, columns: Integers) -> Integers:
        return self.sums(np.ones((len(slots), 1), np.int64), slots, count, columns)[..., 0]

    def members(self, slots: Integers, count: int, columns: Integers) -> tuple[Integers, Integers]:
        """The rows in each bin of each histogram, as one list and its bounds."""
        bounds = np.append(0, self.counts(slots, count, columns).cumsum())
        members, at = np.empty(bounds[-1], np.int64), bounds[:-1].reshape(count, -1).copy()
        list_members(members, self.codes, columns, self.starts, slots, at)
        return members, bounds


def _packing(key: PublicKey) -> Packing:
    return Packing.holding(2 ** (_SLOT_BITS - 2), key.n)


@dataclass(frozen=True)
class Keyholder:
    """The guest's end."""

    key: PrivateKey
    encryptor: Encryptor
    executor: Executor

    @classmethod
    async def announce(
        cls, link: Link, step: Step[wire.PaillierKey], executor: Executor, bits: int, rows: int
    ) -> Keyholder:
        """`rows` is about how many will be encrypted in all."""
        key = await asyncio.to_thread(PrivateKey.generate, bits)
        await link.send(step, key.public_key.to_message())
        return cls(key, Encryptor(key, rows), executor)

    async def send_rows(self, link: Link, step: Step[wire.Ciphertexts], x: Integers) -> None:
        packing = _packing(self.key.public_key)
        await send_all(link, step, encrypted(self.executor, self.encryptor, packing, x))

    def open_sums(self, parts: Sequence[wire.Ciphertexts], count: int, width: int) -> Integers:
        public = self.key.public_key
        packing, opened = _packing(public), []
        try:
            for group, part in zip(packing.groups(width), parts, strict=True):
                slots = packing.unpack_rows(list(map(public.centre, self.key.open(part))))
                each = group.stop - group.start
                opened.append(slots[:, : packing.slots // each * each].reshape(-1, each)[:count])
            return np.hstack(opened).reshape(count, width)
        except ValueError, OverflowError:
            raise Malformed("a list of sums", "a host") from None


async def recv_rows(
    link: Link,
    step: Step[wire.Ciphertexts],
    executor: Executor,
    key: PublicKey,
    rows: int,
    width: int,
) -> EncryptedRows:
    """A host's end."""
    parts = len(_packing(key).groups(width))
    return await EncryptedRows.collect(executor, key, arriving(link, step), rows, parts)


async def encrypted_sums(
    x: EncryptedRows, binned: Binned, slots: Integers, count: int, columns: Integers
) -> list[Ciphertexts]:
    """As `Binned.sums`, flat, for each part."""

    def given(run: slice) -> tuple[Any, ...]:
        rows = np.flatnonzero(slots[run] >= 0)
        return rows, binned[run][rows], slots[run][rows], count, columns

    return await x.total(_sums_of_run, len(slots), given)


def _sums_of_run(
    key: PublicKey,
    digits: Octets,
    rows: Integers,
    binned: Binned,
    slots: Integers,
    count: int,
    columns: Integers,
) -> Ciphertexts:
    return key.read_digits(key.by_row(digits)[rows]).sums(*binned.members(slots, count, columns))


def packed(parts: Sequence[Ciphertexts], width: int) -> list[wire.Ciphertexts]:
    """Σⱼ sumⱼ·2^(j·its slots), by Horner's rule, for as many sums as fit in a plaintext."""
    packing, messages = _packing(parts[0].key), []
    for group, sums in zip(packing.groups(width), parts, strict=True):
        each = group.stop - group.start
        fit = packing.slots // each
        places = np.arange(-(-len(sums) // fit) * fit + 1)
        padded = sums.sums(np.arange(len(sums)), np.minimum(places, len(sums)))  # with [[0]]
        total = padded[fit - 1 :: fit]
        for j in reversed(range(fit - 1)):
            total = (total << each * _SLOT_BITS) + padded[j::fit]
        messages.append(total.rerandomised() if len(sums) else wire.Ciphertexts())
    return messages

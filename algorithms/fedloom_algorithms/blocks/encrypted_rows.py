"""A table of ciphertexts that is never whole in memory.

Rows are packed, encrypted and sent a few thousand at a time, so that computing overlaps sending.
The receiver's executor holds them in longer runs, as they came, and works on each run by itself.
A row that is too wide for one plaintext has several parts. The order is by run, then by part.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from fedloom_core.arrays import Integers, Octets
from fedloom_core.compute.executor import Executor
from fedloom_core.compute.threads import mapped
from fedloom_core.compute.workers import Held
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.kernel.buckets import Exponents
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.paillier import Ciphertexts, PublicKey
from fedloom_core.crypto.shares import Share
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.link import Link
from fedloom_core.link.steps import Step
from fedloom_protos.v1 import bodies_pb2 as wire

RUN_ROWS = 1 << 16  # enough to fill the buckets of a dot product
MESSAGE_ROWS = 1 << 13

Messages = AsyncIterator[wire.Ciphertexts]


def _spans(rows: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]


def _messages_in(run: slice) -> list[slice]:
    return _spans(run.stop - run.start, MESSAGE_ROWS)


def encrypted(
    executor: Executor,
    encryptor: Encryptor,
    packing: Packing,
    x: Integers,
    onto: Sequence[EncryptedRows] = (),
) -> Messages:
    """[[xᵢ]] for each row, plus that row of each table in `onto`."""
    calls = (
        (encryptor, packing, x[run][rows, columns], rows, *(t.runs[number][part] for t in onto))
        for number, run in enumerate(_spans(len(x), RUN_ROWS))
        for part, columns in enumerate(packing.groups(x.shape[1]))
        for rows in _messages_in(run)
    )
    return executor.map(_encrypt, calls)


def _encrypt(
    encryptor: Encryptor, packing: Packing, x: Integers, rows: slice, *onto: Octets
) -> wire.Ciphertexts:
    terms = [encryptor.key.read_digits(encryptor.key.by_row(run)[rows]) for run in onto]
    return encryptor.encrypt(packing.pack_rows(x), reduce(add, terms) if terms else None)


async def send_all(
    link: Link, step: Step[wire.Ciphertexts], messages: Messages, to: str | None = None
) -> None:
    async for message in messages:
        await link.send(step, message, to=to)


async def arriving(link: Link, step: Step[wire.Ciphertexts], sender: str | None = None) -> Messages:
    while True:
        yield await link.recv(step, sender)


async def while_sending[Received](
    sending: Coroutine[Any, Any, None], receiving: Coroutine[Any, Any, Received]
) -> Received:
    """Both at once, or what arrives would pile up unread. A failure of either ends the other."""
    sent, received = asyncio.create_task(sending), asyncio.create_task(receiving)
    try:
        return (await asyncio.gather(sent, received))[1]
    finally:
        sent.cancel()
        received.cancel()


@dataclass(frozen=True)
class EncryptedRows:
    executor: Executor
    key: PublicKey
    runs: list[list[Held]]  # by run, then by part

    @classmethod
    async def collect(
        cls,
        executor: Executor,
        key: PublicKey,
        messages: Messages,
        rows: int,
        parts: int = 1,
        save: Callable[[int, int, Octets], Awaitable[Path]] | None = None,
    ) -> EncryptedRows:
        """`save` is given each run's number, part and bytes, and writes them to a file."""
        runs: list[list[Held]] = [[] for _ in _spans(rows, RUN_ROWS)]
        for (number, run), part in product(enumerate(_spans(rows, RUN_ROWS)), range(parts)):
            digits = await _joined(key, messages, run)
            copy = await save(number, part, digits) if save else None
            runs[number].append(await executor.hold(digits, copy))
        return cls(executor, key, runs)

    @classmethod
    async def from_files(
        cls,
        executor: Executor,
        key: PublicKey,
        file_of: Callable[[int, int], Path],
        rows: int,
        parts: int,
    ) -> EncryptedRows:
        numbers = range(len(_spans(rows, RUN_ROWS)))
        files = [[file_of(number, part) for part in range(parts)] for number in numbers]
        runs = [[await executor.hold(mapped(file), file) for file in run] for run in files]
        return cls(executor, key, runs)

    async def total(
        self, work: Callable[..., Ciphertexts], rows: int, given: Callable[[slice], Iterable[Any]]
    ) -> list[Ciphertexts]:
        """For each part, the sum of work(key, a run's digits, *given(its rows)) over the runs.

        Runs beyond the first `rows` rows are not read. The last one may be longer than its slice.
        """
        spans, parts = _spans(rows, RUN_ROWS), len(self.runs[0])
        calls = (
            (self.key, held, *arguments)
            for span, run in zip(spans, self.runs[: len(spans)], strict=True)
            for arguments in [tuple(given(span))]
            for held in run
        )
        sums: list[Ciphertexts] = []
        async for term in self.executor.map(work, calls):
            sums.append(
                await asyncio.to_thread(add, sums.pop(0), term) if len(sums) == parts else term
            )
        return sums

    async def dot(self, factors: Integers | Share) -> Ciphertexts:
        """[[Σᵢ mᵢ·factors[i, k]]] by part, then by column k, over as many rows as have factors."""
        array = factors.words if isinstance(factors, Share) else factors
        work = _dot_words if isinstance(factors, Share) else _dot
        return Ciphertexts.join(await self.total(work, len(array), lambda rows: [array[rows]]))


async def _joined(key: PublicKey, messages: Messages, run: slice) -> Octets:
    digits = np.empty((run.stop - run.start, 2 * key.ring.digit_bytes), np.uint8)
    for rows in _messages_in(run):
        if len(piece := (await anext(messages)).digits) != digits[rows].size:
            raise Malformed("a run of ciphertexts")
        digits[rows].ravel()[:] = np.frombuffer(piece, np.uint8)
    return digits.ravel()


def _dot(key: PublicKey, digits: Octets, factors: Integers) -> Ciphertexts:
    return key.read_digits(key.by_row(digits)[: len(factors)]).dot(factors)


def _dot_words(key: PublicKey, digits: Octets, words: Exponents) -> Ciphertexts:
    return key.dot_digits(key.by_row(digits)[: len(words)], words)

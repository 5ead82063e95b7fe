"""Messages that have arrived and that no one has asked for yet."""

import asyncio
import tempfile
from collections import defaultdict, deque
from pathlib import Path
from typing import IO, NamedTuple

from fedloom_core.errors import FedloomError

_MEMORY_BUDGET = 64 << 20


class Address(NamedTuple):
    sender: str
    scope: str
    step: str


class _Body:
    """Chunks in memory, followed by those that went to a nameless file."""

    def __init__(self) -> None:
        self.held: list[bytes] = []
        self.spool: IO[bytes] | None = None

    def read(self) -> bytes:
        if self.spool:
            with self.spool:
                self.spool.seek(0)
                return b"".join([*self.held, self.spool.read()])
        return b"".join(self.held)


class Inbox:
    def __init__(self, spool_folder: Path | None, budget: int = _MEMORY_BUDGET) -> None:
        self._spool_folder, self._room = spool_folder, budget
        self._arriving: dict[str, _Body] = defaultdict(_Body)
        self._whole: dict[Address, deque[_Body]] = {}
        self._finished: set[str] = set()
        self._failure: Exception | None = None
        self._changed = asyncio.Event()

    def add(self, address: Address, chunk: bytes, last: bool) -> None:
        body = self._arriving[address.sender]
        # A message of one chunk stays in memory: a file for each could exhaust the descriptors.
        if not body.spool and len(chunk) > self._room and not last:
            body.spool = tempfile.TemporaryFile(dir=self._spool_folder)  # noqa: SIM115
        if body.spool:
            body.spool.write(chunk)
        else:
            body.held.append(chunk)
            self._room -= len(chunk)
        if last:
            self._whole.setdefault(address, deque()).append(self._arriving.pop(address.sender))
            self._changed.set()

    def finish(self, sender: str) -> None:
        self._finished.add(sender)
        self._changed.set()

    def fail(self, failure: Exception) -> None:
        self._failure = failure
        self._changed.set()

    async def take(self, address: Address) -> bytes:
        while address not in self._whole:
            if self._failure:
                raise self._failure
            if address.sender in self._finished:
                raise FedloomError(
                    f"{address.sender} finished without sending `{address.step}`; "
                    "run the same version of fedloom on every member"
                )
            self._changed.clear()
            await self._changed.wait()
        body = self._whole[address].popleft()
        if not self._whole[address]:
            del self._whole[address]
        self._room += sum(map(len, body.held))
        return body.read()

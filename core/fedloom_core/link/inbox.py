"""Messages that have arrived and that no one has asked for yet."""

import asyncio
from collections import defaultdict, deque
from itertools import accumulate
from typing import NamedTuple

from fedloom_core.errors import FedloomError
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.spool import Kept, Spool

_MOST_CHUNKS = 2048  # in one body: protobuf encodes up to 2 GiB
_MOST_UNREAD = 100_000  # chunks: their contents can wait on disk, but their addresses cannot


class Address(NamedTuple):
    sender: str
    scope: str
    step: str


class Adjourned(FedloomError):
    def __init__(self) -> None:
        super().__init__("the others went on without it")


class Inbox:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._arriving: dict[str, list[Kept]] = defaultdict(list)
        self._whole: dict[Address, deque[list[Kept]]] = {}
        self._unread = 0
        self._finished: set[str] = set()
        self._adjourned: set[str] = set()
        self._failure: Exception | None = None
        self._changed = asyncio.Event()

    def add(self, address: Address, chunk: bytes, last: bool) -> None:
        arriving = self._arriving[address.sender]
        if len(arriving) >= _MOST_CHUNKS or self._unread >= _MOST_UNREAD:
            raise Malformed("a run of messages", address.sender)
        arriving.append(self._spool.keep(chunk))
        self._unread += 1
        if last:
            body = self._arriving.pop(address.sender)
            if self.is_adjourned(address.scope):
                self._read(body)
            else:
                self._whole.setdefault(address, deque()).append(body)
                self._changed.set()

    def finish(self, sender: str) -> None:
        self._finished.add(sender)
        self._changed.set()

    def fail(self, failure: Exception) -> None:
        self._failure = failure
        self._changed.set()

    def adjourn(self, scope: str) -> None:
        """Drop the messages in a scope, now and from now on, and end the waits for them."""
        self._adjourned.add(scope)
        for address in [address for address in self._whole if self.is_adjourned(address.scope)]:
            for body in self._whole.pop(address):
                self._read(body)
        self._changed.set()

    def is_adjourned(self, scope: str) -> bool:
        within = accumulate(scope.split("/"), lambda outer, inner: f"{outer}/{inner}")
        return not self._adjourned.isdisjoint(["", *within])

    async def take(self, address: Address) -> bytes:
        while address not in self._whole:
            if self._failure:
                raise self._failure
            if self.is_adjourned(address.scope):
                raise Adjourned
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
        return self._read(body)

    def _read(self, body: list[Kept]) -> bytes:
        self._unread -= len(body)
        return b"".join([self._spool.take(kept) for kept in body])

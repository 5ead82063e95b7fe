"""Which nodes are connected, and when each was last heard."""

import asyncio
import contextlib
import time
from collections.abc import Collection, Iterator

from fedloom_protos.v1.jobs_pb2 import CoordinatorMessage
from fedloom_protos.v1.letters_pb2 import Letter

_MOST_WAITING_BYTES = 32 << 20  # a node that is further behind gets no more letters


class Outbox:
    """None tells a connection that a newer one has taken its place."""

    def __init__(self) -> None:
        self._messages: asyncio.Queue[CoordinatorMessage | None] = asyncio.Queue()
        self.waiting_bytes = 0

    def put_nowait(self, message: CoordinatorMessage | None) -> None:
        self.waiting_bytes += message.ByteSize() if message else 0
        self._messages.put_nowait(message)

    async def get(self) -> CoordinatorMessage | None:
        message = await self._messages.get()
        self.waiting_bytes -= message.ByteSize() if message else 0
        return message


class Membership:
    def __init__(self) -> None:
        self._outboxes: dict[str, Outbox] = {}
        self._heard: dict[str, float] = {}
        self._arrived, self._started = asyncio.Event(), time.monotonic()

    @contextlib.contextmanager
    def connected(self, name: str) -> Iterator[Outbox]:
        if earlier := self._outboxes.get(name):
            earlier.put_nowait(None)
        outbox = self._outboxes[name] = Outbox()
        self.hear(name)
        self._arrived.set()
        try:
            yield outbox
        finally:
            if self._outboxes.get(name) is outbox:
                del self._outboxes[name]

    def hear(self, name: str) -> None:
        self._heard[name] = time.monotonic()

    def silence(self, name: str) -> float:
        return time.monotonic() - self._heard.get(name, self._started)

    def tell(self, name: str, message: CoordinatorMessage) -> None:
        """A node that is away catches up when it arrives."""
        if outbox := self._outboxes.get(name):
            outbox.put_nowait(message)

    def carry(self, sender: str, letter: Letter) -> None:
        """Letters are not kept: one that cannot go now comes back, if it awaits a reply."""
        outbox = self._outboxes.get(letter.peer)
        if outbox and outbox.waiting_bytes < _MOST_WAITING_BYTES:
            letter.peer = sender
            outbox.put_nowait(CoordinatorMessage(letter=letter))
        elif letter.WhichOneof("kind") in ("greeting", "question"):
            away = Letter(peer=letter.peer, circle=letter.circle, number=letter.number)
            away.away.SetInParent()
            self.tell(sender, CoordinatorMessage(letter=away))

    def tell_all(self, message: CoordinatorMessage) -> None:
        for name in self._outboxes:
            self.tell(name, message)

    async def absent(self, names: Collection[str], wait_seconds: float) -> list[str]:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait_seconds):
                while not all(name in self._outboxes for name in names):
                    self._arrived.clear()
                    await self._arrived.wait()
        return [name for name in names if name not in self._outboxes]

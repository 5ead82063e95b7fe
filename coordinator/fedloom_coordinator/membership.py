"""Which nodes are connected, and when each was last heard."""

import asyncio
import contextlib
import time
from collections.abc import Collection, Iterator

from fedloom_core.link.circle import LARGEST_LETTER
from fedloom_protos.v1.jobs_pb2 import CoordinatorMessage
from fedloom_protos.v1.letters_pb2 import Letter

_MOST_WAITING_BYTES = 32 << 20  # a node that is further behind gets no more letters
_BOOKKEEPING_BYTES = 512  # for each message that waits, so that tiny ones count too
_LARGEST_CARRIED = LARGEST_LETTER + (1 << 12)  # a larger one could break its receiver's connection


class Outbox:
    """Messages on their way to one node."""

    def __init__(self) -> None:
        self._messages: asyncio.Queue[CoordinatorMessage | None] = asyncio.Queue()
        self.waiting_bytes, self.is_open = 0, True
        self.refusal = ""  # once it is closed: why the node must not come back

    def put_nowait(self, message: CoordinatorMessage) -> None:
        if self.waiting_bytes > 2 * _MOST_WAITING_BYTES:
            self.close()  # it catches up when it connects again
        elif self.is_open:
            self.waiting_bytes += message.ByteSize() + _BOOKKEEPING_BYTES
            self._messages.put_nowait(message)

    async def get(self) -> CoordinatorMessage | None:
        """None once it is closed."""
        if message := await self._messages.get():
            self.waiting_bytes -= message.ByteSize() + _BOOKKEEPING_BYTES
        return message

    def close(self, refusal: str = "") -> None:
        if self.is_open:
            self.is_open, self.refusal = False, refusal
            self._messages.put_nowait(None)


class Membership:
    def __init__(self) -> None:
        self._outboxes: dict[str, Outbox] = {}
        self._heard: dict[str, float] = {}
        self._arrived, self._started = asyncio.Event(), time.monotonic()

    @property
    def names(self) -> list[str]:
        """The nodes that are connected."""
        return list(self._outboxes)

    @contextlib.contextmanager
    def connected(self, name: str) -> Iterator[Outbox]:
        self.dismiss(name, f"another node has connected as {name}; run only one")
        outbox = self._outboxes[name] = Outbox()
        self.hear(name)
        self._arrived.set()
        try:
            yield outbox
        finally:
            if self._outboxes.get(name) is outbox:
                del self._outboxes[name]

    def dismiss(self, name: str, refusal: str) -> None:
        if outbox := self._outboxes.pop(name, None):
            outbox.close(refusal)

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
        if letter.ByteSize() > _LARGEST_CARRIED:
            return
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

"""The transport through the coordinator's relay.

The relay keeps nothing, so delivery is made reliable end to end. A sender numbers its envelopes
and keeps them until the receiver acknowledges them. Whenever either has connected anew, the relay
tells the other, who sends the stored bytes again; the receiver takes only the next number.
Where parties come and go, numbers start again with each life of a party.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import NamedTuple

import grpc

from fedloom_core.errors import FedloomError, Interruption
from fedloom_core.transport.channels import WIRE_VERSION, is_refusal
from fedloom_protos.v1.jobs_pb2 import JobStatus
from fedloom_protos.v1.relay_pb2 import Acknowledgement, Envelope, Frame, Join, Numbered

WINDOW_BYTES = 16 << 20  # unacknowledged, to one receiver
SERVICE, METHOD = "fedloom.v1.Relay", "Exchange"
_RETRY_SECONDS = 0.2


class Packet(NamedTuple):
    """A frame with its encoding, so that it is neither copied to be measured nor encoded again."""

    frame: Frame
    encoded: bytes

    @classmethod
    def parse(cls, encoded: bytes) -> Packet:
        return cls(Frame.FromString(encoded), encoded)


@dataclass
class _Peer:
    life: int
    sent: int = 0
    unacknowledged: deque[bytes] = field(default_factory=deque)
    bytes_out: int = 0
    received: int = 0
    bytes_in: int = 0  # since our last acknowledgement


class RelayedTransport:
    """A hub has no `life` of its own: it takes on each party's latest."""

    def __init__(
        self,
        channel: grpc.aio.Channel,
        job: JobStatus,
        name: str,
        patience: float,
        life: int | None = 0,
    ) -> None:
        self._exchange: grpc.aio.StreamStreamMultiCallable[bytes, Packet]
        self._exchange = channel.stream_stream(f"/{SERVICE}/{METHOD}", None, Packet.parse)
        self._name, self._patience = name, patience
        self._join = Join(wire_version=WIRE_VERSION, job=job.id, attempt=job.attempt)
        self._peers: dict[str, _Peer] = defaultdict(lambda: _Peer(life or 0))
        self._is_hub, self._started = life is None, time.monotonic()
        self._reachable: set[str] = set()
        self._lost_at: dict[str, float] = {}
        self._outgoing: asyncio.Queue[bytes] = asyncio.Queue()
        self._incoming: deque[Envelope] = deque()
        self._changed = asyncio.Event()
        self._connection = asyncio.create_task(self._stay_connected())
        self._connection.add_done_callback(lambda _: self._changed.set())

    async def put(self, envelope: Envelope) -> None:
        receiver, life = envelope.header.receiver, envelope.header.life
        while (peer := self._peers[receiver]).life == life and peer.bytes_out >= WINDOW_BYTES:
            await self._wait()
        if peer.life != life:
            return
        frame = Frame(numbered=Numbered(number=peer.sent))
        frame.numbered.envelope.CopyFrom(envelope)
        peer.unacknowledged.append(encoded := frame.SerializeToString())
        peer.sent += 1
        peer.bytes_out += len(encoded)
        if receiver in self._reachable:
            self._outgoing.put_nowait(encoded)

    async def get(self) -> Envelope:
        while not self._incoming:
            await self._wait()
        return self._incoming.popleft()

    def away(self, name: str) -> float:
        if name in self._reachable:
            return 0.0
        return time.monotonic() - self._lost_at.get(name, self._started)

    async def keep_delivering(self) -> None:
        """Never returns, and raises once peers may have missed what was sent."""
        await self._connection

    def close(self) -> None:
        self._connection.cancel()

    async def _wait(self) -> None:
        if self._connection.done():
            self._connection.result()
        self._changed.clear()
        await self._changed.wait()

    async def _stay_connected(self) -> None:
        connected_at = time.monotonic()
        while time.monotonic() - connected_at < self._patience:
            self._outgoing = asyncio.Queue()
            for name in list(self._reachable):
                self._lose(name)
            heard = False
            call = self._exchange(self._frames(self._outgoing))
            try:
                async for packet in call:
                    heard = True
                    self._handle(packet.frame, len(packet.encoded))
            except grpc.aio.AioRpcError as error:
                if is_refusal(error):
                    raise FedloomError(error.details() or "the relay refused") from None
            finally:
                call.cancel()
            if heard:
                connected_at = time.monotonic()
            await asyncio.sleep(_RETRY_SECONDS)
        raise Interruption(
            f"the coordinator could not be reached for {self._patience:g} s; "
            "check it and the network"
        )

    async def _frames(self, outgoing: asyncio.Queue[bytes]) -> AsyncIterator[bytes]:
        yield Frame(join=self._join).SerializeToString()
        while True:
            yield await outgoing.get()

    def _handle(self, frame: Frame, size: int) -> None:
        match frame.WhichOneof("kind"):
            case "numbered":
                self._receive(frame, size)
            case "acknowledgement":
                self._forget(frame.acknowledgement)
            case "reachable" if frame.reachable != self._name:
                self._resend(frame.reachable)
            case "unreachable":
                self._lose(frame.unreachable)
        self._changed.set()

    def _receive(self, frame: Frame, size: int) -> None:
        header, number = frame.numbered.envelope.header, frame.numbered.number
        sender, peer = header.sender, self._peers[header.sender]
        if self._is_hub and header.life != peer.life and number == 0:
            peer = self._peers[sender] = _Peer(header.life)
        if (header.life, number) == (peer.life, peer.received):
            self._incoming.append(frame.numbered.envelope)
            peer.received += 1
            peer.bytes_in += size
            if peer.bytes_in >= WINDOW_BYTES // 4:
                self._acknowledge(sender)

    def _acknowledge(self, sender: str) -> None:
        peer = self._peers[sender]
        peer.bytes_in = 0
        message = Acknowledgement(
            sender=self._name, receiver=sender, received=peer.received, life=peer.life
        )
        self._outgoing.put_nowait(Frame(acknowledgement=message).SerializeToString())

    def _forget(self, acknowledgement: Acknowledgement) -> None:
        peer = self._peers[acknowledgement.sender]
        if acknowledgement.life != peer.life:
            return
        while len(peer.unacknowledged) > max(peer.sent - acknowledgement.received, 0):
            peer.bytes_out -= len(peer.unacknowledged.popleft())

    def _lose(self, name: str) -> None:
        self._reachable.discard(name)
        self._lost_at[name] = time.monotonic()

    def _resend(self, name: str) -> None:
        self._reachable.add(name)
        self._acknowledge(name)
        for encoded in self._peers[name].unacknowledged:
            self._outgoing.put_nowait(encoded)

"""The relay: it checks who is speaking and passes frames on. It cannot open them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection

import grpc

from fedloom_core.transport.channels import Context, caller, check_version
from fedloom_core.transport.relayed import METHOD, SERVICE, WINDOW_BYTES, Packet
from fedloom_protos.v1.relay_pb2 import Frame, Join

# The members of a running attempt, by job and attempt; none for any other.
Roster = Callable[[str, int], Collection[str]]


class _Line:
    """Frames on their way to one worker. One that falls far behind is cut off, and reconnects."""

    def __init__(self, capacity: int) -> None:
        self._frames: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._room, self._open = capacity, True

    def put(self, encoded: bytes) -> None:
        if len(encoded) > self._room:
            self.hang_up()
        elif self._open:
            self._room -= len(encoded)
            self._frames.put_nowait(encoded)

    def tell(self, frame: Frame) -> None:
        self.put(frame.SerializeToString())

    def hang_up(self) -> None:
        if self._open:
            self._open = False
            self._frames.put_nowait(None)

    async def frames(self) -> AsyncIterator[bytes]:
        while encoded := await self._frames.get():
            self._room += len(encoded)
            yield encoded


class Relay:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._attempts: dict[tuple[str, int], dict[str, _Line]] = {}

    def add_to(self, server: grpc.aio.Server) -> None:
        handlers: dict[str, grpc.RpcMethodHandler[Packet, bytes]] = {
            METHOD: grpc.stream_stream_rpc_method_handler(self._exchange, Packet.parse)
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])

    async def _exchange(
        self, frames: AsyncIterator[Packet], context: Context
    ) -> AsyncIterator[bytes]:
        name, join = caller(context), (await anext(frames, Packet.parse(b""))).frame.join
        await check_version(context, join.wire_version)
        members = self._roster(join.job, join.attempt)
        if name not in members:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, f"{name} is in no such job")
        lines = self._attempts.setdefault((join.job, join.attempt), {})
        line = _connect(lines, name, _Line(4 * WINDOW_BYTES * len(members)))
        forwarding = asyncio.create_task(_forward(frames, name, join, lines))
        forwarding.add_done_callback(lambda _: line.hang_up())
        try:
            async for frame in line.frames():
                yield frame
            if forwarding.done() and not forwarding.result():
                refusal = f"{name} may speak only in its own name, and within its own job"
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, refusal)
        finally:
            forwarding.cancel()
            if lines.get(name) is line:
                del lines[name]
                for other in lines.values():
                    other.tell(Frame(unreachable=name))
                if not lines:
                    del self._attempts[join.job, join.attempt]


def _connect(lines: dict[str, _Line], name: str, line: _Line) -> _Line:
    if earlier := lines.pop(name, None):
        earlier.hang_up()
    line.tell(Frame(reachable=name))
    for peer, other in lines.items():
        other.tell(Frame(reachable=name))
        line.tell(Frame(reachable=peer))
    lines[name] = line
    return line


async def _forward(
    frames: AsyncIterator[Packet], name: str, join: Join, lines: dict[str, _Line]
) -> bool:
    """False as soon as a frame is not the caller's to send."""
    async for frame, encoded in frames:
        if frame.HasField("acknowledgement"):
            sender, receiver = frame.acknowledgement.sender, frame.acknowledgement.receiver
        else:
            header = frame.numbered.envelope.header
            if (header.job, header.attempt) != (join.job, join.attempt):
                return False
            sender, receiver = header.sender, header.receiver
        if sender != name:
            return False
        if line := lines.get(receiver):
            line.put(encoded)
    return True

"""The relay: it checks who is speaking and passes frames on. It cannot open them."""

import asyncio
import contextlib
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Collection

import grpc
from google.protobuf.message import DecodeError

from fedloom_core.link.session import CHUNK_BYTES
from fedloom_core.transport.channels import Context, caller, check_version
from fedloom_core.transport.relayed import METHOD, SERVICE, WINDOW_BYTES
from fedloom_protos.v1.relay_pb2 import Frame, Join

# The members of a running attempt, by job and attempt; none for any other.
Roster = Callable[[str, int], Collection[str]]

LARGEST_FRAME = CHUNK_BYTES + (1 << 16)
_MOST_HELD = 4 * WINDOW_BYTES  # from one sender for one receiver: a window, and its resends
_BOOKKEEPING_BYTES = 128  # for each frame held, so that tiny ones count too
_ROLL_CALL_SECONDS = 1


class _Line:
    """Frames on their way to one worker. One that falls far behind is cut off, and reconnects."""

    def __init__(self) -> None:
        self._frames: deque[tuple[str, bytes]] = deque()
        self._held: Counter[str] = Counter()
        self._changed, self.is_open = asyncio.Event(), True

    def put(self, sender: str, encoded: bytes) -> None:
        self._held[sender] += len(encoded) + _BOOKKEEPING_BYTES
        if self._held[sender] > _MOST_HELD:
            self.hang_up()
        elif self.is_open:
            self._frames.append((sender, encoded))
            self._changed.set()

    def tell(self, frame: Frame) -> None:
        self.put("", frame.SerializeToString())

    def hang_up(self) -> None:
        """What is dropped has not been acknowledged, so its sender still has it."""
        self.is_open = False
        self._frames.clear()
        self._changed.set()

    async def frames(self) -> AsyncIterator[bytes]:
        while self.is_open:
            self._changed.clear()
            while self._frames:
                sender, encoded = self._frames.popleft()
                self._held[sender] -= len(encoded) + _BOOKKEEPING_BYTES
                yield encoded
            await self._changed.wait()


class Relay:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._attempts: dict[tuple[str, int], dict[str, _Line]] = {}

    def add_to(self, server: grpc.aio.Server) -> None:
        handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            METHOD: grpc.stream_stream_rpc_method_handler(self._exchange)
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])

    async def _exchange(
        self, frames: AsyncIterator[bytes], context: Context
    ) -> AsyncIterator[bytes]:
        name, join = caller(context), _parsed(await anext(frames, b"")).join
        await check_version(context, join.wire_version)
        members = set(self._roster(join.job, join.attempt))
        if name not in members:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, f"{name} is in no such job")
        lines = self._attempts.setdefault((join.job, join.attempt), {})
        line = _connect(lines, name, _Line())
        forwarding = asyncio.create_task(_forward(frames, name, join, members, lines))
        forwarding.add_done_callback(lambda _: line.hang_up())
        watching = asyncio.create_task(self._while_enrolled(name, join, line))
        watching.add_done_callback(lambda _: forwarding.cancel())
        try:
            async for frame in line.frames():
                yield frame
            if forwarding.done() and not forwarding.cancelled() and forwarding.result():
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, forwarding.result())
        finally:
            watching.cancel()
            self._disconnect(name, join, line)

    async def _while_enrolled(self, name: str, join: Join, line: _Line) -> None:
        """An honest worker is stopped by its daemon within the last wait, and hears nothing."""
        while line.is_open and name in self._roster(join.job, join.attempt):
            await asyncio.sleep(_ROLL_CALL_SECONDS)
        await asyncio.sleep(_ROLL_CALL_SECONDS)

    def _disconnect(self, name: str, join: Join, line: _Line) -> None:
        lines = self._attempts.get((join.job, join.attempt), {})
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
    frames: AsyncIterator[bytes], name: str, join: Join, members: set[str], lines: dict[str, _Line]
) -> str:
    """Ends with a refusal as soon as a frame is not the caller's to send."""
    async for encoded in frames:
        if (frame := _parsed(encoded)).HasField("acknowledgement"):
            sender, receiver = frame.acknowledgement.sender, frame.acknowledgement.receiver
        elif frame.HasField("numbered"):
            header = frame.numbered.envelope.header
            is_this_job = (header.job, header.attempt) == (join.job, join.attempt)
            sender, receiver = header.sender, header.receiver if is_this_job else ""
        else:
            cure = "run the same version of fedloom on every member"
            return f"{name} sent a frame that is malformed or too large; {cure}"
        if sender != name or receiver == name or receiver not in members:
            return f"{name} may speak only in its own name, and to others within its own job"
        if line := lines.get(receiver):
            line.put(name, encoded)
    return ""


def _parsed(encoded: bytes) -> Frame:
    """A frame of no kind, if it is too large or malformed."""
    if len(encoded) <= LARGEST_FRAME:
        with contextlib.suppress(DecodeError):
            return Frame.FromString(encoded)
    return Frame()

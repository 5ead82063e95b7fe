"""Members joined by a link: in memory, or through the real relay over gRPC with TLS."""

import asyncio
import contextlib
import socket
from dataclasses import dataclass, field

import grpc

from fedloom_coordinator.relay import Relay
from fedloom_core.identity.authority import Authority
from fedloom_core.link.link import Link
from fedloom_core.link.session import Session
from fedloom_core.link.spool import Spool
from fedloom_core.link.steps import GUEST, HOST
from fedloom_core.transport.channels import WIRE_VERSION, dial, listen
from fedloom_core.transport.memory import MemoryNetwork, MemoryTransport
from fedloom_core.transport.relayed import METHOD, SERVICE, RelayedTransport
from fedloom_protos.v1.jobs_pb2 import JobStatus
from fedloom_protos.v1.relay_pb2 import Frame, Join

ROLES = {"bank": GUEST, "shop": HOST, "telco": HOST}
JOB = JobStatus(id="job", attempt=1, spec="{}", submitter="bank")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@dataclass
class Network:
    kind: str
    roles: dict = field(default_factory=lambda: ROLES)
    patience: float = 20

    async def __aenter__(self):
        self.authority, self.address = Authority(), free_address()
        self.sessions, self._memory, self._stack = {}, MemoryNetwork(), contextlib.AsyncExitStack()
        self._channels = {}
        if self.kind == "grpc":
            await self.start_relay()
            self._stack.push_async_callback(lambda: self.server.stop(None))
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    async def start_relay(self):
        self.server = listen(self.address, self.authority.issue("coordinator"))
        roster = lambda job, attempt: self.roles if (job, attempt) == ("job", 1) else []  # noqa: E731
        Relay(roster).add_to(self.server)
        await self.server.start()

    def transport(self, name, credentials=None):
        if self.kind == "memory":
            return MemoryTransport(self._memory, name)
        channel = dial(self.address, credentials or self.authority.issue(name))
        transport = RelayedTransport(channel, JOB, name, self.patience)
        self._stack.push_async_callback(channel.close)
        self._stack.callback(transport.close)
        return transport

    async def end_of_stream(self, name, frames):
        """The status with which the relay ends a stream of these bytes."""
        join = Frame(join=Join(wire_version=WIRE_VERSION, job=JOB.id, attempt=JOB.attempt))
        if name not in self._channels:
            channel = self._channels[name] = dial(self.address, self.authority.issue(name))
            self._stack.push_async_callback(channel.close)
        exchange = self._channels[name].stream_stream(f"/{SERVICE}/{METHOD}")
        call = exchange(iter([join.SerializeToString(), *frames]))
        with contextlib.suppress(grpc.RpcError):
            async for _ in call:
                pass
        return await call.code()

    async def link(self, name, job=JOB, wrap=lambda transport: transport):
        credentials = self.authority.issue(name)
        session = Session(
            wrap(self.transport(name, credentials)),
            credentials,
            job,
            self.roles,
            Spool(None, 32 << 20),
        )
        self.sessions[name] = session
        self._stack.callback(session.close)
        await session.open()
        return Link(session)

    async def links(self, **settings):
        return await asyncio.gather(*(self.link(name, **settings) for name in self.roles))


def play(test, kind="memory", **settings):
    """Run `async def test(network)`."""

    async def run():
        async with asyncio.timeout(60), Network(kind, **settings) as network:
            return await test(network)

    return asyncio.run(run())

"""Members with odd certificates, and bare callers of a real coordinator."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta

import grpc

from fedloom_core.identity.authority import LIFETIME, Authority
from fedloom_core.identity.credentials import Credentials, certificate_pem
from fedloom_core.transport.channels import WIRE_VERSION, dial
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.jobs_pb2_grpc import JobsStub


def backdate(authority, folder, days_left):
    own, start = Credentials.load(folder), datetime.now(UTC) - LIFETIME + timedelta(days_left)
    paper = Authority.load(authority).certify(own.name, own.key.public_key(), start)
    (folder / "member.crt").write_bytes(certificate_pem(paper))


class Caller:
    """A member that speaks gRPC by hand, with no node."""

    def __init__(self, address, credentials):
        self.channel = dial(address, credentials)
        self.jobs = JobsStub(self.channel)

    async def attend(self, **arrival):
        self.line = self.jobs.Attend(wait_for_ready=True)
        await self.say(arrival=wire.Arrival(wire_version=WIRE_VERSION, **arrival))
        await self.line.read()
        return self

    async def say(self, **message):
        await self.line.write(wire.NodeMessage(**message))

    async def hear(self, kind):
        while not (message := await self.line.read()).HasField(kind):
            pass
        return getattr(message, kind)

    async def job_in(self, state):
        while (job := await self.hear("job")).state != state:
            pass
        return job

    async def refusal(self, method, *frames):
        """Why a stream of these bytes is ended."""
        call = self.channel.stream_stream(f"/fedloom.v1.{method}")(wait_for_ready=True)
        with contextlib.suppress(asyncio.InvalidStateError, grpc.RpcError):
            for frame in frames:
                await call.write(frame if isinstance(frame, bytes) else frame.SerializeToString())
        return await ending(call)


async def ending(call):
    with contextlib.suppress(grpc.RpcError):
        while await call.read() is not grpc.aio.EOF:
            pass
    return await call.details()

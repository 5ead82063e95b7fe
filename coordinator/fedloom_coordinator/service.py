"""The gRPC face of `Jobs`. What one member says is passed on to others, so all of it is bounded."""

import asyncio
import logging
from collections.abc import AsyncIterator

import grpc
from google.protobuf.message import DecodeError

from fedloom_coordinator.jobs import Jobs
from fedloom_coordinator.membership import Outbox
from fedloom_coordinator.register import Register
from fedloom_core.errors import FedloomError
from fedloom_core.spec.federation import Federation
from fedloom_core.transport.channels import Context, check_version, refusals
from fedloom_core.transport.doorkeeper import callers_key
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.jobs_pb2_grpc import JobsServicer

_JOBS_LISTED, _LARGEST_LIST = 100, 3 << 20
_LARGEST_SPEC = 1 << 20
_LARGEST_REMARK = 1 << 18  # any message but a letter
_LONGEST_FAILURE = 2000
_MOST_STAGES, _LONGEST_STAGE, _MOST_STAGE_BYTES = 32, 64, 1 << 50
_MALFORMED = "it sent a message that is malformed or too large; run the coordinator's version"
log = logging.getLogger(__name__)


class JobsService(JobsServicer):
    def __init__(self, jobs: Jobs, federation: Federation) -> None:
        assert federation.folder
        self._jobs, self._register = jobs, Register(federation.folder, jobs)
        self._keeping = asyncio.create_task(self._register.keep_current())

    async def Attend(
        self, messages: AsyncIterator[wire.NodeMessage], context: Context
    ) -> AsyncIterator[wire.CoordinatorMessage]:
        async with refusals(context):
            arrival = (await anext(messages := _sound(messages), wire.NodeMessage())).arrival
        await check_version(context, arrival.wire_version)
        name = await self._party(context)
        with self._jobs.membership.connected(name) as outbox:
            log.info("%s connected", name)
            outbox.put_nowait(wire.CoordinatorMessage(heartbeat=wire.Heartbeat()))
            self._jobs.catch_up(name, arrival)
            listening = asyncio.create_task(self._listen(name, messages, outbox))
            listening.add_done_callback(lambda _: outbox.close())
            try:
                while message := await outbox.get():
                    yield message
            finally:
                listening.cancel()
                log.info("%s disconnected", name)
        if outbox.refusal:
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, outbox.refusal)

    async def Submit(self, spec: wire.JobSpec, context: Context) -> wire.JobStatus:
        async with refusals(context):
            name = await self._party(context)
            if spec.ByteSize() > _LARGEST_SPEC:
                raise FedloomError("the job's text is over 1 MiB; shorten its lists", party=name)
            return await self._jobs.submit(name, spec.json)

    async def List(self, request: wire.ListJobs, context: Context) -> wire.JobList:
        listed = wire.JobList(
            jobs=self._jobs.store.latest_of(await self._party(context), _JOBS_LISTED)
        )
        while listed.ByteSize() > _LARGEST_LIST:
            del listed.jobs[len(listed.jobs) // 2 :]
        return listed

    async def Cancel(self, job: wire.JobId, context: Context) -> wire.JobStatus:
        async with refusals(context):
            return self._jobs.cancel(await self._party(context), job.id)

    async def Resume(self, job: wire.JobId, context: Context) -> wire.JobStatus:
        async with refusals(context):
            return await self._jobs.resume(await self._party(context), job.id)

    async def _party(self, context: Context) -> str:
        self._register.refresh()
        name, key = callers_key(context)
        if self._register.keys.get(name) != key:  # it may have been removed since its call began
            cure = f"have its operator run `fedloom trust {name}=FINGERPRINT --as DIR`"
            refusal = f"{name} is not a party in the coordinator's federation.toml; {cure}"
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, refusal)
        return name

    async def _listen(
        self, name: str, messages: AsyncIterator[wire.NodeMessage], outbox: Outbox
    ) -> None:
        try:
            async for message in messages:
                if outbox.is_open:  # one that is dismissed may go on talking
                    self._hear(name, message)
        except FedloomError as error:
            outbox.close(error.message)

    def _hear(self, name: str, message: wire.NodeMessage) -> None:
        self._jobs.membership.hear(name)
        if message.HasField("outcome"):
            self._jobs.finish(name, message.outcome)
        elif message.HasField("readiness"):
            self._jobs.answer(name, message.readiness)
        elif message.HasField("letter"):
            self._jobs.membership.carry(name, message.letter)


async def _sound(messages: AsyncIterator[wire.NodeMessage]) -> AsyncIterator[wire.NodeMessage]:
    try:
        async for message in messages:
            if message.outcome.HasField("failure"):
                failure = message.outcome.failure
                failure.message = failure.message[:_LONGEST_FAILURE]
            if not (message.HasField("letter") or _is_modest(message)):
                raise FedloomError(_MALFORMED)
            yield message
    except DecodeError:
        raise FedloomError(_MALFORMED) from None


def _is_modest(message: wire.NodeMessage) -> bool:
    stages = message.outcome.bytes_by_stage
    return (
        message.ByteSize() <= _LARGEST_REMARK
        and len(stages) <= _MOST_STAGES
        and all(len(s) <= _LONGEST_STAGE and sent < _MOST_STAGE_BYTES for s, sent in stages.items())
    )

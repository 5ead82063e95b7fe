"""The gRPC face of `Jobs`."""

import asyncio
import logging
from collections.abc import AsyncIterator

import grpc

from fedloom_coordinator.jobs import Jobs
from fedloom_core.spec.federation import Federation
from fedloom_core.transport.channels import Context, caller, check_version, refusals
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.jobs_pb2_grpc import JobsServicer

_JOBS_LISTED = 100
log = logging.getLogger(__name__)


class JobsService(JobsServicer):
    def __init__(self, jobs: Jobs, federation: Federation) -> None:
        self._jobs, self._parties = jobs, federation.parties

    async def Attend(
        self, messages: AsyncIterator[wire.NodeMessage], context: Context
    ) -> AsyncIterator[wire.CoordinatorMessage]:
        name = await self._party(context)
        arrival = (await anext(messages, wire.NodeMessage())).arrival
        await check_version(context, arrival.wire_version)
        with self._jobs.membership.connected(name) as outbox:
            log.info("%s connected", name)
            outbox.put_nowait(wire.CoordinatorMessage(heartbeat=wire.Heartbeat()))
            self._jobs.catch_up(name, arrival)
            listening = asyncio.create_task(self._listen(name, messages))
            try:
                while message := await outbox.get():
                    yield message
            finally:
                listening.cancel()
                log.info("%s disconnected", name)
        refusal = f"another node has connected as {name}; run only one"
        await context.abort(grpc.StatusCode.FAILED_PRECONDITION, refusal)

    async def Submit(self, spec: wire.JobSpec, context: Context) -> wire.JobStatus:
        async with refusals(context):
            return await self._jobs.submit(await self._party(context), spec.json)

    async def List(self, request: wire.ListJobs, context: Context) -> wire.JobList:
        name = await self._party(context)
        return wire.JobList(jobs=self._jobs.store.latest_of(name, _JOBS_LISTED))

    async def Cancel(self, job: wire.JobId, context: Context) -> wire.JobStatus:
        async with refusals(context):
            return self._jobs.cancel(await self._party(context), job.id)

    async def Resume(self, job: wire.JobId, context: Context) -> wire.JobStatus:
        async with refusals(context):
            return await self._jobs.resume(await self._party(context), job.id)

    async def _party(self, context: Context) -> str:
        name = caller(context)
        if name not in self._parties:
            refusal = f"{name} is not a party in the coordinator's federation.toml; have it added"
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, refusal)
        return name

    async def _listen(self, name: str, messages: AsyncIterator[wire.NodeMessage]) -> None:
        async for message in messages:
            self._jobs.membership.hear(name)
            if message.HasField("outcome"):
                self._jobs.finish(name, message.outcome)
            elif message.HasField("readiness"):
                self._jobs.answer(name, message.readiness)
            elif message.HasField("letter"):
                self._jobs.membership.carry(name, message.letter)

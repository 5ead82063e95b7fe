"""What the node's owner can ask of it, through the socket in its folder."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

import grpc

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import results_folder
from fedloom_core.transport.channels import Context, is_refusal, refusals
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.letters_pb2 import Catalogue
from fedloom_protos.v1.node_pb2 import Decision, Event, FilePiece, Request, Requests
from fedloom_protos.v1.node_pb2_grpc import NodeServicer
from fedloom_server.admission import Admission
from fedloom_server.attendance import Attendance
from fedloom_server.enquiries import Enquiries

_CONNECT_SECONDS, _ANSWER_SECONDS = 4, 20
_PIECE_BYTES = 1 << 20


class NodeService(NodeServicer):
    def __init__(self, admission: Admission, attendance: Attendance, enquiries: Enquiries) -> None:
        self._admission, self._attendance, self._enquiries = admission, attendance, enquiries
        self._jobs, self._coordinator = attendance.jobs, attendance.coordinator

    async def Ready(self, request: wire.Heartbeat, context: Context) -> wire.Heartbeat:
        await self._attendance.connected.wait()
        return request

    async def Submit(self, spec: wire.JobSpec, context: Context) -> wire.JobStatus:
        async with refusals(context):
            job = wire.JobStatus(spec=spec.json, submitter=self._admission.name)
            try:
                plan = self._admission.plan(job)
                self._admission.admit(job, plan, self._admission.offers())
            except FedloomError as error:
                raise FedloomError(str(error)) from None  # the caller is the owner: it may see all
            settled = wire.JobSpec(json=plan.job.to_json())
            status = await self._ask(lambda: self._coordinator.Submit(settled))
            await self._jobs.catch_up_with(status)
            return status

    async def Resume(self, job: wire.JobId, context: Context) -> wire.JobStatus:
        async with refusals(context):
            status = await self._ask(lambda: self._coordinator.Resume(job))
            await self._jobs.catch_up_with(status)
            return status

    async def Approvals(self, request: wire.Heartbeat, context: Context) -> Requests:
        return Requests(requests=self._jobs.requests())

    async def Decide(self, decision: Decision, context: Context) -> Request:
        async with refusals(context):
            return self._jobs.decide(decision)

    async def Watch(self, job: wire.JobId, context: Context) -> AsyncIterator[Event]:
        async with refusals(context):
            async for event in self._jobs.watch(job.id):
                yield event

    async def Describe(self, job: wire.JobId, context: Context) -> wire.JobStatus:
        async with refusals(context):
            return self._succeeded(job.id)

    async def Fetch(self, job: wire.JobId, context: Context) -> AsyncIterator[FilePiece]:
        async with refusals(context):
            folder = results_folder(self._admission.folder, self._succeeded(job.id).id)
            for path in sorted(folder.glob("*")):
                with path.open("rb") as file:
                    while piece := file.read(_PIECE_BYTES):
                        yield FilePiece(name=path.name, data=piece)

    async def List(self, request: wire.ListJobs, context: Context) -> wire.JobList:
        async with refusals(context):
            return await self._ask(lambda: self._coordinator.List(request))

    async def Cancel(self, job: wire.JobId, context: Context) -> wire.JobStatus:
        async with refusals(context):
            return await self._ask(lambda: self._coordinator.Cancel(job))

    async def Datasets(self, request: wire.Heartbeat, context: Context) -> Catalogue:
        async with refusals(context):
            return await self._ask(self._enquiries.datasets)

    def _succeeded(self, job_id: str) -> wire.JobStatus:
        status = self._jobs.store.find(job_id)
        if not status or status.state != wire.SUCCEEDED:
            cure = "`fedloom jobs` lists its jobs"
            raise FedloomError(
                f"no job `{job_id}` has succeeded here; {cure}", party=self._admission.name
            )
        return status

    async def _ask[Answer](self, call: Callable[[], Awaitable[Answer]]) -> Answer:
        try:
            await asyncio.wait_for(self._attendance.connected.wait(), _CONNECT_SECONDS)
            return await asyncio.wait_for(call(), _ANSWER_SECONDS)
        except grpc.aio.AioRpcError as error:
            if is_refusal(error):
                raise FedloomError(error.details() or "") from None
        except TimeoutError:
            pass
        raise self._attendance.unreachable()

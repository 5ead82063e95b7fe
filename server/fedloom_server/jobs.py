"""This node's part in each job: its worker, its events and its files."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.attempt import failed
from fedloom_core.runtime.seat import results_folder
from fedloom_core.runtime.supervisor import Worker
from fedloom_core.spec import names
from fedloom_core.store.jobs import JobStore
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.node_pb2 import Assignment, Event
from fedloom_server.admission import Admission

_ORDER_SECONDS = 5  # how long a watcher may be ahead of the coordinator's order to start
log = logging.getLogger(__name__)


@dataclass
class _Live:
    status: wire.JobStatus
    events: list[Event] = field(default_factory=list)
    outcome: wire.Outcome | None = None
    worker: Worker | None = None


class NodeJobs:
    def __init__(self, admission: Admission, report: Callable[[wire.Outcome], None]) -> None:
        self.store = JobStore(admission.folder)
        self._admission, self._report = admission, report
        self._live: dict[str, _Live] = {}
        self._changed = asyncio.Event()

    def running(self) -> list[str]:
        return list(self._live)

    def outcomes(self) -> list[wire.Outcome]:
        return [job.outcome for job in self._live.values() if job.outcome]

    async def obey(self, status: wire.JobStatus) -> None:
        """The coordinator may say the same thing twice."""
        known = self.store.find(names.job_id(status.id))
        if status.state == wire.RUNNING and not known:
            self._start(status)
        elif status.state != wire.RUNNING and known and known.state == wire.RUNNING:
            known.MergeFrom(status)
            await self._settle(known)

    async def abandon(self, party: str, why: str) -> None:
        """Stop the live jobs without a verdict. Their files stay until the coordinator gives one,
        since it may have counted a job a success just before it fell silent."""
        failure = wire.Failure(party=party, message=why)
        for job in list(self._live.values()):
            status = job.status
            self._report(wire.Outcome(job=status.id, attempt=status.attempt, failure=failure))
            if job.worker:
                await job.worker.stop()
            self._close(status, wire.JobStatus(id=status.id, state=wire.FAILED, failure=failure))

    async def watch(self, job_id: str) -> AsyncIterator[Event]:
        try:
            async with asyncio.timeout(_ORDER_SECONDS):
                while not (status := self.store.find(job_id)):
                    await self._change()
        except TimeoutError:
            raise FedloomError(f"this node has no job `{job_id}`; see `fedloom jobs`") from None
        live, seen = self._live.get(job_id), 0
        events = live.events if live else [*self.store.events(job_id), Event(ended=status)]
        while not (seen and events[seen - 1].HasField("ended")):
            if seen == len(events):
                await self._change()
            else:
                yield events[seen]
                seen += 1

    def _start(self, status: wire.JobStatus) -> None:
        self.store.save(status)
        job = self._live[status.id] = _Live(status)
        self._changed.set()
        admission = self._admission
        try:
            plan, offer = admission.admit(status.spec, status.submitter)
        except FedloomError as error:
            self._note(job, Event(finished=failed(status, admission.name, error)))
            return
        log.info("job %s: %s, submitted by %s", status.id, plan.title, status.submitter)
        assignment = Assignment(
            job=status,
            folder=str(admission.folder),
            relay_address=admission.federation.address,
            offer=offer.model_dump_json(),
        )
        job.worker = Worker("fedloom_server.worker", assignment, lambda e: self._note(job, e))

    def _note(self, job: _Live, event: Event) -> None:
        job.events.append(event)
        self._changed.set()
        if private := event.note or event.finished.detail:
            log.info("job %s: %s", job.status.id, private)
        if event.HasField("finished") and not (job.outcome and job.outcome.HasField("failure")):
            job.outcome = event.finished.outcome
            self._report(job.outcome)

    async def _settle(self, status: wire.JobStatus) -> None:
        if (job := self._live.get(status.id)) and job.worker:
            await job.worker.stop()
        if status.state != wire.SUCCEEDED:
            shutil.rmtree(results_folder(self._admission.folder, status.id), ignore_errors=True)
        self._close(status, status)

    def _close(self, stored: wire.JobStatus, shown: wire.JobStatus) -> None:
        job = self._live.pop(stored.id, _Live(stored))
        self.store.save(stored, events=[e for e in job.events if not e.HasField("progress")])
        job.events.append(Event(ended=shown))
        self._changed.set()
        why = f": {shown.failure.party}: {shown.failure.message}" if shown.failure.message else ""
        log.info("job %s %s%s", stored.id, wire.JobState.Name(shown.state).lower(), why)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

"""This node's part in each job: its worker, its events and its files."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.attempt import failed
from fedloom_core.runtime.seat import results_folder, state_folder
from fedloom_core.runtime.supervisor import Worker
from fedloom_core.spec import names
from fedloom_core.store.jobs import JobStore
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.node_pb2 import Assignment, Event
from fedloom_server.admission import Admission

_RESTARTS = 3  # of a crashed worker, where the job goes on without it
_ORDER_SECONDS = 5  # how long a watcher may be ahead of the coordinator's order to start
log = logging.getLogger(__name__)


@dataclass
class _Live:
    status: wire.JobStatus
    events: list[Event] = field(default_factory=list)
    outcome: wire.Outcome | None = None
    worker: Worker | None = None
    restarts_left: int = 0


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
        live = self._live.get(status.id)
        if known and known.state != wire.RUNNING:
            return
        if status.state != wire.RUNNING:
            if known:
                known.MergeFrom(status)
                await self._settle(known)
        elif not live or live.status.attempt < status.attempt:
            if live and live.worker:
                await live.worker.stop()
            self.store.save(status)
            job = self._live[status.id] = _Live(status, live.events if live else [])
            self._changed.set()
            self._start(job, _RESTARTS)

    async def abandon(self, party: str, why: str) -> None:
        """Stop the live jobs without a verdict. Their files stay until the coordinator gives one,
        since it may have counted a job a success just before it fell silent."""
        failure = wire.Failure(party=party, message=why, passing=True)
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

    def _start(self, job: _Live, restarts: int) -> None:
        admission, status = self._admission, job.status
        try:
            plan, offers = admission.admit(status.spec, status.submitter)
        except FedloomError as error:
            self._note(job, Event(finished=failed(status, admission.name, error)))
            return
        log.info("job %s: %s, submitted by %s", status.id, plan.title, status.submitter)
        job.restarts_left = restarts if plan.open_house else 0
        assignment = Assignment(
            job=status,
            folder=str(admission.folder),
            relay_address=admission.federation.address,
            offers=offers.model_dump_json(),
        )
        job.worker = Worker("fedloom_server.worker", assignment, lambda e: self._note(job, e))

    def _note(self, job: _Live, event: Event) -> None:
        job.events.append(event)
        self._changed.set()
        if private := event.note or event.finished.detail:
            log.info("job %s: %s", job.status.id, private)
        if not event.HasField("finished") or (job.outcome and job.outcome.HasField("failure")):
            return
        self._report(outcome := event.finished.outcome)
        if outcome.failure.passing and job.restarts_left and job.worker and not job.outcome:
            log.warning("job %s: %s", job.status.id, outcome.failure.message)
            job.worker.kill()
            self._start(job, job.restarts_left - 1)
        else:
            job.outcome = outcome

    async def _settle(self, status: wire.JobStatus) -> None:
        if (job := self._live.get(status.id)) and job.worker:
            await job.worker.stop()
        shutil.rmtree(state_folder(self._admission.folder, status.id), ignore_errors=True)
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

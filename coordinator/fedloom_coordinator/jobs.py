"""A job's life: it succeeds when every member has, and fails as soon as one does."""

import asyncio
import logging
import time
from dataclasses import dataclass
from pathlib import Path

from fedloom_algorithms.registry import plan
from fedloom_coordinator.membership import Membership
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Circumstances
from fedloom_core.runtime.supervisor import Worker
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.job import Job
from fedloom_core.spec.names import COORDINATOR, new_job_id
from fedloom_core.store.jobs import JobStore
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.node_pb2 import Assignment, Event

_ARRIVAL_SECONDS = 3  # longer than a node waits between attempts to connect
_AGAIN = "submit the job again"
log = logging.getLogger(__name__)


@dataclass
class _Running:
    status: wire.JobStatus
    parties: list[str]
    members: list[str]
    unfinished: set[str]
    worker: Worker | None = None


class Jobs:
    def __init__(self, folder: Path, federation: Federation, own_address: str) -> None:
        self.membership, self.store = Membership(), JobStore(folder)
        self._folder, self._federation, self._own_address = folder, federation, own_address
        self._running: dict[str, _Running] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        for status in self.store.running():
            self._record_end(status, wire.FAILED, COORDINATOR, f"it was restarted; {_AGAIN}")

    def roster(self, job_id: str, attempt: int) -> list[str]:
        job = self._running.get(job_id)
        return job.members if job and job.status.attempt == attempt else []

    async def submit(self, submitter: str, spec: str) -> wire.JobStatus:
        independent = self._federation.coordinator_run_by is None
        planned = plan(Job.from_json(spec), Circumstances(submitter, independent))
        parties = list(planned.job.parties)
        await self._check_present(parties)
        status = wire.JobStatus(
            id=new_job_id(),
            attempt=1,
            spec=planned.job.to_json(),
            submitter=submitter,
            state=wire.RUNNING,
            submitted=time.time(),
        )
        self.store.save(status, members=parties)
        job = _Running(status, parties, list(planned.roles), set(planned.roles))
        self._running[status.id] = job
        log.info("job %s: %s, submitted by %s", status.id, planned.title, submitter)
        self._announce(job)
        if planned.coordinator:
            folder, address = str(self._folder), self._own_address
            assignment = Assignment(job=status, folder=folder, relay_address=address)
            job.worker = Worker("fedloom_coordinator.worker", assignment, self._own_event)
        return status

    def cancel(self, name: str, job_id: str) -> wire.JobStatus:
        if self.store.has_member(job_id, name):
            self._end(job_id, wire.CANCELLED, name, "cancelled the job")
            if status := self.store.find(job_id):
                return status
        raise FedloomError(f"{name} is in no job `{job_id}`; `fedloom jobs` lists its jobs")

    def finish(self, name: str, outcome: wire.Outcome) -> None:
        if name not in self.roster(outcome.job, outcome.attempt):
            return
        job = self._running[outcome.job]
        if outcome.HasField("failure"):
            self._end(outcome.job, wire.FAILED, name, outcome.failure.message)
        elif name in job.unfinished:
            job.unfinished.remove(name)
            for stage, sent in outcome.bytes_by_stage.items():
                job.status.bytes_by_stage[stage] += sent
            if not job.unfinished:
                self._end(outcome.job, wire.SUCCEEDED)

    def catch_up(self, name: str, arrival: wire.Arrival) -> None:
        """Tell a node what began and ended while it was away, and fail what it has lost."""
        for job_id, job in list(self._running.items()):
            if name in job.parties and job_id not in arrival.unsettled:
                self.membership.tell(name, wire.CoordinatorMessage(job=job.status))
            elif name in job.parties and job_id not in arrival.running:
                self._end(job_id, wire.FAILED, name, f"its node was restarted; {_AGAIN}")
        for job_id in arrival.unsettled:
            status = self.store.find(job_id) if self.store.has_member(job_id, name) else None
            forgotten = wire.Failure(party=COORDINATOR, message=f"it has lost this job; {_AGAIN}")
            status = status or wire.JobStatus(id=job_id, state=wire.FAILED, failure=forgotten)
            if status.state != wire.RUNNING:
                self.membership.tell(name, wire.CoordinatorMessage(job=status))

    async def keep_watch(self) -> None:
        limit = self._federation.silence_seconds
        cause = f"its node has been silent for {limit:g} s; restart or reconnect it, then {_AGAIN}"
        while True:
            self.membership.tell_all(wire.CoordinatorMessage(heartbeat=wire.Heartbeat()))
            for job_id, job in list(self._running.items()):
                if silent := [p for p in job.parties if self.membership.silence(p) > limit]:
                    self._end(job_id, wire.FAILED, silent[0], cause)
            await asyncio.sleep(self._federation.heartbeat_seconds)

    async def shut_down(self) -> None:
        for job_id in list(self._running):
            self._end(job_id, wire.FAILED, COORDINATOR, f"it was stopped; start it, then {_AGAIN}")
        await asyncio.gather(*self._stopping)

    async def _check_present(self, parties: list[str]) -> None:
        known = self._federation.parties
        for stranger in (name for name in parties if name not in known):
            cure = f"its parties are {', '.join(known)}"
            raise FedloomError(f"is not in this federation; {cure}", party=stranger)
        if absent := await self.membership.absent(parties, _ARRIVAL_SECONDS):
            cure = f"start it with `fedloom node DIR/{absent[0]}`, then {_AGAIN}"
            raise FedloomError(f"its node is not connected; {cure}", party=", ".join(absent))

    def _own_event(self, event: Event) -> None:
        if event.finished.detail:
            log.warning("job %s: %s", event.finished.outcome.job, event.finished.detail)
        if event.HasField("finished"):
            self.finish(COORDINATOR, event.finished.outcome)

    def _announce(self, job: _Running) -> None:
        for party in job.parties:
            self.membership.tell(party, wire.CoordinatorMessage(job=job.status))

    def _end(
        self, job_id: str, state: wire.JobState.ValueType, by: str = "", why: str = ""
    ) -> None:
        if job := self._running.pop(job_id, None):
            self._record_end(job.status, state, by, why)
            self._announce(job)
            if job.worker:
                stopping = asyncio.create_task(job.worker.stop())
                self._stopping.add(stopping)
                stopping.add_done_callback(self._stopping.discard)

    def _record_end(
        self, status: wire.JobStatus, state: wire.JobState.ValueType, by: str, why: str
    ) -> None:
        status.state, status.ended = state, time.time()
        if why:
            status.failure.party, status.failure.message = by, why
        self.store.save(status)
        ending = wire.JobState.Name(state).lower()
        log.info("job %s %s%s", status.id, ending, f": {by}: {why}" if why else "")

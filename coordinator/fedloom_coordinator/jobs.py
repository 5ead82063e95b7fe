"""A job's life: it succeeds when every member has, and fails as soon as one does.

An open-house job goes on without a party that crashes, falls silent or comes late.
"""

import asyncio
import contextlib
import logging
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from fedloom_algorithms.registry import plan
from fedloom_coordinator.membership import Membership
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Circumstances, Plan
from fedloom_core.runtime.seat import state_folder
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
    open_house: bool
    essential: set[str]  # their failure is the job's
    worker: Worker | None = None


class Jobs:
    def __init__(self, folder: Path, federation: Federation, own_address: str) -> None:
        self.membership, self.store = Membership(), JobStore(folder)
        self._folder, self._federation, self._own_address = folder, federation, own_address
        self._running: dict[str, _Running] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        for status in self.store.running():
            self._resume(status)

    def roster(self, job_id: str, attempt: int) -> list[str]:
        job = self._running.get(job_id)
        return job.members if job and job.status.attempt == attempt else []

    async def submit(self, submitter: str, spec: str) -> wire.JobStatus:
        planned = self._plan(spec, submitter)
        status = wire.JobStatus(
            id=new_job_id(),
            attempt=1,
            spec=planned.job.to_json(),
            submitter=submitter,
            state=wire.RUNNING,
            submitted=time.time(),
            absent=await self._check_present(planned),
        )
        self.store.save(status, members=planned.job.parties)
        log.info("job %s: %s, submitted by %s", status.id, planned.title, submitter)
        self._start(status, planned)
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
        job, failure = self._running[outcome.job], outcome.failure
        if not outcome.HasField("failure"):
            for stage, sent in outcome.bytes_by_stage.items() if name in job.unfinished else ():
                job.status.bytes_by_stage[stage] += sent
            self._release(job, name, *outcome.absent)
        elif job.open_house and name != COORDINATOR and failure.passing:
            job.essential.discard(name)
            if COORDINATOR not in job.unfinished:
                self._release(job, name)
        elif name in job.essential:
            self._end(outcome.job, wire.FAILED, name, failure.message)
        else:
            log.warning("job %s goes on without %s: %s", outcome.job, name, failure.message)
            self._release(job, name)

    def catch_up(self, name: str, arrival: wire.Arrival) -> None:
        """Tell a node what began and ended while it was away, and fail what it has lost."""
        for job_id, job in list(self._running.items()):
            if name not in job.parties:
                continue
            if job.open_house and job_id not in arrival.running:
                job.essential.discard(name)
                job.unfinished.add(name)
            if job.open_house or job_id not in arrival.unsettled:
                self.membership.tell(name, wire.CoordinatorMessage(job=job.status))
            elif job_id not in arrival.running:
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
                silent = [p for p in job.parties if self.membership.silence(p) > limit]
                if silent and not job.open_house:
                    self._end(job_id, wire.FAILED, silent[0], cause)
                elif silent and COORDINATOR not in job.unfinished:
                    self._release(job, *silent)
            await asyncio.sleep(self._federation.heartbeat_seconds)

    async def shut_down(self) -> None:
        why = f"it was stopped; start it, then {_AGAIN}"
        for job_id, job in list(self._running.items()):
            if job.open_house and job.worker:
                await job.worker.stop()
            else:
                self._end(job_id, wire.FAILED, COORDINATOR, why)
        await asyncio.gather(*self._stopping)

    def _plan(self, spec: str, submitter: str) -> Plan:
        independent = self._federation.coordinator_run_by is None
        return plan(Job.from_json(spec), Circumstances(submitter, independent))

    async def _check_present(self, planned: Plan) -> list[str]:
        known, parties = self._federation.parties, list(planned.job.parties)
        for stranger in (name for name in parties if name not in known):
            cure = f"its parties are {', '.join(known)}"
            raise FedloomError(f"is not in this federation; {cure}", party=stranger)
        absent = await self.membership.absent(parties, _ARRIVAL_SECONDS)
        needed = planned.open_house.quorum if planned.open_house else len(parties)
        if len(parties) - len(absent) < needed:
            cure = f"start it with `fedloom node DIR/{absent[0]}`, then {_AGAIN}"
            raise FedloomError(f"its node is not connected; {cure}", party=", ".join(absent))
        return absent

    def _start(self, status: wire.JobStatus, planned: Plan) -> None:
        members, open_house = list(planned.roles), planned.open_house is not None
        essential = set(members) - set(status.absent) if status.attempt == 1 else {COORDINATOR}
        job = _Running(
            status, list(planned.job.parties), members, set(members), open_house, essential
        )
        self._running[status.id] = job
        self._announce(job)
        if COORDINATOR in members:
            folder, address = str(self._folder), self._own_address
            assignment = Assignment(job=status, folder=folder, relay_address=address)
            job.worker = Worker("fedloom_coordinator.worker", assignment, self._own_event)

    def _resume(self, status: wire.JobStatus) -> None:
        with contextlib.suppress(FedloomError):
            if (planned := self._plan(status.spec, status.submitter)).open_house:
                status.attempt += 1
                self.store.save(status)
                return self._start(status, planned)
        return self._record_end(status, wire.FAILED, COORDINATOR, f"it was restarted; {_AGAIN}")

    def _release(self, job: _Running, *names: str) -> None:
        job.unfinished.difference_update(names)
        if not job.unfinished:
            self._end(job.status.id, wire.SUCCEEDED)

    async def _clear_up(self, job_id: str, worker: Worker) -> None:
        await worker.stop()
        shutil.rmtree(state_folder(self._folder, job_id), ignore_errors=True)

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
                stopping = asyncio.create_task(self._clear_up(job_id, job.worker))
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

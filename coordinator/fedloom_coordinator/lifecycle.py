"""Moving a job from state to state: each move is recorded, and told to the job's nodes."""

import asyncio
import logging
import time
from collections.abc import Callable
from pathlib import Path

from fedloom_coordinator.membership import Membership
from fedloom_coordinator.open_job import OpenJob
from fedloom_core.errors import FedloomError
from fedloom_core.runtime import leftovers
from fedloom_core.runtime.supervisor import Worker
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.store.jobs import JobStore
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.node_pb2 import Assignment, Event

_MOST_RESTARTS = 5
log = logging.getLogger(__name__)


class Lifecycle:
    def __init__(
        self,
        folder: Path,
        own_address: str,
        store: JobStore,
        membership: Membership,
        hear_worker: Callable[[Event], None],
        observe: Callable[[Event], None],
    ) -> None:
        self.open: dict[str, OpenJob] = {}  # in the order of their turns
        self._folder, self._own_address = folder, own_address
        self._store, self._membership = store, membership
        self._hear_worker, self._observe = hear_worker, observe
        self._stopping: set[asyncio.Task[None]] = set()

    def start(self, job: OpenJob, present: list[str]) -> None:
        status = job.status
        status.state = wire.RUNNING
        status.waiting.clear()
        status.absent[:] = [party for party in job.parties if party not in present]
        try:  # Checkpoints are matched by attempt, so no number may be used twice.
            self.save(status)
        except FedloomError as error:
            return self.fail(job, COORDINATOR, error.message)
        job.unfinished = set(job.plan.roles) - job.declined
        is_lenient = job.plan.open_house and status.attempt > 1
        job.essential = {COORDINATOR, *(() if is_lenient else present)}
        if COORDINATOR in job.plan.roles:
            folder, address = str(self._folder), self._own_address
            assignment = Assignment(job=status, folder=folder, relay_address=address)
            job.worker = Worker("fedloom_coordinator.worker", assignment, self._hear_worker)
        return self.announce(job)

    def restart(self, job: OpenJob, name: str, why: str) -> None:
        job.status.restarts += 1
        if job.status.restarts > _MOST_RESTARTS:
            self.fail(job, name, f"{why} (the job has been restarted {_MOST_RESTARTS} times)")
        else:
            self.wait_again(job, f"{name}: {why}")

    def wait_again(self, job: OpenJob, why: str) -> None:
        self._dismiss_worker(job)
        status = job.status
        status.attempt, status.state = status.attempt + 1, wire.WAITING
        for outdated in ("ended", "failure", "bytes_by_stage", "absent", "waiting"):
            status.ClearField(outdated)
        log.warning("attempt %d: %s", status.attempt, why, extra={"job": status.id})
        self.open[status.id] = OpenJob(status, job.plan)
        self.publish(job)

    def release(self, job: OpenJob, *names: str) -> None:
        job.unfinished.difference_update(names)
        if job.is_running and not job.unfinished:
            self.end(job, wire.SUCCEEDED, None)

    def fail(self, job: OpenJob, name: str, why: str, resumable: bool = True) -> None:
        self.end(job, wire.FAILED, wire.Failure(party=name, message=why, resumable=resumable))

    def end(
        self, job: OpenJob, state: wire.JobState.ValueType, failure: wire.Failure | None
    ) -> None:
        status = job.status
        self.open.pop(status.id, None)
        status.state, status.ended = state, time.time()
        status.waiting.clear()
        if failure:
            status.failure.CopyFrom(failure)
        self.publish(job)
        self._dismiss_worker(job)
        why = f": {failure.party}: {failure.message}" if failure else ""
        log.info("%s%s", wire.JobState.Name(state).lower(), why, extra={"job": status.id})
        self._observe(Event(ended=status))

    async def shut_down(self) -> None:
        """The jobs go on when the coordinator is started again."""
        for job in self.open.values():
            self._dismiss_worker(job)
        self.open.clear()
        await asyncio.gather(*self._stopping)

    def save(self, status: wire.JobStatus, members: list[str] | None = None) -> None:
        try:
            self._store.save(status, members or ())
        except FedloomError as error:
            error.party = COORDINATOR
            raise

    def publish(self, job: OpenJob) -> None:
        """The nodes must hear, even if the disk is full."""
        try:
            self.save(job.status)
        except FedloomError as error:
            log.error("its record was not saved: %s", error.message, extra={"job": job.status.id})
        self.announce(job)

    def announce(self, job: OpenJob) -> None:
        message = wire.CoordinatorMessage(job=job.status)
        for party in job.parties:
            self._membership.tell(party, message)

    def _dismiss_worker(self, job: OpenJob) -> None:
        async def clear_up() -> None:
            if job.worker:
                await job.worker.stop()
            if job.status.id not in self.open:
                leftovers.clear(self._folder, job.status)

        if job.worker:
            job.worker.kill()
        self._stopping.add(stopping := asyncio.create_task(clear_up()))
        stopping.add_done_callback(self._stopping.discard)

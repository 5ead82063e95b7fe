"""A job's life. It waits until every node is ready and has room, and then runs.

It succeeds when every member has, and fails as soon as one does. After a crash it waits again, as a
new attempt; but an open house simply goes on without a party that crashes or comes late.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from fedloom_algorithms.registry import plan
from fedloom_coordinator.lifecycle import Lifecycle
from fedloom_coordinator.membership import Membership
from fedloom_coordinator.open_job import ARRIVAL_SECONDS, OpenJob
from fedloom_core.errors import FedloomError
from fedloom_core.runtime import leftovers
from fedloom_core.runtime.attempt import failed
from fedloom_core.runtime.plan import Circumstances
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.job import Job
from fedloom_core.spec.names import COORDINATOR, new_job_id
from fedloom_core.store.jobs import OPEN, JobStore
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.node_pb2 import Event

_MOST_OPEN = 200  # jobs of one submitter
_MOST_WAITING_DAYS = 7
log = logging.getLogger(__name__)


class Jobs:
    def __init__(self, folder: Path, federation: Federation, own_address: str) -> None:
        self.membership, self.store, self.federation = Membership(), JobStore(folder), federation
        self.observers: list[Callable[[Event], None]] = []  # of `finished` and `ended`
        self._life = Lifecycle(
            folder, own_address, self.store, self.membership, self._own_event, self._observe
        )
        self._folder, self._open = folder, self._life.open
        for status in self.store.unsettled():
            self._recover(status)

    def roster(self, job_id: str, attempt: int) -> list[str]:
        job = self._attempt(job_id, attempt)
        return list(job.plan.roles) if job and job.is_running else []

    async def submit(self, submitter: str, spec: str) -> wire.JobStatus:
        status = wire.JobStatus(id=new_job_id(), spec=spec, submitter=submitter)
        job = self._planned(status)
        await self._check_present(job)
        if sum(other.status.submitter == submitter for other in self._open.values()) >= _MOST_OPEN:
            cure = "wait for some to end, or cancel them"
            raise FedloomError(f"it has {_MOST_OPEN} jobs open already; {cure}", party=submitter)
        status.spec, status.submitted = job.plan.job.to_json(), time.time()
        status.attempt, status.state = 1, wire.WAITING
        self._life.save(status, members=job.parties)
        log.info("%s, submitted by %s", job.plan.title, submitter, extra={"job": status.id})
        self._open[status.id] = job
        self._life.announce(job)
        return status

    async def resume(self, name: str, job_id: str) -> wire.JobStatus:
        """A job that is open, or has succeeded, stays as it is."""
        if leftovers.can_resume(status := self._find(name, job_id)):
            await self._check_present(self._planned(status))
        if leftovers.can_resume(status := self._find(name, job_id)):
            status.restarts = 0
            self._life.wait_again(self._planned(status), f"{name} resumed it")
        elif status.state in (wire.FAILED, wire.CANCELLED):
            raise FedloomError(
                f"job {job_id} cannot be resumed: that is only for one that was interrupted, "
                f"within {leftovers.RESUMABLE_DAYS} days. Submit it again"
            )
        return status

    def cancel(self, name: str, job_id: str) -> wire.JobStatus:
        status = self._find(name, job_id)
        if status.state in OPEN or leftovers.can_resume(status):
            failure = wire.Failure(party=name, message="cancelled the job")
            self._life.end(self._open.get(job_id) or self._planned(status), wire.CANCELLED, failure)
        return status

    def expel(self, name: str) -> None:
        why = "it has been removed from the federation; submit the job without it"
        for job in [job for job in self._open.values() if name in job.parties]:
            self._life.fail(job, name, why, resumable=False)

    def answer(self, name: str, readiness: wire.Readiness) -> None:
        job = self._attempt(readiness.job, readiness.attempt)
        if not job or name not in job.parties:
            return
        job.answers[name] = readiness
        if job.is_running and not job.plan.open_house:
            self._life.restart(job, name, "it needs its owner's approval")
        elif job.is_running and COORDINATOR not in job.unfinished:
            self._life.release(job, name)
        self._schedule()

    def finish(self, name: str, outcome: wire.Outcome) -> None:
        job, failure = self._attempt(outcome.job, outcome.attempt), outcome.failure
        if not job or name not in job.plan.roles:
            return
        is_visitor = job.plan.open_house and name != COORDINATOR
        if not outcome.HasField("failure"):
            self._succeed(job, name, outcome)
        elif is_visitor and not job.is_running and job.status.attempt > 1:
            job.declined.add(name)
            if len(job.parties) - len(job.declined) < job.quorum:
                self._life.fail(job, name, failure.message, failure.resumable)
        elif is_visitor and failure.passing:
            job.essential.discard(name)
            if COORDINATOR not in job.unfinished:
                self._life.release(job, name)
        elif failure.passing:
            self._life.restart(job, name, failure.message)
        elif name in job.essential or not job.is_running:
            self._life.fail(job, name, failure.message, failure.resumable)
        else:
            log.warning(
                "going on without %s: %s", name, failure.message, extra={"job": outcome.job}
            )
            self._life.release(job, name)
        self._schedule()

    def catch_up(self, name: str, arrival: wire.Arrival) -> None:
        """Tell a node what began and ended while it was away, and restart what it has lost."""
        its_own = {job_id for job_id, job in self._open.items() if name in job.parties}
        ended = [job_id for job_id in arrival.unsettled if job_id not in its_own]
        for job_id, job in list(self._open.items()):
            if name in job.parties:
                job.answers.pop(name, None)
                self._rejoin(job, name, job_id in arrival.running, job_id in arrival.abandoned)
        for job_id in ended:
            status = self.store.find(job_id) if self.store.has_member(job_id, name) else None
            lost = wire.Failure(party=COORDINATOR, message="it has lost this job; submit it again")
            if not status or status.state in OPEN:
                status = wire.JobStatus(id=job_id, state=wire.FAILED, failure=lost)
            self.membership.tell(name, wire.CoordinatorMessage(job=status))

    async def keep_watch(self) -> None:
        next_sweep = 0.0
        while True:
            self.membership.tell_all(wire.CoordinatorMessage(heartbeat=wire.Heartbeat()))
            for job in list(self._open.values()):
                self._check_patience(job)
            self._schedule()
            if time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + leftovers.SWEEP_SECONDS
                leftovers.sweep(self._folder, self.store)
            await asyncio.sleep(self.federation.heartbeat_seconds)

    async def shut_down(self) -> None:
        await self._life.shut_down()

    def _attempt(self, job_id: str, attempt: int) -> OpenJob | None:
        job = self._open.get(job_id)
        return job if job and job.status.attempt == attempt else None

    def _find(self, name: str, job_id: str) -> wire.JobStatus:
        job = self._open.get(job_id)
        status = job.status if job else self.store.find(job_id)
        if not status or not self.store.has_member(job_id, name):
            raise FedloomError(f"{name} is in no job `{job_id}`; `fedloom jobs` lists its jobs")
        return status

    def _planned(self, status: wire.JobStatus) -> OpenJob:
        circumstances = Circumstances(status.submitter, self.federation.coordinator_run_by is None)
        return OpenJob(status, plan(Job.from_json(status.spec), circumstances))

    async def _check_present(self, job: OpenJob) -> None:
        known = self.federation.parties
        for stranger in (name for name in job.parties if name not in known):
            cure = f"its parties are {', '.join(known)}"
            raise FedloomError(f"is not in this federation; {cure}", party=stranger)
        absent = await self.membership.absent(job.parties, ARRIVAL_SECONDS)
        if len(job.parties) - len(absent) < job.quorum:
            cure = f"start it with `fedloom node DIR/{absent[0]}`, then try again"
            raise FedloomError(f"its node is not connected; {cure}", party=", ".join(absent))

    def _check_patience(self, job: OpenJob) -> None:
        limit = self.federation.silence_seconds
        silent = [party for party in job.parties if self.membership.silence(party) > limit]
        if job.is_running and job.plan.open_house:
            if silent and COORDINATOR not in job.unfinished:
                self._life.release(job, *silent)
        elif silent and len(set(job.parties) - {*silent, *job.declined}) < job.quorum:
            why = f"its node has been silent for {limit:g} s; restart or reconnect it"
            self._life.fail(job, silent[0], why)
        elif not job.is_running and time.time() - job.since > _MOST_WAITING_DAYS * 86_400:
            late = min(job.status.waiting, default=COORDINATOR)
            self._life.fail(
                job, late, f"the job has waited {_MOST_WAITING_DAYS} days for it; ask why"
            )

    def _schedule(self) -> None:
        """A job that is ready keeps its place on each node, so that later ones cannot starve it."""
        jobs = list(self._open.values())
        load = Counter(party for job in jobs if job.is_running for party in job.parties)
        for job in jobs:
            present = job.present(self.membership, self.federation.silence_seconds)
            hindrances = job.hindrances(present, load)
            is_ready = not job.is_running and job.has_answers(present, self.membership)
            load.update(job.parties if is_ready else ())
            if is_ready and not hindrances:
                self._life.start(job, present)
            elif hindrances != dict(job.status.waiting):
                job.status.waiting.clear()
                job.status.waiting.update(hindrances)
                self._life.publish(job)

    def _recover(self, status: wire.JobStatus) -> None:
        try:
            job = self._open[status.id] = self._planned(status)
        except FedloomError as error:  # as after an upgrade, or a change to federation.toml
            status.state, status.ended = wire.FAILED, time.time()
            status.failure.CopyFrom(failed(status, COORDINATOR, error).outcome.failure)
            self._life.save(status)
        else:
            if job.is_running:
                self._life.restart(job, COORDINATOR, "it was restarted")

    def _rejoin(self, job: OpenJob, name: str, has_followed: bool, has_abandoned: bool) -> None:
        if has_abandoned and not job.is_running:
            limit = self.federation.silence_seconds
            return self._life.fail(job, COORDINATOR, f"{name} could not reach it for {limit:g} s")
        if job.is_running and not has_followed:
            if not job.plan.open_house:
                return self._life.restart(job, name, "its node was restarted")
            job.essential.discard(name)
            job.unfinished.add(name)
        return self.membership.tell(name, wire.CoordinatorMessage(job=job.status))

    def _succeed(self, job: OpenJob, name: str, outcome: wire.Outcome) -> None:
        for stage, sent in outcome.bytes_by_stage.items() if name in job.unfinished else ():
            job.status.bytes_by_stage[stage] += sent
        self._life.release(job, name, *(outcome.absent if name == COORDINATOR else ()))

    def _own_event(self, event: Event) -> None:
        if not event.HasField("finished"):
            return
        outcome = event.finished.outcome
        if event.finished.detail:
            log.warning("%s", event.finished.detail, extra={"job": outcome.job, "private": True})
        self._observe(event)
        self.finish(COORDINATOR, outcome)

    def _observe(self, event: Event) -> None:
        for observe in self.observers:
            observe(event)

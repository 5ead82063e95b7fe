"""This node's jobs, as the coordinator announces them and as their owner watches and decides."""

import asyncio
import contextlib
import shutil
import time
from collections.abc import AsyncIterator, Callable

from fedloom_core.errors import FedloomError
from fedloom_core.runtime import leftovers
from fedloom_core.runtime.attempt import failed
from fedloom_core.runtime.seat import results_folder
from fedloom_core.spec import names
from fedloom_core.store.jobs import OPEN, JobStore
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.node_pb2 import Decision, Event, Request
from fedloom_server.admission import Admission
from fedloom_server.participation import Participation

_ORDER_SECONDS = 5  # how long the owner may be ahead of the coordinator's announcement
_ENDINGS_REMEMBERED = 16


class NodeJobs:
    def __init__(self, admission: Admission, tell: Callable[[wire.NodeMessage], None]) -> None:
        self.store = JobStore(admission.folder)
        self.observers: list[Callable[[Event], None]] = []  # of `finished` and `ended`
        self._admission, self._tell = admission, tell
        self._changed, self._next_sweep = asyncio.Event(), 0.0
        self._open = {status.id: self._join(status) for status in self.store.unsettled()}
        self._ended: dict[str, Participation] = {}  # the latest, in case the disk was full
        _ = admission.audit  # A log that has been altered stops the node here.

    def running(self) -> list[str]:
        """The jobs whose end this node has not been told."""
        return list(self._open)

    def is_busy(self) -> bool:
        return not all(job.is_abandoned for job in self._open.values())

    def arrival(self) -> wire.Arrival:
        jobs = self._open.items()
        return wire.Arrival(
            running=[job_id for job_id, job in jobs if job.is_followed],
            unsettled={*self._open, *leftovers.jobs_with_state(self._admission.folder)},
            abandoned=[job_id for job_id, job in jobs if job.is_abandoned],
        )

    async def obey(self, status: wire.JobStatus) -> None:
        job = self._open.get(names.job_id(status.id))
        known = job.status if job else self.store.find(status.id)
        if known and known.state not in OPEN and not known.failure.resumable:
            if status.state in OPEN:
                self._refuse(status, "has already ended this job; submit it again")
        elif status.state not in OPEN:
            if known and known != (status := _with_text(status, known)):
                await self._settle(job or self._join(known), status)
        elif known and (known.spec, known.submitter) != (status.spec, status.submitter):
            self._refuse(status, "was told of another job under this id; submit it again")
        else:
            self._ended.pop(status.id, None)
            job = self._open[status.id] = job or self._join(status)
            await job.follow(status)
            self._changed.set()

    def tick(self) -> None:
        """A change to node.toml may release a job that waits for its owner."""
        for job in self._awaiting_owner():
            job.advance()
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + leftovers.SWEEP_SECONDS
            leftovers.sweep(self._admission.folder, self.store)

    async def abandon(self, party: str, why: str) -> None:
        """Stop the open jobs without a verdict. Their files stay until the coordinator gives one,
        since it may have counted a job a success just before it fell silent."""
        failure = wire.Failure(party=party, message=why, resumable=True)
        for job in [job for job in self._open.values() if not job.is_abandoned]:
            await job.stop()
            job.is_followed = False
            job.log.warning("given up: %s: %s", party, why)
            job.add(
                Event(ended=wire.JobStatus(id=job.status.id, state=wire.FAILED, failure=failure))
            )

    async def suspend(self) -> None:
        """Stop the workers. The jobs go on when this node is started again."""
        for job in list(self._open.values()):
            await job.stop()
            job.try_to_save()

    def requests(self) -> list[Request]:
        return [job.gate.request() for job in self._awaiting_owner()]

    def decide(self, decision: Decision) -> Request:
        if (job := self._open.get(decision.job)) is None or job not in self._awaiting_owner():
            cure = "`fedloom approvals` lists those that do"
            raise FedloomError(f"no job `{decision.job}` waits for your approval; {cure}")
        request = job.gate.request()
        job.gate.decide(decision)
        job.advance()
        return request

    def events(self, job_id: str) -> list[Event]:
        """The list grows while the job is open. Its last is then `ended`."""
        if job := self._open.get(job_id) or self._ended.get(job_id):
            return job.events
        if status := self.store.find(job_id):
            return [*self.store.events(job_id), Event(ended=status)]
        raise FedloomError(f"this node has no job `{job_id}`; see `fedloom jobs`")

    async def catch_up_with(self, status: wire.JobStatus) -> None:
        """An answer to a call may overtake the announcement."""

        def has_heard() -> bool:
            job = self._open.get(status.id) or self._ended.get(status.id)
            return bool(job and job.status.attempt >= status.attempt and job.is_followed)

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ORDER_SECONDS):
                while status.state in OPEN and not has_heard():
                    await self._change()

    async def watch(self, job_id: str) -> AsyncIterator[Event]:
        events, seen = self.events(job_id), 0
        while not (seen and events[seen - 1].HasField("ended")):
            if seen == len(events):
                await self._change()
            else:
                yield events[seen]
                seen += 1

    def _join(self, status: wire.JobStatus) -> Participation:
        return Participation(status, self._admission, self.store, self._tell, self._publish)

    def _awaiting_owner(self) -> list[Participation]:
        return [job for job in self._open.values() if job.gate.pending and job.is_followed]

    def _refuse(self, status: wire.JobStatus, why: str) -> None:
        refusal = failed(status, self._admission.name, FedloomError(why))
        self._tell(wire.NodeMessage(outcome=refusal.outcome))

    async def _settle(self, job: Participation, status: wire.JobStatus) -> None:
        await job.stop()
        job.events, job.status = job.events[:-1] if job.is_abandoned else job.events, status
        leftovers.clear(self._admission.folder, status)
        if status.state != wire.SUCCEEDED:
            shutil.rmtree(results_folder(self._admission.folder, status.id), ignore_errors=True)
        job.try_to_save()
        with contextlib.suppress(FedloomError):  # Its use is on record, and that is what counts.
            job.gate.note_end(status)
        self._open.pop(status.id, None)
        self._ended = dict([*self._ended.items(), (status.id, job)][-_ENDINGS_REMEMBERED:])
        job.add(Event(ended=status))
        why = f": {status.failure.party}: {status.failure.message}" * status.HasField("failure")
        job.log.info("%s%s", wire.JobState.Name(status.state).lower(), why)

    def _publish(self, event: Event) -> None:
        self._changed.set()
        is_settled = event.HasField("ended") and event.ended.id not in self._open
        for observe in self.observers if is_settled or event.HasField("finished") else ():
            observe(event)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()


def _with_text(ended: wire.JobStatus, known: wire.JobStatus) -> wire.JobStatus:
    """A coordinator that has lost a job can say only that it has failed."""
    ended.spec, ended.submitter, ended.submitted = known.spec, known.submitter, known.submitted
    return ended

"""This node's part in one job that has not ended: its answers, its worker and its events."""

import logging
import shutil
from collections.abc import Callable

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.attempt import failed
from fedloom_core.runtime.seat import results_folder
from fedloom_core.runtime.supervisor import Worker
from fedloom_core.spec.offer import Offers
from fedloom_core.store.jobs import JobStore
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.node_pb2 import Assignment, Event, Progress
from fedloom_server.admission import Admission
from fedloom_server.gate import Gate

_RESTARTS = 3  # of a crashed worker, where the job goes on without it


class Participation:
    def __init__(
        self,
        status: wire.JobStatus,
        admission: Admission,
        store: JobStore,
        tell: Callable[[wire.NodeMessage], None],
        publish: Callable[[Event], None],
    ) -> None:
        self.status, self.gate = status, Gate(admission, status)
        self.events = store.events(status.id)
        self.is_followed = False  # since this process last heard of it, without a break
        self.log = logging.LoggerAdapter(logging.getLogger(__name__), {"job": status.id})
        self._admission, self._store, self._tell, self._publish = admission, store, tell, publish
        self._saved = len(self.events)
        self._answer: wire.NodeMessage | None = None  # the latest, in this attempt
        self._worker: Worker | None = None
        self._restarts_left = _RESTARTS

    @property
    def is_abandoned(self) -> bool:
        return bool(self.events) and self.events[-1].HasField("ended")

    async def follow(self, status: wire.JobStatus) -> None:
        """The coordinator may say the same thing twice; it then gets the same answer."""
        earlier, self.status = self.status, status
        if self.is_abandoned:
            self.events = self.events[:-1]  # a new list: the old one has ended for its watchers
        if status.attempt != earlier.attempt or not self.is_followed:
            await self.stop()
            self._answer, self._restarts_left = None, _RESTARTS
            if status.attempt > 1:
                self._show("resume", f"attempt {status.attempt}, from the last checkpoint")
        if status.waiting and (status.waiting != earlier.waiting or not self.is_followed):
            self._show("wait", "; ".join(self._waits_for(name) for name in sorted(status.waiting)))
        self.is_followed = True
        if self._answer and self._answer.HasField("outcome"):
            self._tell(self._answer)
        elif not self._worker:
            self.advance()

    def advance(self) -> None:
        """Say whether this node is ready and, if the job is running, start."""
        try:
            offers = self.gate.review()
            self.save()
            if self.status.state == wire.RUNNING and not self.gate.pending:
                return self._start(offers)
        except FedloomError as error:
            return self._hear(Event(finished=failed(self.status, self._admission.name, error)))
        readiness = wire.Readiness(job=self.status.id, attempt=self.status.attempt)
        readiness.needs_approval, readiness.max_jobs = bool(self.gate.pending), offers.max_jobs
        if self.gate.pending and not (self._answer and self._answer.readiness.needs_approval):
            self.log.warning("it waits for your approval; see `fedloom approvals`")
        return self._say(wire.NodeMessage(readiness=readiness))

    async def stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            await worker.stop()

    def add(self, event: Event) -> None:
        self.events.append(event)
        self._publish(event)

    def save(self) -> None:
        fresh = [event for event in self.events[self._saved :] if _is_worth_keeping(event)]
        if fresh or self._store.find(self.status.id) != self.status:
            self._store.save(self.status, events=fresh)
        self._saved = len(self.events) - self.is_abandoned

    def try_to_save(self) -> None:
        try:
            self.save()
        except FedloomError as error:
            self.log.error("the job's record was not saved: %s", error.message)

    def _start(self, offers: Offers) -> None:
        admission, status, plan = self._admission, self.status, self.gate.plan
        self.gate.note_use()
        self.log.info("%s, submitted by %s", plan.title, status.submitter)
        if not plan.open_house:  # A part from an earlier attempt fits no other party's.
            shutil.rmtree(results_folder(admission.folder, status.id), ignore_errors=True)
        assignment = Assignment(
            job=status,
            folder=str(admission.folder),
            relay_address=admission.federation.address,
            offers=offers.model_dump_json(),
        )
        self._worker = Worker("fedloom_server.worker", assignment, self._hear)

    def _hear(self, event: Event) -> None:
        self.add(event)
        if private := event.note or event.finished.detail:
            self.log.logger.info("%s", private, extra={"job": self.status.id, "private": True})
        outcome, said = event.finished.outcome, self._answer and self._answer.outcome
        if outcome.attempt != self.status.attempt or (said and said.HasField("failure")):
            return
        try:
            self.gate.discover(dict(event.finished.leaves))
        except FedloomError as error:
            outcome = failed(self.status, self._admission.name, error).outcome
        self.try_to_save()
        is_over, crashed = bool(said and said.job), outcome.failure.passing and self._worker
        self._say(wire.NodeMessage(outcome=outcome))
        if crashed and self.gate.plan.open_house and self._restarts_left and not is_over:
            self.log.warning("%s", outcome.failure.message)
            self._start_again()

    def _start_again(self) -> None:
        assert self._worker
        self._worker.kill()
        self._worker, self._answer = None, None
        self._restarts_left -= 1
        self.advance()

    def _say(self, message: wire.NodeMessage) -> None:
        self._answer = message
        self._tell(message)

    def _show(self, stage: str, text: str) -> None:
        self.add(Event(progress=Progress(stage=stage, text=text)))

    def _waits_for(self, name: str) -> str:
        if name == self._admission.name and self.gate.pending:
            return f"for you: `fedloom approve {self.status.id} --as {self._admission.folder}`"
        return f"for {name}: {self.status.waiting[name]}"


def _is_worth_keeping(event: Event) -> bool:
    return event.WhichOneof("kind") in ("note", "finished") or event.progress.HasField("loss")

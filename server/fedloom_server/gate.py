"""The way from one job to the owner's data: policy, then approval, each step in the audit log."""

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Plan
from fedloom_core.spec.offer import Offers
from fedloom_core.store.audit import Entry
from fedloom_protos.v1.jobs_pb2 import JobState, JobStatus
from fedloom_protos.v1.node_pb2 import Decision, Request
from fedloom_server.admission import Admission
from fedloom_server.approval import Approval, data_in_words, request_for

_LONGEST_REASON = 200


class Gate:
    def __init__(self, admission: Admission, job: JobStatus) -> None:
        self._admission, self._job = admission, job
        self._approval = Approval.load(admission.folder, job)
        self._plan: Plan | None = None
        self.pending: dict[str, str] = {}  # the leaves that wait for the owner

    @property
    def plan(self) -> Plan:
        self._plan = self._plan or self._admission.plan(self._job)
        return self._plan

    def review(self) -> Offers:
        """Raises if the job is refused. It may start only when nothing is `pending`."""
        approval, self.pending = self._approval, {}
        if approval.rejection:
            raise FedloomError(approval.rejection)
        try:
            plan, offers = self.plan, self._admission.offers().granting(approval.granted)
            needed = self._admission.admit(self._job, plan, offers)
        except FedloomError as error:
            self._record("refused", detail=error.message)
            raise
        given = offers.data[plan.job.parties[self._admission.name].data].leave
        needed |= {name: why for name, why in approval.discovered.items() if name not in given}
        if new := [name for name in needed if name not in approval.asked]:
            self._record("asked", new)
            self._keep(asked=approval.asked + new)
        self.pending = needed
        return offers

    def discover(self, leaves: dict[str, str]) -> None:
        if leaves:
            self._keep(discovered=self._approval.discovered | leaves)

    def request(self) -> Request:
        return request_for(self._job, self.plan, self._admission.name, self.pending)

    def decide(self, decision: Decision) -> None:
        reason = decision.reason[:_LONGEST_REASON]
        self._record("approved" if decision.approved else "rejected", [*self.pending], reason)
        if decision.approved:
            self._keep(granted=[*self._approval.granted, *self.pending])
        else:
            self._keep(rejection=": ".join(filter(None, ["its owner rejected the job", reason])))

    def note_use(self) -> None:
        name, job = self._admission.name, self.plan.job
        leaves = {*(leave.name for leave in self.plan.leaves_from(name)), *self._approval.granted}
        scoring = f"; scoring with {job.trained_by}" if job.trained_by else ""
        self._record("used", sorted(leaves), data_in_words(job.parties[name]) + scoring)

    def note_end(self, ended: JobStatus) -> None:
        self._record(JobState.Name(ended.state).lower())

    def _keep(self, **changes: object) -> None:
        changed = self._approval.model_copy(update=changes)
        changed.save(self._admission.folder, self._job)
        self._approval = changed

    def _record(self, event: str, leaves: list[str] | None = None, detail: str = "") -> None:
        """Of a job that cannot even be planned, only the id and the submitter are known."""
        parties = self._plan.job.parties if self._plan else {}
        self._admission.audit.record(
            Entry(
                event,
                self._job.submitter,
                parties[self._admission.name].datasets if parties else [],
                self._job.id,
                self._plan.job.algorithm if self._plan else "",
                list(parties),
                leaves or [],
                detail,
            )
        )

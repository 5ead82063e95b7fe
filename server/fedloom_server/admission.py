"""Whether this node takes part in a job. The coordinator's word is not taken for anything."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fedloom_algorithms.registry import plan
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.consent import check_offers, place
from fedloom_core.runtime.plan import Circumstances, Plan
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import NODE_FILE, Offers
from fedloom_core.store.audit import AuditLog
from fedloom_protos.v1.jobs_pb2 import JobStatus


@dataclass(frozen=True)
class Admission:
    name: str
    folder: Path
    federation: Federation
    data: dict[str, Path]  # from the command line

    @cached_property
    def audit(self) -> AuditLog:
        return AuditLog(self.folder)

    def plan(self, job: JobStatus) -> Plan:
        independent = self.federation.coordinator_run_by is None
        planned = plan(Job.from_json(job.spec), Circumstances(job.submitter, independent))
        if self.name not in planned.job.parties:
            raise FedloomError("is not a party in this job")
        return planned

    def admit(self, job: JobStatus, planned: Plan, offers: Offers) -> dict[str, str]:
        """Returns the leaves that the owner must be asked for, each with the reason."""
        try:
            to_ask = check_offers(planned, self.name, offers)
            for dataset in planned.job.parties[self.name].datasets:
                self._check_quota(job, dataset, offers.data[dataset].jobs_per_day)
        except FedloomError as error:
            error.party = self.name
            raise
        return {leave.name: leave.because for leave in to_ask}

    def offers(self) -> Offers:
        """The file is read for each job, so that a change needs no restart."""
        try:
            return Offers.load(self.folder, self.data)
        except FedloomError as error:
            message = f"its {NODE_FILE} has a mistake; its owner must correct it"
            raise FedloomError(message, detail=str(error)) from error

    def _check_quota(self, job: JobStatus, dataset: str, quota: int | None) -> None:
        earlier = self.audit.jobs_today(dataset, job.submitter)
        if quota is not None and job.id not in earlier and len(earlier) >= quota:
            raise FedloomError(
                f"{job.submitter} has used up its quota for `{dataset}`, {quota} in 24 hours. "
                f"Wait, or have the owner raise `jobs_per_day` {place(dataset)}"
            )

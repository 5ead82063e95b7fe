"""Whether this node takes part in a job. The coordinator's word is not taken for anything."""

from dataclasses import dataclass
from pathlib import Path

from fedloom_algorithms.registry import plan
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.consent import check_offers
from fedloom_core.runtime.plan import Circumstances, Plan
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import NODE_FILE, Offers


@dataclass(frozen=True)
class Admission:
    name: str
    folder: Path
    federation: Federation
    data: dict[str, Path]  # from the command line

    def admit(self, spec: str, submitter: str) -> tuple[Plan, Offers]:
        independent = self.federation.coordinator_run_by is None
        planned = plan(Job.from_json(spec), Circumstances(submitter, independent))
        if self.name not in planned.job.parties:
            raise FedloomError("is not a party in this job")
        try:
            check_offers(planned, self.name, offers := self.offers())
        except FedloomError as error:
            error.party = self.name
            raise
        return planned, offers

    def offers(self) -> Offers:
        """The file is read for each job, so that a change needs no restart."""
        try:
            return Offers.load(self.folder, self.data)
        except FedloomError as error:
            message = f"its {NODE_FILE} has a mistake; its owner must correct it"
            raise FedloomError(message, detail=str(error)) from error

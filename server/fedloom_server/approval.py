"""What an owner has been asked about one job, and has answered. It outlasts a restart."""

import hashlib
import json
from pathlib import Path

from pydantic import BaseModel

from fedloom_core.runtime.plan import Plan
from fedloom_core.runtime.seat import state_folder
from fedloom_core.spec.job import Party
from fedloom_core.store.files import check_format, storage_error, write_private
from fedloom_protos.v1.jobs_pb2 import JobStatus
from fedloom_protos.v1.node_pb2 import Request

FORMAT = 1
_FILE = "approval.json"


class Approval(BaseModel):
    format: int = FORMAT
    text: str  # a digest: an answer holds only for the job that the owner was shown
    discovered: dict[str, str] = {}  # leaves that a run turned out to need, each with the reason
    asked: list[str] = []
    granted: list[str] = []
    rejection: str = ""

    @classmethod
    def load(cls, folder: Path, job: JobStatus) -> Approval:
        text = hashlib.sha256(json.dumps([job.submitter, job.spec]).encode()).hexdigest()
        try:
            stored = cls.model_validate_json((state_folder(folder, job.id) / _FILE).read_bytes())
        except OSError, ValueError:  # The owner is asked again.
            return cls(text=text)
        check_format(stored.format, FORMAT, "the job's approval")
        return stored if stored.text == text else cls(text=text)

    def save(self, folder: Path, job: JobStatus) -> None:
        try:
            write_private(state_folder(folder, job.id) / _FILE, self.model_dump_json().encode())
        except OSError as error:
            raise storage_error(error) from error


def request_for(job: JobStatus, plan: Plan, owner: str, leaves: dict[str, str]) -> Request:
    learners = [Request.Learner(member=name, facts=facts) for name, facts in plan.learns.items()]
    title = plan.title + (f", with {json.dumps(plan.job.options)}" if plan.job.options else "")
    data = data_in_words(plan.job.parties[owner])
    return Request(job=job, title=title, data=data, leaves=leaves, learners=learners)


def data_in_words(party: Party) -> str:
    def listed(names: list[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    features = listed(party.features) if party.features else "all offered columns"
    uses = [
        f"{listed(party.datasets)}: {features}",
        f"except {listed(party.exclude)}" if party.exclude else "",
        f"id {listed(party.id_columns)}",
        f"label `{party.label}`" if party.label else "",
        f"exposure `{party.exposure}`" if party.exposure else "",
    ]
    return "; ".join(filter(None, uses))

"""Listing and cancelling the jobs of one's own node."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fedloom.inputs import PathLike
from fedloom.node_client import NodeClient
from fedloom_core.runtime.leftovers import can_resume
from fedloom_core.spec.job import Job
from fedloom_protos.v1.jobs_pb2 import JobState, JobStatus


@dataclass(frozen=True)
class JobInfo:
    id: str
    algorithm: str
    state: str  # waiting, running, succeeded, failed or cancelled
    submitter: str
    submitted: datetime
    failure: str
    waiting: dict[str, str]  # what for, by party
    resumable: bool

    @classmethod
    def of(cls, status: JobStatus) -> JobInfo:
        job, failure = Job.from_json(status.spec), status.failure
        return cls(
            id=status.id,
            algorithm="predict" if job.trained_by else job.algorithm,
            state=JobState.Name(status.state).lower(),
            submitter=status.submitter,
            submitted=datetime.fromtimestamp(status.submitted).astimezone(),
            failure=f"{failure.party}: {failure.message}" if failure.message else "",
            waiting=dict(status.waiting),
            resumable=can_resume(status),
        )


def jobs(*, node: PathLike) -> list[JobInfo]:
    """The latest 100 jobs that this node's party is in, newest first."""
    with NodeClient.at(Path(node)) as client:
        return [JobInfo.of(status) for status in client.jobs()]


def cancel(job_id: str, *, node: PathLike) -> JobInfo:
    """Any party of a job may stop it. One that could be resumed loses its checkpoints."""
    with NodeClient.at(Path(node)) as client:
        return JobInfo.of(client.cancel(job_id))

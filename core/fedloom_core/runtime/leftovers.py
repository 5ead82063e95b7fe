"""Removing a job's checkpoints and secrets once it cannot go on."""

import shutil
import time
from pathlib import Path

from fedloom_core.runtime.seat import state_folder
from fedloom_core.store.jobs import OPEN, JobStore
from fedloom_protos.v1.jobs_pb2 import FAILED, JobStatus

RESUMABLE_DAYS = 7
SWEEP_SECONDS = 3600


def can_resume(job: JobStatus) -> bool:
    is_recent = time.time() - job.ended < RESUMABLE_DAYS * 86_400
    return job.state == FAILED and job.failure.resumable and is_recent


def jobs_with_state(folder: Path) -> list[str]:
    return [path.name for path in state_folder(folder, "").glob("*")]


def clear(folder: Path, job: JobStatus) -> None:
    if job.state not in OPEN and not can_resume(job):
        shutil.rmtree(state_folder(folder, job.id), ignore_errors=True)


def sweep(folder: Path, store: JobStore) -> None:
    for job_id in jobs_with_state(folder):
        clear(folder, store.find(job_id) or JobStatus(id=job_id))

"""What callers may pass for a job or a path."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fedloom_core.spec.job import Job
from fedloom_core.spec.settings import read_toml

PathLike = str | os.PathLike[str]
JobSource = PathLike | Mapping[str, Any]  # a job file, or what one would hold


def load_job(source: JobSource) -> Job:
    if isinstance(source, Mapping):
        return Job.parse(source, "the job")
    return Job.parse(read_toml(Path(source)), str(source))


def data_files(job: Job, source: JobSource) -> dict[str, Path]:
    """Each party's `data` as a path, from the job file's folder."""
    base = Path() if isinstance(source, Mapping) else Path(source).parent
    return {name: base / Path(party.data).expanduser() for name, party in job.parties.items()}

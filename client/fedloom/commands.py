"""Running, scoring, listing and cancelling jobs."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fedloom.following import Account, Listener, Update
from fedloom.in_process import execute_in_process
from fedloom.inputs import JobSource, PathLike, data_files, load_job
from fedloom.local import execute_locally, found
from fedloom.node_client import NodeClient
from fedloom.result import Result, publish, staging, summarise, trained_job
from fedloom.through_nodes import execute
from fedloom_algorithms.registry import plan
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Circumstances
from fedloom_core.runtime.seat import results_folder
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import Guards
from fedloom_protos.v1.jobs_pb2 import JobState, JobStatus

# Runs a job, and leaves a folder of files for each of our parties in the given folder.
Runner = Callable[[Path | None], Account]


def run(
    job: JobSource,
    out: PathLike,
    *,
    guards: Mapping[str, object] | None = None,
    in_process: bool = False,
    listener: Listener | None = None,
) -> Result:
    """Run a job on files on this machine, in a federation that lasts as long as the job.

    You own every file here, so `guards` changes them for every party.
    """
    loaded, limits = load_job(job), Guards.parse(guards or {}, "--guard")
    files = data_files(loaded, job)
    return _keep(
        lambda into: _run_here(loaded, files, limits, None, into, in_process, listener), Path(out)
    )


def submit(
    job: JobSource, *, node: PathLike, out: PathLike | None = None, listener: Listener | None = None
) -> Result:
    """Run a job through your own running node. Its files stay there, and are copied to `out`."""
    loaded = load_job(job)
    return _keep(
        lambda into: _run_through(loaded, node, into, listener), Path(out) if out else None
    )


def predict(
    model: PathLike,
    *,
    data: Mapping[str, PathLike],
    out: PathLike,
    node: PathLike | None = None,
    in_process: bool = False,
    listener: Listener | None = None,
) -> Result:
    """Score new rows. `model` is a training's folder or, with `node`, may be the job's id.

    `data` gives each party's file or, with `node`, the name under which its node offers one.
    """
    started, job, target = time.perf_counter(), _scoring_job(Path(model), node, data), Path(out)
    files = {} if node else {name: Path(data[name]).expanduser() for name in job.parties}
    if target.is_dir() or target.resolve() in [file.resolve() for file in files.values()]:
        raise FedloomError(f"{target} is a folder or an input; give another file for the scores")
    with staging(target.parent) as scratch:
        if node:
            account = _run_through(job, node, scratch, listener)
        else:
            account = _run_here(job, files, Guards(), Path(model), scratch, in_process, listener)
        (scratch / account.submitter / "scores.csv").replace(target)
    return Result(summarise(account, time.perf_counter() - started), (target,))


@dataclass(frozen=True)
class JobInfo:
    id: str
    algorithm: str
    state: str  # running, succeeded, failed or cancelled
    submitter: str
    submitted: datetime
    failure: str

    @classmethod
    def of(cls, status: JobStatus) -> "JobInfo":
        job, failure = Job.from_json(status.spec), status.failure
        return cls(
            id=status.id,
            algorithm="predict" if job.trained_by else job.algorithm,
            state=JobState.Name(status.state).lower(),
            submitter=status.submitter,
            submitted=datetime.fromtimestamp(status.submitted).astimezone(),
            failure=f"{failure.party}: {failure.message}" if failure.message else "",
        )


def jobs(*, node: PathLike) -> list[JobInfo]:
    """The latest 100 jobs that this node's party is in, newest first."""
    with NodeClient.at(Path(node)) as client:
        return [JobInfo.of(status) for status in client.jobs()]


def cancel(job_id: str, *, node: PathLike) -> JobInfo:
    """Any party of a job may stop it. A job that has ended stays as it is."""
    with NodeClient.at(Path(node)) as client:
        return JobInfo.of(client.cancel(job_id))


def _keep(runner: Runner, out: Path | None) -> Result:
    started = time.perf_counter()
    with staging(out) if out else contextlib.nullcontext() as scratch:
        summary = summarise(runner(scratch), time.perf_counter() - started)
        return publish(scratch, out, summary) if scratch and out else Result(summary, ())


def _run_through(job: Job, node: PathLike, into: Path | None, listener: Listener | None) -> Account:
    with NodeClient.at(Path(node)) as client:
        account = Account(client.name, listener)
        execute(job, {client.name: client}, account, into)
    return account


def _run_here(
    job: Job,
    files: Mapping[str, Path],
    guards: Guards,
    model: Path | None,
    into: Path | None,
    in_process: bool,
    listener: Listener | None,
) -> Account:
    assert into
    account = Account(job.natural_submitter, listener)
    by_name = job.on({name: file.name for name, file in files.items()})
    planned = plan(by_name, Circumstances(account.submitter, independent_coordinator=True))
    for name, file in files.items():
        if not file.is_file():
            raise FedloomError(f"there is no file {file}; check the path in `data`", party=name)
        for leave in planned.leaves_from(name):
            text = f"A deployment would need its leave (`{leave.name}`): {leave.because}."
            account.say(Update("note", name, "", text))
    with tempfile.TemporaryDirectory(prefix="fedloom-") as root:
        folders = found(Path(root), planned, files, guards)
        if model and job.trained_by:
            for name in files:
                _lend_model(model / name, results_folder(folders[name], job.trained_by))
        (execute_in_process if in_process else execute_locally)(planned, folders, account, into)
    return account


def _lend_model(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for file in source.glob("model.*"):
        shutil.copy(file, target)


def _scoring_job(model: Path, node: PathLike | None, data: Mapping[str, PathLike]) -> Job:
    if node and not model.is_dir():
        with NodeClient.at(Path(node)) as client:
            status = client.describe(str(model))
        job_id, job = status.id, Job.from_json(status.spec)
    else:
        job_id, job = trained_job(model)
    if set(data) != set(job.parties):
        needed = " ".join(f"--data {name}=..." for name in job.parties)
        raise FedloomError(f"scoring needs data from each of the model's parties: {needed}")
    settings = job.on({name: str(value) for name, value in data.items()}).model_dump()
    return Job.parse(settings | {"trained_by": job.trained_by or job_id}, str(model))

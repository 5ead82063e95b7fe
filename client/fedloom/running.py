"""Running a job, on this machine or through one's own node, and keeping its files."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from fedloom.following import Account, Listener, Update
from fedloom.frames import on_disk
from fedloom.in_process import execute_in_process
from fedloom.inputs import Changes, JobSource, PathLike, base_folder, load_job
from fedloom.local import execute_locally, found
from fedloom.node_client import NodeClient
from fedloom.ownership import offers_for, without_paths
from fedloom.result import Result, publish, staging, summarise
from fedloom.through_nodes import collect_patiently
from fedloom_algorithms.registry import plan
from fedloom_core.runtime.plan import Circumstances
from fedloom_core.runtime.seat import results_folder
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import Guards

# Runs a job, and leaves a folder of files for each of our parties in the given folder.
Runner = Callable[[Path | None], Account]


def run(
    job: JobSource,
    out: PathLike,
    *,
    changes: Changes = None,
    guards: Mapping[str, object] | None = None,
    in_process: bool = False,
    listener: Listener | None = None,
) -> Result:
    """Run a job on files, frames or queries here, in a federation that lasts as long as the job.

    You own every file here, so `guards` changes them for every party.
    """
    base, limits = base_folder(job), Guards.parse(guards or {}, "--guard")
    with on_disk(job) as stored, on_disk(changes) as changed:
        loaded = load_job(stored, changed, with_files=True)
        return _keep(
            lambda into: run_here(loaded, base, limits, None, into, in_process, listener), Path(out)
        )


def submit(
    job: JobSource,
    *,
    node: PathLike,
    out: PathLike | None = None,
    changes: Changes = None,
    listener: Listener | None = None,
) -> Result:
    """Run a job through your own running node. Its files stay there, and are copied to `out`."""
    loaded = load_job(job, changes)
    return _keep(lambda into: run_through(loaded, node, into, listener), Path(out) if out else None)


def resume(
    job_id: str, *, node: PathLike, out: PathLike | None = None, listener: Listener | None = None
) -> Result:
    """Go on with a job that was interrupted, or follow one that is open, or collect its files."""
    return _keep(lambda into: run_through(job_id, node, into, listener), Path(out) if out else None)


def run_through(
    job: Job | str, node: PathLike, into: Path | None, listener: Listener | None
) -> Account:
    """A new job, or the id of one to resume."""
    job = job if isinstance(job, str) else job.fit_to_send()
    with NodeClient.at(Path(node)) as client:
        account = Account(client.name, listener)
        status = client.resume(job) if isinstance(job, str) else client.submit(job)
        collect_patiently(status.id, client, account, into)
    return account


def run_here(
    job: Job,
    base: Path,
    guards: Guards,
    model: Path | None,
    into: Path | None,
    in_process: bool,
    listener: Listener | None,
) -> Account:
    assert into
    account = Account(job.natural_submitter, listener)
    planned = plan(
        without_paths(job), Circumstances(account.submitter, independent_coordinator=True)
    )
    offers = offers_for(job, planned, base, guards)
    for leave in planned.leaves:
        owners = [name for name in job.parties if leave in planned.leaves_from(name)]
        whose = (
            "every party" if len(owners) > 2 and len(owners) == len(offers) else ", ".join(owners)
        )
        text = f"A deployment would need its leave (`{leave.name}`): {leave.because}."
        account.say(Update("note", whose, "", text))
    with tempfile.TemporaryDirectory(prefix="fedloom-") as root:
        folders = found(Path(root), offers)
        if model and job.trained_by:
            for name in job.parties:
                _lend_model(model / name, results_folder(folders[name], job.trained_by))
        (execute_in_process if in_process else execute_locally)(planned, folders, account, into)
    return account


def _keep(runner: Runner, out: Path | None) -> Result:
    started = time.perf_counter()
    with staging(out) if out else contextlib.nullcontext() as scratch:
        summary = summarise(runner(scratch), time.perf_counter() - started)
        return publish(scratch, out, summary) if scratch and out else Result(summary, ())


def _lend_model(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for file in [*source.glob("model.*"), *source.glob("manifest.json")]:
        shutil.copy(file, target)

"""Using a trained model: scoring new rows, and adapting it to a newcomer."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fedloom.following import Listener
from fedloom.inputs import PathLike
from fedloom.node_client import NodeClient
from fedloom.ownership import offer_of
from fedloom.result import FORMAT, Result, publish, staging, summarise, trained_job
from fedloom.running import run_here, run_through
from fedloom_algorithms.nn.settings import require_torch
from fedloom_algorithms.registry import offline_scorer
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import results_folder
from fedloom_core.spec.job import Job
from fedloom_core.spec.names import party_name
from fedloom_core.spec.offer import Guards, Offer, Offers

Data = PathLike | Mapping[str, PathLike]
_NETWORK = "model.safetensors"


def predict(
    model: PathLike,
    *,
    data: Data,
    out: PathLike,
    node: PathLike | None = None,
    in_process: bool = False,
    listener: Listener | None = None,
) -> Result:
    """Score new rows. `model` is a training's folder or, with `node`, may be the job's id.

    `data` gives each party's file or, with `node`, the name under which its node offers one. A
    network scores on its own, so it takes only one party's.
    """
    started, target, given = time.perf_counter(), Path(out), _by_party(data)
    if target.is_dir() or target.resolve() in [Path(file).resolve() for file in given.values()]:
        raise FedloomError(f"{target} is a folder or an input; give another file for the scores")
    network = _own_network(Path(model), node, given)
    with staging(target.parent) as scratch:
        if network:
            scores = scratch / "scores.csv"
            rows = offline_scorer(network).predict(_offer(given, node), scores)
            summary = _summary("predict", rows, started)
        else:
            job = _scoring_job(Path(model), node, given)
            if node:
                account = run_through(job, node, scratch, listener)
            else:
                account = run_here(
                    job, Path(), Guards(), Path(model), scratch, in_process, listener
                )
            scores = scratch / account.submitter / "scores.csv"
            summary = summarise(account, time.perf_counter() - started)
        scores.replace(target)
    return Result(summary, (target,))


def adapt(
    model: PathLike,
    *,
    data: Data,
    out: PathLike,
    steps: int | None = None,
    validation: float | None = None,
) -> Result:
    """Fit a horizontal job's shared model to your own labelled rows. Nothing is sent anywhere."""
    started, given = time.perf_counter(), _by_party(data)
    network = _own_network(Path(model), None, {"": ""}, any_party=True)
    if not network or len(given) != 1:
        raise FedloomError("`adapt` takes the folder of a horizontal job, and one file of new rows")
    require_torch()
    from fedloom_algorithms.horizontal import newcomer

    try:
        name = party_name(next(iter(given)) or "newcomer")
    except ValueError as error:
        raise FedloomError(str(error)) from None
    with staging(Path(out)) as scratch:
        report = newcomer.adapt(network, _offer(given, None), scratch / name, steps, validation)
        summary = _summary("adapt", report.rows, started) | {"metrics": {name: report.metrics}}
        return publish(scratch, Path(out), summary)


def _by_party(data: Data) -> dict[str, str]:
    return {n: str(d) for n, d in data.items()} if isinstance(data, Mapping) else {"": str(data)}


def _own_network(
    model: Path, node: PathLike | None, data: Mapping[str, str], any_party: bool = False
) -> Path | None:
    """The folder of the network to use, if the model is one."""
    if node and not model.is_dir():
        model = results_folder(Path(node), model.name)
    if (model / _NETWORK).exists():
        return model
    held = {file.parent.name: file.parent for file in sorted(model.glob(f"*/{_NETWORK}"))}
    if not held:
        return None
    party = next(iter(data), "")
    if party in held:
        return held[party]
    # Where all have the same model, any will do.
    if any_party or (not party and len({(f / _NETWORK).read_bytes() for f in held.values()}) == 1):
        return next(iter(held.values()))
    raise FedloomError(
        f"say whose model scores these rows, as in --data {next(iter(held))}=FILE; "
        f"{model} has those of {', '.join(list(held)[:10])}"
    )


def _offer(data: Mapping[str, str], node: PathLike | None) -> Offer:
    if len(data) != 1:
        raise FedloomError("a network scores one party's rows at a time; give --data once")
    ((party, name),) = data.items()
    listed = Offers.load(Path(node), {}).data if node else {}
    return listed.get(name) or offer_of(name, Path(), party)


def _summary(command: str, rows: int, started: float) -> dict[str, Any]:
    seconds = {command: round(time.perf_counter() - started, 3)}
    return {"format": FORMAT, "algorithm": command, "rows": rows, "metrics": {}, "seconds": seconds}


def _scoring_job(model: Path, node: PathLike | None, data: Mapping[str, str]) -> Job:
    if node and not model.is_dir():
        with NodeClient.at(Path(node)) as client:
            status = client.describe(str(model))
        job_id, job = status.id, Job.from_json(status.spec)
    else:
        job_id, job = trained_job(model)
    if set(data) != set(job.parties):
        needed = " ".join(f"--data {name}=..." for name in job.parties)
        raise FedloomError(f"scoring needs data from each of the model's parties: {needed}")
    settings = job.on(dict(data)).model_dump()
    return Job.parse(settings | {"trained_by": job.trained_by or job_id}, str(model))

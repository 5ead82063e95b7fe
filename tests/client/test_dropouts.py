"""Horizontal jobs through real processes, some of which are killed."""

import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import tomli_w
import torch
from safetensors.numpy import load_file

import fedloom
from support.deployment import Deployment, launch, read_until, still_running
from support.sites import distance, made_up

OPTIONS = {"steps": 1, "batch_size": 0, "validation": 0, "learning_rate": 0.3}
pytestmark = pytest.mark.timeout(400)


@pytest.fixture
def federation(tmp_path):
    with Deployment(tmp_path / "f", list("abcd"), silence_seconds=15) as deployment:
        yield deployment


def submit(federation, sites, algorithm="fedavg", **options):
    job = federation.job_for(sites.job(algorithm, **OPTIONS | options))
    code = {
        "code": str(Path(__file__).parents[1]),
        "models": {"rigged": "support.owners_code:rigged"},
    }
    for name in sites.arrays:
        file = federation.folders[name] / "node.toml"
        file.write_text(tomli_w.dumps(code) + file.read_text())
    (file := federation.root / "job.toml").write_text(tomli_w.dumps(job))
    return launch("submit", file, "--as", federation.folders["a"], "--out", sites.folder / "result")


def stall(federation, name, before):
    (federation.folders[name] / "fault").write_text(before)


def kill_when_stalled(federation, name):
    flag, deadline = federation.folders[name] / "stalled", time.monotonic() + 120
    while not flag.exists():
        assert time.monotonic() < deadline, federation.log(name)
        time.sleep(0.05)
    flag.unlink()
    kill(federation, name)


def kill(federation, name):
    daemon = federation.daemons[name]
    workers = daemon.children()
    daemon.kill()
    daemon.wait()
    assert not still_running(workers)


def replayed(sites, attendance):
    """Full-batch steps in plain torch, each on the rows of that round's parties."""
    model, sites.model = sites.model, {"kind": "linear"}
    sites.run(rounds=1, steps=0, validation=0)
    module, (everyone, _) = torch.nn.Linear(5, 3), sites.pooled()
    module.load_state_dict({n[2:]: torch.tensor(w) for n, w in sites.weights().items()})
    for names in attendance:
        x, y = sites.pooled(names)
        x = torch.tensor((x - everyone.mean(axis=0)) / everyone.std(axis=0)).float()
        module.zero_grad()
        torch.nn.functional.cross_entropy(module(x), torch.tensor(y)).backward()
        torch.optim.SGD(module.parameters(), 0.3).step()
    sites.model = model
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def finished(submitting, sites):
    output, errors = submitting.communicate(timeout=200)
    assert submitting.returncode == 0, errors
    return output, pl.read_csv(sites.folder / "result" / "history.csv")["parties"].to_list()


def weights_at(federation, name):
    (file,) = federation.folders[name].glob("results/*/model.safetensors")
    return load_file(file)


@pytest.mark.parametrize(
    ("before", "counted"),
    [("dealings", False), ("masked-update", False), ("sent", False), ("reveal", True)],
    ids=["before dealing", "before sending", "while sending", "after sending"],
)
def test_a_killed_party_is_left_out_of_the_sum_and_rejoins(federation, tmp_path, before, counted):
    sites = made_up(tmp_path, kind="rigged")
    stall(federation.start(), "d", f"train/2 {before}")
    stall(federation, "c", "train/4 excuse")  # two down is below the threshold, so the job waits
    submitting = submit(federation, sites, rounds=6)
    kill_when_stalled(federation, "d")
    kill_when_stalled(federation, "c")
    federation.start("d")
    output, parties = finished(submitting, sites)
    assert parties == [4, 3 + counted, 3, 0, 3, 3]
    assert (
        "Round 4 changed nothing: it takes 3 parties, and only 2 remain; c: its connection"
        in output
    )
    assert counted or "d missed a round: its connection was lost" in output
    expected = replayed(sites, ["abcd", "abcd" if counted else "abc", "abc", "abd", "abd"])
    assert distance(weights_at(federation, "a"), expected) < 1e-5
    assert distance(weights_at(federation, "d"), expected) < 1e-5
    assert not any("Traceback" in federation.log(name) for name in federation.daemons)


def test_below_the_threshold_the_job_says_why(federation, tmp_path):
    sites = made_up(tmp_path, rows=(40, 60, 80), kind="rigged")
    stall(federation.start("coordinator", *"abc"), "c", "train/2 sent")
    submitting = submit(federation, sites, rounds=6)
    kill_when_stalled(federation, "c")
    errors = submitting.communicate(timeout=60)[1]
    assert submitting.returncode == 1
    assert (
        "error: coordinator: it takes 3 parties, and only 2 remain; c: it is not connected"
        in errors
    )
    assert not list(federation.root.glob("[ab]/results/*"))
    job = fedloom.jobs(node=federation.start("c").folders["a"])[0].id
    resumed = fedloom.resume(job, node=federation.folders["a"], out=tmp_path / "result")
    assert resumed.history()["parties"].to_list() == [3, 0, 3, 3, 3, 3]
    assert not list(federation.root.glob("a/state/*"))


def test_a_late_joiner_a_crashed_worker_and_a_restarted_coordinator(federation, tmp_path):
    """Under Paillier, the newcomer needs the key and the checkpoint is sealed."""
    sites = made_up(tmp_path, kind="rigged")
    stall(federation.start("coordinator", *"abc"), "c", "train/3 excuse")
    submitting = submit(federation, sites, rounds=8, aggregation="paillier", server="momentum")
    kill_when_stalled(federation, "c")
    stall(federation, "d", "train/5 excuse")
    federation.start("d")
    read_until(submitting, "round 4")
    while not (federation.folders["d"] / "stalled").exists():
        time.sleep(0.05)
    stall(federation, "b", "train/7 excuse")
    federation.daemons["d"].children()[0].kill()
    while not (federation.folders["b"] / "stalled").exists():
        time.sleep(0.05)
    kill(federation, "coordinator")
    federation.start("coordinator")
    output, parties = finished(submitting, sites)
    assert parties == [3, 3, 0, 3, 0, 3, 3, 3]
    assert distance(weights_at(federation, "a"), weights_at(federation, "d")) == 0
    losses = pl.read_csv(tmp_path / "result" / "history.csv")["train_loss"].drop_nulls().to_numpy()
    assert (np.diff(losses[2:]) < 0).all() and "8 rounds" in output


def test_plain_aggregation_needs_every_owners_leave(federation, tmp_path):
    job = federation.start().job_for(
        made_up(tmp_path).job(aggregation="plain"),
        **{n: {"leave": ["plain-updates"]} for n in "abc"},
        d={"ask": "never"},
    )
    with pytest.raises(fedloom.FedloomError, match=r'^d: .*leave = \["plain-updates"\]'):
        fedloom.submit(job, node=federation.folders["a"])

"""`split`, file patterns, `--set`, and using a network afterwards."""

import json

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.torch import load_file
from sklearn.datasets import load_digits, load_wine

import fedloom
from fedloom.inputs import load_job
from support.deployment import command
from support.sites import distance, made_up


@pytest.fixture
def wine(tmp_path):
    data = load_wine()
    table = pl.DataFrame(data.data, list(data.feature_names), orient="row")
    region = pl.Series(["North", "south", "SOUTH"])[np.arange(len(table)) % 3]
    table = table.with_columns(grape=data.target_names[data.target], region=region)
    table.write_csv(tmp_path / "wine.csv")
    return table


def parts(tmp_path, **settings):
    *files, _ = fedloom.split(tmp_path / "wine.csv", tmp_path / "parts", label="grape", **settings)
    return [pl.read_csv(file) for file in files]


@pytest.mark.parametrize(
    ("settings", "holds"),
    [
        ({}, lambda p: [len(t) for t in p] == [45, 45, 44, 44]),
        ({"by": "label", "parties": 3}, lambda p: all(t["grape"].n_unique() == 1 for t in p)),
        (
            {"by": "label", "parties": 5, "classes_per_party": 2},
            lambda p: all(t["grape"].n_unique() == 2 for t in p),
        ),
        ({"by": "value", "column": "Region"}, lambda p: [len(t) for t in p] == [60, 118]),
        (
            {"by": "dirichlet", "alpha": 0.05, "parties": 3},
            lambda p: min(t["grape"].n_unique() for t in p) < 3,
        ),
    ],
    ids=range(5),
)
def test_every_row_goes_to_one_party(wine, tmp_path, settings, holds):
    split = parts(tmp_path, **settings)
    assert holds(split) and sorted(pl.concat(split).rows()) == sorted(wine.rows())
    assert len(load_job(tmp_path / "parts" / "job.toml", with_files=True).parties) == len(split)


def test_by_columns_the_first_party_has_the_label_and_all_have_ids(wine, tmp_path):
    first, second = parts(tmp_path, by="columns")
    assert "grape" in first and first.join(second, on="id").sort("id").select(wine.columns).equals(
        wine
    )
    with pytest.raises(fedloom.FedloomError, match="holds an earlier split"):
        parts(tmp_path)


def test_split_run_predict_by_the_commands(wine, tmp_path):
    def fedloom_(line):
        done = command(*line.split(), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    next_step = fedloom_("split wine.csv --out parts --parties 3 --label grape").rpartition(
        "fedloom "
    )[2]
    shown = fedloom_(f"{next_step} --set rounds=5 --set model.hidden=[8] --set aggregation=masked")
    assert "5 rounds" in shown and "party-3" in shown
    wine.drop("grape")[:, ::-1].write_csv(tmp_path / "new.csv", separator=";")
    fedloom_("predict parts/model --data party-2=new.csv --out scores.csv")
    scores = pl.read_csv(tmp_path / "scores.csv")
    assert scores["id"].to_list() == list(range(1, 179))
    assert (scores.drop("id").to_numpy().argmax(axis=1) == load_wine().target).mean() > 0.95


def test_the_stored_weights_load_in_plain_torch(tmp_path):
    sites = made_up(tmp_path)
    sites.run(rounds=2)
    layers = [torch.nn.Linear(5, 64), torch.nn.ReLU(), torch.nn.Linear(64, 32), torch.nn.ReLU()]
    module = torch.nn.Sequential(*layers, torch.nn.Linear(32, 3))
    module.load_state_dict(load_file(sites.out / "a" / "model.safetensors"))
    data = json.loads((sites.out / "a" / "model.json").read_text())["data"]
    x = torch.tensor((sites.arrays["b"]["x"] - data["mean"]) / data["scale"]).float()
    fedloom.predict(sites.out, data=tmp_path / "b.npz", out=tmp_path / "scores.csv")
    scores = pl.read_csv(tmp_path / "scores.csv").drop("id")
    np.testing.assert_allclose(scores, module(x).softmax(1).detach(), atol=1e-6)
    np.savez(tmp_path / "wide.npz", x=np.ones((3, 6)))
    with pytest.raises(fedloom.FedloomError, match=r"rows of shape \(5,\)"):
        fedloom.predict(sites.out, data=tmp_path / "wide.npz", out=tmp_path / "scores.csv")


@pytest.mark.parametrize("algorithm", ["per-fedavg", "fedper"])
def test_a_newcomer_adapts_the_shared_model(tmp_path, algorithm):
    x, y = load_digits(return_X_y=True)
    sites = made_up(tmp_path)
    sites.arrays = {n: {"x": x[k:900:3], "y": y[k:900:3]} for k, n in enumerate("abc")}
    sites.run(algorithm, rounds=6)
    np.savez(
        tmp_path / "own.npz", x=x[900:], y=(y[900:] + 1) % 10
    )  # it numbers its classes otherwise
    done = fedloom.adapt(
        sites.out, data={"new": tmp_path / "own.npz"}, out=tmp_path / "own", steps=300
    )
    assert done.metrics["new"]["validation"]["accuracy"] > 0.7
    assert done.metrics["new"].get("shared", {"accuracy": 0})["accuracy"] < 0.2
    with pytest.raises(fedloom.FedloomError, match="say whose model"):
        fedloom.predict(sites.out, data=tmp_path / "own.npz", out=tmp_path / "scores.csv")
    assert (
        fedloom.predict(tmp_path / "own", data=tmp_path / "own.npz", out=tmp_path / "s.csv").rows
        == 897
    )
    shared, sites.out = sites.weights("a", "shared"), tmp_path / "own"
    assert distance(sites.weights("new", "shared"), shared) == 0


def test_the_horizontal_demo(tmp_path):
    done = command("demo", "horizontal", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    figures = json.loads((tmp_path / "fedloom-demo" / "summary.json").read_text())[
        "metrics"
    ].values()
    together, alone = (
        np.mean([f[split]["accuracy"] for f in figures]) for split in ("validation", "alone")
    )
    assert together > max(alone, 0.94)

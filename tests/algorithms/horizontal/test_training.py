"""The algorithms against plain torch, and against each other."""

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.torch import load_file
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import Ridge
from torch import nn
from torch.nn.functional import cross_entropy

import fedloom
from fedloom_algorithms.horizontal.per_fedavg import meta_gradient
from fedloom_algorithms.nn.form import Form
from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.schema import Schema
from support.sites import Sites, distance, made_up

FULL_BATCH = {"steps": 1, "batch_size": 0, "validation": 0, "learning_rate": 0.3}


def first_model(sites):
    """In plain torch, with the pooled rows standardised."""
    sites.run(rounds=1, steps=0, validation=0)
    module = nn.Sequential(nn.Linear(5, 4), nn.ReLU(), nn.Linear(4, 3))
    module.load_state_dict(load_file(sites.out / "a" / "model.safetensors"))
    x, y = sites.pooled()
    return module, torch.tensor((x - x.mean(axis=0)) / x.std(axis=0)).float(), torch.tensor(y)


def as_arrays(module):
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


@pytest.mark.parametrize("aggregation", ["masked", "paillier", "plain"])
def test_one_full_batch_round_is_a_step_on_the_pooled_rows(tmp_path, aggregation):
    sites = made_up(tmp_path, hidden=[4])
    module, x, y = first_model(sites)
    (loss := cross_entropy(module(x), y)).backward()
    torch.optim.SGD(module.parameters(), 0.3).step()
    sites.run(rounds=1, aggregation=aggregation, **FULL_BATCH)
    assert distance(sites.weights(), as_arrays(module)) < 1e-6
    assert sites.history()["train_loss"].to_list() == pytest.approx([loss.item()], abs=1e-5)


@pytest.mark.parametrize("aggregation", ["masked", "paillier"])
def test_server_momentum_is_torchs(tmp_path, aggregation):
    sites = made_up(tmp_path, hidden=[4])
    module, x, y = first_model(sites)
    optimiser = torch.optim.SGD(module.parameters(), 0.3 * 0.7, momentum=0.9)
    for _ in range(3):
        optimiser.zero_grad()
        cross_entropy(module(x), y).backward()
        optimiser.step()
    sites.run(rounds=3, aggregation=aggregation, server="momentum", server_rate=0.7, **FULL_BATCH)
    assert distance(sites.weights(), as_arrays(module)) < 1e-5


def test_the_proximal_term(tmp_path):
    sites = made_up(tmp_path, rows=(50,), hidden=[4])
    sites.arrays = dict.fromkeys("abc", sites.arrays["a"])
    module, x, y = first_model(sites)
    start = [parameter.detach().clone() for parameter in module.parameters()]
    for _ in range(4):
        module.zero_grad()
        pull = sum(
            (p - p0).square().sum() for p, p0 in zip(module.parameters(), start, strict=True)
        )
        (cross_entropy(module(x), y) + 2 / 2 * pull).backward()
        torch.optim.SGD(module.parameters(), 0.3).step()
    sites.run(rounds=1, proximal=2, **FULL_BATCH | {"steps": 4})
    assert distance(sites.weights(), as_arrays(module)) < 1e-6


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "support.owners_code:tiny_weights"},
        {"kind": "support.owners_code:huge_weights"},
        {"batch_norm": True},
    ],
    ids=["small weights", "large weights", "BatchNorm"],
)
def test_secure_and_plain_aggregation_agree(tmp_path, model):
    sites, found = made_up(tmp_path, **model), []
    for aggregation in ("plain", "masked", "paillier"):
        sites.run(rounds=1, aggregation=aggregation, steps=3, learning_rate=1e-3)
        found.append(sites.weights())
    for name, plain in found[0].items():
        for secure in found[1:]:
            np.testing.assert_allclose(secure[name], plain, rtol=0, atol=1e-5 * np.abs(plain).max())
        assert not name.endswith("num_batches_tracked") or (plain, plain.dtype) == (3, np.int64)


@pytest.mark.parametrize(("hessian", "tolerance"), [("exact", 1e-6), ("finite-difference", 1e-4)])
def test_per_fedavg_is_autograd_through_the_adaptation_step(hessian, tolerance):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(5, 7), nn.Tanh(), nn.Linear(7, 3))
    d, d_prime = ((torch.randn(20, 5), torch.randint(3, (20,))) for _ in range(2))
    w = dict(module.named_parameters())

    def loss(weights, batch):
        return cross_entropy(torch.func.functional_call(module, weights, batch[0]), batch[1])

    inner = torch.autograd.grad(loss(w, d), list(w.values()), create_graph=True)
    adapted = {name: p - 0.5 * g for (name, p), g in zip(w.items(), inner, strict=True)}
    outer = torch.autograd.grad(loss(adapted, d_prime), list(w.values()))
    expected = torch.cat([g.ravel() for g in outer])

    network = Network(
        module, Schema(form=Form(), rows=1, classes=tuple("xyz")), torch.device("cpu")
    )
    network.arrange(last=())
    before = network.w.clone()
    _, found = meta_gradient(network, iter([d, d_prime, d]), 0.5, hessian, clip=0)
    _, first_order = meta_gradient(network, iter([d, d_prime]), 0.5, "none", clip=0)
    assert (found - expected).abs().max() < tolerance < 1e-3 < (first_order - expected).abs().max()
    assert network.w.equal(before)
    steep = [
        meta_gradient(network, iter([d, d_prime, d]), 30, h, 1e9)[1] for h in (hessian, "none")
    ]
    torch.testing.assert_close((steep[0] - steep[1]).norm(), steep[1].norm() / 2)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("fedavg", {}),
        ("fedavg", {"server": "adam"}),
        ("fedavg", {"server": "momentum"}),
        ("fedper", {}),
        ("per-fedavg", {}),
        ("fedgen", {}),
        ("fedgen", {"share": "head"}),
    ],
    ids=str,
)
def test_each_algorithm_trains_on_raw_real_data(tmp_path, algorithm, options):
    x, y = load_wine(return_X_y=True)
    sites = Sites(tmp_path, {n: {"x": x[k::3], "y": y[k::3]} for k, n in enumerate("abc")})
    figures = sites.run(algorithm, rounds=15, **options).metrics.values()
    assert np.mean([party["validation"]["accuracy"] for party in figures]) > 0.9


def test_amounts_in_the_hundreds_of_thousands_stop_early_at_the_best_round(tmp_path):
    x, y = load_diabetes(return_X_y=True)
    y = 4e5 + 1e3 * y
    sites = Sites(tmp_path, {n: {"x": x[k::3], "y": y[k::3]} for k, n in enumerate("abc")})
    summary = sites.run().summary
    losses, kept = sites.history()["validation_loss"], sites.weights()
    assert summary["best_round"] == losses.arg_min() + 1 == summary["rounds"] - 11
    ridge = np.sqrt(np.mean((Ridge(0.01).fit(x, y).predict(x) - y) ** 2))
    assert (
        np.mean([party["validation"]["rmse"] for party in summary["metrics"].values()])
        < 1.15 * ridge
    )
    sites.run(rounds=summary["best_round"], patience=0)
    assert distance(sites.weights(), kept) == 0


@pytest.mark.parametrize(
    ("algorithm", "options", "personal"),
    [
        ("fedper", {}, "4."),
        ("fedper", {"personal_layers": 2}, ("2.", "4.")),
        ("fedgen", {"share": "head"}, ("0.", "2.")),
    ],
)
def test_personal_layers_differ_and_shared_ones_do_not(tmp_path, algorithm, options, personal):
    sites = made_up(tmp_path)
    sites.run(algorithm, rounds=2, **options)
    a, b, shared = sites.weights("a"), sites.weights("b"), sites.weights("a", "shared")
    assert {name for name in a if np.array_equal(a[name], b[name])} == set(shared)
    assert set(shared) == {name for name in a if not name.startswith(personal)}


def test_the_generator_learns_what_the_head_calls_each_class():
    from fedloom_algorithms.horizontal.fedgen import Generator, train_generator
    from fedloom_protos.v1.horizontal_pb2 import Layout

    torch.manual_seed(0)
    schema = Schema(form=Form(), rows=10, classes=tuple("xyz"), class_rows=(1, 1, 8))
    head, weights = torch.randn(3, 9), np.zeros(0, np.float32)
    model = torch.cat([torch.ones(5), head[:, :8].ravel(), head[:, 8]]).numpy()
    for _ in range(6):
        weights = train_generator(weights, model, Layout(head_at=5, latent=8), schema)
    z, y, _ = Generator(weights, 8, schema).draw(1000)
    assert ((z @ head[:, :8].T + head[:, 8]).argmax(1) == y).float().mean() > 0.95
    assert 0.75 < (y == 2).float().mean() < 0.85


def test_fifty_parties_in_one_process_repeat_exactly(tmp_path):
    x, y = made_up(tmp_path, rows=(1000,)).pooled()
    sites = Sites(tmp_path, {f"p{k}": {"x": x[k::50], "y": y[k::50]} for k in range(50)})
    found = []
    for seed in (0, 0, 1):
        sites.run(rounds=3, parties_per_round=10, seed=seed)
        found.append(sites.weights("p49"))
    assert distance(found[0], found[1]) == 0 < distance(found[0], found[2])
    assert sites.history()["parties"].to_list() == [10] * 3


def test_an_owners_module_and_dataset(tmp_path):
    parties = {name: {"data": "support.owners_code:Tokens"} for name in "abc"}
    job = {
        "algorithm": "fedavg",
        "parties": parties,
        "model": {"kind": "support.owners_code:Awkward"},
    }
    changes = {"rounds": 10, "learning_rate": 0.3, "alone": False}
    result = fedloom.run(job, tmp_path, changes=changes, in_process=True)
    assert result.metrics["a"]["validation"]["auc"] > 0.97
    fedloom.predict(tmp_path, data="support.owners_code:Tokens", out=tmp_path / "scores.csv")
    assert pl.read_csv(tmp_path / "scores.csv").shape == (200, 2)


def test_images_with_no_options(shared, tmp_path):
    with np.load(shared / "data" / "mnist" / "mnist.npz") as data:
        x, y = data["images"][:3000], data["labels"][:3000]
    sites = Sites(tmp_path, {n: {"x": x[k::3], "y": y[k::3]} for k, n in enumerate("abc")})
    assert sites.run(rounds=12).metrics["a"]["validation"]["accuracy"] > 0.88
    assert sites.weights()["1.weight"].ndim == 4

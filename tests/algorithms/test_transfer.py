from unittest import mock

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import fedloom
from fedloom.inputs import load_job
from fedloom_algorithms.registry import plan
from fedloom_algorithms.transfer import steps
from fedloom_algorithms.transfer.features import without_exposed_rows
from fedloom_algorithms.transfer.objective import Layer
from fedloom_core.crypto.paillier import PrivateKey
from fedloom_core.runtime.plan import Circumstances
from support.recording import recorded
from support.tables import made_up, read

QUICK = {"epochs": 2, "rounds": 3, "columns": 5, "gamma": 0.3, "l2": 20}


def tables(folder, rows=400):
    case = made_up(folder, rows=rows)
    case.algorithm = "transfer"
    return case


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """One job: its messages, all that was decrypted, and each party's inputs and steps."""
    case, decrypted, inputs, taken = tables(tmp_path_factory.mktemp("job")), [], {}, {}
    open_, descend = PrivateKey.open, Layer.descend

    def spy_on(name):
        make = getattr(Layer, name)

        def made(*given):
            inputs[name], taken[name] = given, []
            (layer := make(*given)).steps = taken[name]
            return layer

        return mock.patch.object(Layer, name, made)

    def open_and_keep(key, message):
        decrypted.extend(values := open_(key, message))
        return values

    def descend_and_keep(layer, terms):
        layer.steps.append((layer.w, descend(layer, terms)))
        return layer.steps[-1][1]

    with (
        recorded() as recording,
        spy_on("at_source"),
        spy_on("at_target"),
        mock.patch.object(PrivateKey, "open", open_and_keep),
        mock.patch.object(Layer, "descend", descend_and_keep),
    ):
        result = case.run(**QUICK)
    return case, result, recording, decrypted, inputs, taken


def test_the_encrypted_gradients_are_autograds(watched):
    *_, inputs, taken = watched
    h_s, y, phi = map(torch.tensor, inputs["at_source"][:3])
    h_t = torch.tensor(inputs["at_target"][0])
    assert len(taken["at_source"]) == 3
    for (w_s, g_s), (w_t, g_t) in zip(taken["at_source"], taken["at_target"], strict=True):
        a, b = (torch.tensor(w, requires_grad=True) for w in (w_s, w_t))
        s = (h_t @ b) @ (phi @ a)
        apart = (h_s @ a - h_t @ b).square().sum(1)
        loss = (np.log(2) - y * s / 2 + s**2 / 8 + QUICK["gamma"] * apart).mean()
        (loss + QUICK["l2"] / len(y) / 2 * (a.square().sum() + b.square().sum())).backward()
        assert np.abs(g_s - a.grad.numpy()).max() < 1e-5 < np.abs(g_s).max() / 1000
        assert np.abs(g_t - b.grad.numpy()).max() < 1e-5 < np.abs(g_t).max() / 1000


def test_nothing_per_row_is_decrypted(watched):
    case, result, recording, decrypted, inputs, _ = watched
    source, target = (inputs[name][0].shape[1] for name in ("at_source", "at_target"))
    assert len(decrypted) == target + 3 * (source + target) + 2 < result.summary["train_rows"] / 3
    # First come the shares, with slots 40 bits wider than a sum; the rest is uniform modulo n.
    assert min(value.bit_length() for value in decrypted[target:]) > 2000
    assert len(recording.of(steps.ROWS)) == len(recording.of(steps.LABELS)) == 1
    (scores,) = recording.of(steps.HELD_OUT_SCORES)
    assert list(scores.body.shape) == [result.summary["validation_rows"]]
    assert recording.undeclared(plan(load_job(case.job()), Circumstances("bank", True))) == []


def test_the_target_scores_alone_as_it_did_in_training(watched):
    case, result, *_ = watched
    fedloom.predict(case.out, data=case.folder / "telco.csv", out=case.folder / "new.csv")
    trained, again = read(case.out / "telco" / "scores.csv"), read(case.folder / "new.csv")
    assert (trained["score"] - again["score"]).abs().max() < 1e-6
    held = trained.join(case.tables["bank"], on="id").filter(split="validation")
    auc = result.metrics["bank"]["validation"]["auc"]
    assert auc == pytest.approx(roc_auc_score(held["y"], held["score"]))
    assert [file.name for file in (case.out / "bank").iterdir()] == ["report.html"]


def test_arrays_through_real_processes_rival_labels_in_the_clear(tmp_path):
    digits = load_digits()
    ids = np.random.default_rng(0).permutation(len(digits.target))  # they come sorted by writer
    images, y = digits.images[ids], digits.target[ids] % 3 == 1
    np.savez(tmp_path / "b.npz", x=images[:1200, :, :4], y=y[:1200], id=ids[:1200])
    np.savez(tmp_path / "a.npz", x=images[600:, :, 4:], id=ids[600:])
    parties = {name: {"data": tmp_path / f"{name}.npz"} for name in "ab"}
    job = {"algorithm": "transfer", "parties": parties, "options": {"rounds": 12, "columns": 24}}
    fedloom.run(job, tmp_path / "out")
    ours = read(tmp_path / "out/a/scores.csv").filter(split="unshared")["score"]
    x = images[:, :, 4:].reshape(len(y), -1) / 16
    clear = LogisticRegression().fit(x[600:1200], y[600:1200]).predict_proba(x[1200:])[:, 1]
    assert roc_auc_score(y[1200:], ours) > roc_auc_score(y[1200:], clear) - 0.01
    assert log_loss(y[1200:], ours) < log_loss(y[1200:], clear) + 0.03


def test_a_row_that_stands_alone_takes_no_part():
    h = np.column_stack([np.random.default_rng(0).normal(size=300), np.eye(300)[7], np.ones(300)])
    assert np.flatnonzero(~without_exposed_rows(h, 0.9).any(axis=1)).tolist() == [7]


def few_rows(case, job):
    case.tables["telco"][:150].write_csv(job["parties"]["telco"]["data"])


def labelled_target(case, job):
    job["parties"]["telco"]["label"] = "x0"


def unfit_model(case, job):
    job["parties"]["telco"]["model"] = {"kind": "support.owners_code:narrow"}


def relabelled(labels):
    return lambda case, job: case.change("bank", y=pl.Series(labels)).write()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (few_rows, "bank: training needs at least 200 rows"),
        (labelled_target, "bank and telco both have a `label`"),
        (unfit_model, "telco: the model does not fit the data"),
        (relabelled(np.arange(400) % 3), "bank: `transfer` needs a label with exactly two classes"),
        (relabelled(np.arange(400) < 8), "bank: training needs at least 12 rows of every class"),
    ],
)
def test_bad_input_is_refused_before_training(tmp_path, spoil, cause):
    job = (case := tables(tmp_path)).job(**QUICK)
    spoil(case, job)
    with recorded() as recording, pytest.raises(fedloom.FedloomError, match=cause):
        fedloom.run(job, case.out, in_process=True)
    assert not recording.of(steps.TERMS)

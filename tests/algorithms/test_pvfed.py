import json
from unittest import mock

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from sklearn.decomposition import PCA

import fedloom
from fedloom.inputs import load_job
from fedloom_algorithms.pvfed import coordinator, steps
from fedloom_algorithms.pvfed.combining import combiner
from fedloom_algorithms.pvfed.encoder import distil
from fedloom_algorithms.pvfed.options import Options
from fedloom_algorithms.registry import plan
from fedloom_core.link.bodies import from_tensor
from fedloom_core.runtime.consent import check_offers
from fedloom_core.runtime.plan import Circumstances
from fedloom_core.spec.offer import Offer, Offers
from support.recording import recorded
from support.tables import read

QUICK = {"epochs": 6, "rounds": 1}


def tables(ids=900):
    """Each label depends on a trait that only the other party's columns show. The shop has three
    rows for each id, and each party has ids that the other lacks."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, ids))
    keys, thrice = np.array([f"person-{k}" for k in range(ids)]), np.repeat(np.arange(ids), 3)
    seen = b[thrice] + 0.2 * rng.normal(size=3 * ids)
    bank = {"id": keys, "a": a, "noise": rng.normal(size=ids), "y": 1000 * (a / 2 + b)}
    shop = {"id": keys[thrice], "b": seen, "y": np.where(a[thrice] + seen / 2 > 0, "yes", "no")}
    return {"bank": pl.DataFrame(bank)[30:], "shop": pl.DataFrame(shop)[:-90]}


def job(folder, given, **options):
    for name, table in given.items():
        table.write_csv(folder / f"{name}.csv")
    parties = {name: {"data": str(folder / f"{name}.csv"), "label": "y"} for name in given}
    parties["shop"]["model"] = {"hidden": [12], "activation": "tanh"}
    return {"algorithm": "pvfed", "parties": parties, "options": QUICK | options}


def run(folder, given=None, **options):
    return fedloom.run(job(folder, given or tables(), **options), folder / "out", in_process=True)


@pytest.mark.parametrize("aggregation", ["mean", "autoencoder", "pca"])
def test_each_party_gains_on_its_own_task(tmp_path, aggregation):
    bank, shop = run(tmp_path, aggregation=aggregation).metrics.values()
    assert bank["validation"]["rmse"] < 0.6 * bank["alone"]["rmse"]
    assert shop["validation"]["accuracy"] > shop["alone"]["accuracy"] + 0.1


def test_shuffled_vectors_give_no_gain_and_the_better_model_is_kept(tmp_path):
    scaled, rng = coordinator.scaled, np.random.default_rng(0)
    with mock.patch.object(coordinator, "scaled", lambda v: rng.permutation(scaled(v))):
        result = run(tmp_path, rounds=10)
    bank, shop = result.metrics.values()
    assert bank["pvfed"]["rmse"] > 0.95 * bank["alone"]["rmse"]
    assert shop["pvfed"]["log_loss"] > 0.95 * shop["alone"]["log_loss"]
    assert bank["validation"] == bank[result.summary["kept"]]
    assert (tmp_path / "out/bank/ids.json").exists() == (result.summary["kept"] == "pvfed")
    assert 2 <= result.summary["rounds"] < 10


def test_validation_labels_reach_no_encoder_and_all_that_is_sent_is_declared(tmp_path):
    def encoders(given):
        with recorded() as recording:
            run(tmp_path, given, rounds=2, epochs=2)
        planned = plan(load_job(job(tmp_path, given)), Circumstances("bank", True))
        assert recording.undeclared(planned) == []
        assert not any(b"person-" in recording.bytes_to(member) for member in planned.roles)
        sent = recording.of(steps.LOCAL_ENCODER) + recording.of(steps.GLOBAL_ENCODER)
        return {(m.scope, m.sender, m.receiver): m.body.data for m in sent}

    first, given = encoders(tables()), tables()
    is_held = pl.col("id").is_in(
        read(tmp_path / "out/bank/scores.csv").filter(split="validation")["id"].to_list()
    )

    def changed(party, column, to):
        value = pl.when(is_held).then(pl.lit(to)).otherwise(column)
        return given[party].with_columns(value.alias(column))

    assert len(first) == 8
    assert first == encoders(
        {"bank": changed("bank", "y", 9e9), "shop": changed("shop", "y", "eh")}
    )
    assert first != encoders(given | {"bank": changed("bank", "a", 0.0)})


def test_real_processes_then_offline_scores_for_unlabelled_and_unknown_ids(tmp_path):
    given = tables()
    truth, unlabelled = given["bank"], pl.int_range(pl.len()).is_between(100, 199)
    given["bank"] = truth.with_columns(y=pl.when(~unlabelled).then("y"))
    result = fedloom.run(job(tmp_path, given), tmp_path / "out")
    truth.drop("y").write_csv(tmp_path / "new.csv")
    fedloom.predict(tmp_path / "out", data={"bank": tmp_path / "new.csv"}, out=tmp_path / "s.csv")

    scores, trained = read(tmp_path / "s.csv"), read(tmp_path / "out/bank/scores.csv")
    both = scores.join(trained, on="id")
    assert result.rows == 840 and len(both) == len(truth)
    assert (both["score"] - both["score_right"]).abs().max() < 1e-6 * truth["y"].std()
    assert scores["note"].is_not_null().to_list() == [False] * 840 + [True] * 30
    assert (scores["score"] - truth["y"])[100:200].std() < 0.6 * result.metrics["bank"]["alone"][
        "rmse"
    ]
    assert len(json.loads((tmp_path / "out/bank/ids.json").read_text())) == 840


def test_when_assisted_each_party_gets_vectors_for_its_own_ids_that_another_has(tmp_path):
    """The club shares no id with the shop, so no id is in all three."""
    given, number = tables(1500), pl.col("id").str.strip_prefix("person-").cast(int)
    given |= {
        "shop": given["shop"].filter(number < 750),
        "club": given["shop"].filter(number >= 750),
    }
    own = {name: set(table["id"]) for name, table in given.items()}
    with recorded() as recording:
        result = run(tmp_path, given, psi="assisted")
    assert (
        result.metrics["bank"]["validation"]["rmse"] < 0.7 * result.metrics["bank"]["alone"]["rmse"]
    )
    vectors = {}
    for name, ids in own.items():
        shared = sorted(ids & set().union(*(own[other] for other in own if other != name)))
        assert json.loads((tmp_path / "out" / name / "ids.json").read_text()) == shared
        (sent,) = recording.of(steps.GLOBAL_ENCODER, name)
        vectors[name] = dict(zip(shared, from_tensor(sent.body, np.float32).tolist(), strict=True))
    assert vectors["shop"] | vectors["club"] == vectors["bank"]
    planned = plan(load_job(job(tmp_path, given, psi="assisted")), Circumstances("bank", True))
    assert recording.undeclared(planned) == []
    assert b"person-" not in recording.bytes_to("coordinator")


def test_when_assisted_a_party_that_shares_nothing_stops_the_job(tmp_path):
    given = tables()
    given["club"] = given["shop"].with_columns(id="other-" + pl.col("id"))
    with pytest.raises(
        fedloom.FedloomError, match=r"club: .* another party has too, and there are 0"
    ):
        run(tmp_path, given, psi="assisted")


def test_an_encoder_converges_to_each_ids_geometric_median():
    rng, table = np.random.default_rng(0), None
    vectors, positions = rng.standard_cauchy((40, 3)).astype(np.float32), rng.permutation(40) % 4
    for _ in range(100):
        table = distil(table, positions, vectors)
    for k, own in enumerate(vectors[positions == k].astype(float) for k in range(4)):
        best = minimize(lambda e, v=own: np.linalg.norm(v - e, axis=1).sum(), own.mean(axis=0))
        assert np.linalg.norm(own - table[k], axis=1).sum() < best.fun * (1 + 1e-4)


def test_pca_is_scikit_learns():
    parts = np.split(np.random.default_rng(0).normal(size=(300, 9)).astype(np.float32), [4], axis=1)
    ours = combiner(Options(dimensions=3))(parts)
    theirs = PCA(3).fit_transform(np.hstack(parts))
    assert np.abs(np.diag(np.corrcoef(ours.T, theirs.T), 3)).min() > 0.9999


@pytest.mark.parametrize(
    ("settings", "ids", "cause"),
    [
        ({}, 200, "at least 200 ids that all parties have, and there are 140"),
        ({"model": {"kind": "cnn"}}, 900, "bank: `cnn` takes images"),
        ({"model": {"kind": "linear"}}, 900, "bank: this job needs a model with hidden layers"),
        ({"model": {"kind": "support.owners_code:narrow"}}, 900, "bank: the model does not fit"),
        ({"model": {"loss": "cross-entropy"}}, 900, "bank: the `cross-entropy` loss is not for"),
        ({"label": None}, 900, "bank: its data has no labels"),
    ],
)
def test_bad_input_is_refused_before_any_encoder_is_sent(tmp_path, settings, ids, cause):
    asked = job(tmp_path, tables(ids))
    asked["parties"]["bank"] |= settings
    with recorded() as recording, pytest.raises(fedloom.FedloomError, match=cause):
        fedloom.run(asked, tmp_path / "out", in_process=True)
    assert not recording.of(steps.LOCAL_ENCODER)


def test_every_owner_must_give_leave():
    parties = {name: {"data": "own", "label": "y"} for name in ("bank", "shop")}
    planned = plan(
        load_job({"algorithm": "pvfed", "parties": parties}), Circumstances("bank", True)
    )
    for name in parties:
        with pytest.raises(fedloom.FedloomError, match=r'leave = \["shared-vectors"\]'):
            check_offers(planned, name, Offers(data={"own": Offer(ask="never")}))
        check_offers(planned, name, Offers(data={"own": Offer(leave=["shared-vectors"])}))

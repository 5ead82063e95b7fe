"""Boosted trees, against a plaintext run, against scikit-learn, and as each party sees them."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import fedloom
from fedloom.inputs import load_job
from fedloom_algorithms.blocks.histograms import Binned
from fedloom_algorithms.registry import plan
from fedloom_algorithms.trees import steps
from fedloom_algorithms.trees.cuts import Limits, candidates
from fedloom_core.data.bins import Ranges
from fedloom_core.link.bodies import from_tensor
from fedloom_core.runtime.plan import Circumstances
from support import plain_trees
from support.deployment import Deployment, command, launch, read_until
from support.recording import recorded
from support.stored import model_of, predicted, scored_online
from support.tables import Vertical, made_up, read

NO_LIMITS = {"local_trees": 0, "min_leaf_rows": 1, "min_bin_rows": 1, "min_category_rows": 1}


def awkward(folder, labels="logistic", widths=(3, 3), classes=2, rows=400):
    """The host has blanks that go with the label, and categories."""
    case, rng = made_up(folder, labels, rows, widths, classes), np.random.default_rng(1)
    y, x = case.tables["bank"]["y"].to_numpy(), case.tables["telco"]["x0"].to_numpy()
    is_blank = rng.random(rows) < 0.1 + 0.2 * (y > np.median(y) - 1e-9)
    tariff = np.array(["gold", "iron", "tin"])[(rng.random(rows) * 2 + (y > y.mean())).astype(int)]
    case.algorithm = "trees"
    return case.change("telco", x0=np.where(is_blank, None, x).tolist(), tariff=tariff)


@pytest.mark.parametrize(
    ("labels", "widths", "classes"),
    [("logistic", (3, 3), 2), ("logistic", (2, 2, 2), 3), ("linear", (2, 3), 2)],
    ids=["binary", "three classes, two hosts", "amounts"],
)
def test_with_the_limits_off_they_are_the_trees_of_a_plaintext_run(
    tmp_path, labels, widths, classes
):
    case = awkward(tmp_path, labels, widths, classes)
    job = case.job(trees=4, learning_rate=0.5, bins=8, validation=0)
    fedloom.run(job, case.out, guards=NO_LIMITS, in_process=True)
    cuts = [
        mask
        for party, table in case.tables.items()
        for bins in model_of(case, party)["forest"]["bins"]
        for mask in plain_trees.masks(table[bins["name"]].to_numpy(), bins.get("edges"))
    ]
    y = case.tables["bank"]["y"].to_numpy()[:, None]
    expected = plain_trees.boost(cuts, y == np.arange(3) if classes == 3 else y, 4, 3, 0.5)
    np.testing.assert_allclose(case.scores().drop("id", "split").to_numpy(), expected, atol=1e-9)


def test_more_classes_than_fit_in_one_plaintext(tmp_path):
    case = made_up(tmp_path, rows=400, widths=(1, 2))
    case.algorithm, x = "trees", case.tables["telco"]["x0"].to_numpy()
    case.change("bank", y=[f"class {rank // 12:02}" for rank in x.argsort().argsort()])
    job = case.job(trees=1, depth=2, bins=4, validation=0)
    fedloom.run(job, case.out, guards=NO_LIMITS, in_process=True)
    edges = model_of(case, "telco")["forest"]["bins"][0]["edges"]
    y = (x.argsort().argsort() // 12)[:, None] == np.arange(34)
    expected = plain_trees.boost(plain_trees.masks(x, edges), y, 1, 2, 0.1)
    np.testing.assert_allclose(case.scores().drop("id", "split").to_numpy(), expected, atol=1e-9)


def test_real_data_with_no_options_rivals_scikit_learn(shared, tmp_path):
    (file,) = (shared / "data" / "telco_churn").glob("*.csv")
    table = pl.read_csv(file, null_values=" ").rename({"customerID": "id", "Churn": "y"})
    theirs = table.columns[7:16]
    parties = {"bank": table.drop(theirs), "telco": table.select("id", *theirs)}
    done = (case := Vertical(tmp_path, parties, "trees")).run()
    joined = table.join(case.scores().select("id", "split"), on="id")
    x = joined.drop("id", "y", "split").cast({pl.String: pl.Categorical})
    y, train = joined["y"].to_numpy(), (joined["split"] == "train").to_numpy()
    theirs = HistGradientBoostingClassifier(max_depth=3, max_iter=done.summary["trees"])
    scores = theirs.fit(x.filter(train), y[train]).predict_proba(x.filter(~train))[:, 1]
    assert done.metrics["bank"]["validation"]["auc"] > roc_auc_score(y[~train], scores) - 0.005
    assert done.summary["trees"] == len(done.summary["losses"]) - 10  # it stopped early


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    case = awkward(tmp_path_factory.mktemp("trees"), rows=600)
    case.tables["telco"] = case.tables["telco"].rename({"x1": "secret_column"})
    options = {"trees": 8, "row_share": 0.6, "top_share": 0.2, "column_share": 0.8}
    with recorded() as recording:
        done = case.run(**options)
    return case, done, recording, plan(load_job(case.job(**options)), Circumstances("bank", True))


def test_all_that_is_sent_is_declared(trained):
    _, _, recording, planned = trained
    assert recording.undeclared(planned) == []
    needed = ["shared-nodes", "gradient-sampling"], ["split-sides"]
    assert tuple([x.name for x in planned.leaves_from(p)] for p in ("bank", "telco")) == needed


def test_the_guest_never_gets_a_hosts_thresholds_or_names(trained):
    case, _, recording, _ = trained
    stored = b"".join(file.read_bytes() for file in (case.out / "bank").iterdir())
    seen, forest = recording.bytes_to("bank") + stored, model_of(case, "telco")["forest"]
    assert forest["cuts"] and not any(word in seen for word in (b"secret_c", b"tariff", b"gold"))
    for edge in (edge for bins in forest["bins"] for edge in bins.get("edges", [])):
        assert np.float64(edge).tobytes() not in seen and repr(edge).encode() not in seen


def test_a_host_gets_only_fresh_ciphertexts_and_nodes(trained):
    *_, recording, _ = trained
    digits = np.frombuffer(b"".join(m.body.digits for m in recording.of(steps.GRADIENTS)), np.uint8)
    assert len(np.unique(digits.reshape(-1, 512), axis=0)) == len(digits) // 512
    assert abs(np.unpackbits(digits).mean() - 0.5) < 0.002
    in_clear = {
        m.body.dtype for m in recording if m.receiver == "telco" and hasattr(m.body, "dtype")
    }
    assert in_clear == {"uint8", "uint16", "int64"}
    assert [m.body.scope for m in recording.of(steps.TURN)] == [*"45678", ""]
    for message in recording.of(steps.NODES):
        nodes = from_tensor(message.body, np.uint16)
        assert (
            nodes.max() < 8
            and np.unique(nodes[nodes > 0], return_counts=True)[1].min(initial=40) >= 40
        )


def test_training_batch_and_online_scores_agree(trained):
    case, done, *_ = trained
    expected = case.scores()["score"].to_numpy()
    with recorded() as recording:
        np.testing.assert_allclose(predicted(case)["score"], expected, atol=1e-12)
    assert len(recording.of(steps.ALL_SIDES)) == 1
    online = scored_online(case, case.tables["bank"]["id"][:50].to_list())
    np.testing.assert_allclose(online.columns["score"], expected[:50], atol=1e-12)
    measured = fedloom.evaluate(case.out, data=case.write(), in_process=True).metrics["bank"]
    assert measured["validation"]["auc"] > measured["alone"]["auc"]
    assert sum(done.summary["importance_by_party"].values()) == pytest.approx(1)
    assert "tariff" in (case.out / "telco" / "report.html").read_text()


def test_unseen_categories_and_unmatched_ids(trained):
    old, *_ = trained
    case = Vertical(old.folder, dict(old.tables), "trees").change("telco", tariff=["new"] * 600)
    case.tables["telco"] = case.tables["telco"][5:]
    assert predicted(case)["score"].is_null().to_list() == [True] * 5 + [False] * 595
    scores = predicted(case, fallback=True)["score"].to_numpy()
    online = scored_online(case, case.tables["bank"]["id"][:8].to_list(), fallback=True)
    np.testing.assert_allclose(online.columns["score"], scores[:8], atol=1e-12)
    assert online.own_model == [True] * 5 + [False] * 3


def test_useless_columns_are_left_out_and_one_class_is_refused(tmp_path):
    case = awkward(tmp_path).change("telco", same=[7] * 400, none=[None] * 400)
    case.tables["bank"] = case.tables["bank"].select("id", "y")
    assert fedloom.check(case.job(trees=5)).would_run
    notes = " ".join(case.run(trees=5).summary["notes"]["telco"])
    assert "`same` is constant" in notes and "`none` is empty" in notes
    np.testing.assert_allclose(predicted(case)["score"], case.scores()["score"])
    with pytest.raises(fedloom.FedloomError, match=r"^bank: the first 3 trees use only"):
        case.run(trees=3)
    with pytest.raises(fedloom.FedloomError, match=r"^bank: .*only one class"):
        case.change("bank", y=[1] * 400).run()


@given(st.lists(st.integers(0, 25), min_size=3, max_size=12))
def test_no_two_sums_that_the_guest_gets_differ_by_a_few_rows(counts):
    bins = Ranges(kind="numeric", name="x", edges=tuple(range(len(counts) - 2)))
    cuts = candidates(
        Binned([bins], np.zeros((0, 1))), np.array(counts), np.array([0]), Limits(1, 10)
    )
    sides = [{*range(c.low, c.high), *[len(counts) - 1] * c.blank} for c in cuts]
    for a in sides:
        for b in [*sides, set(), set(range(len(counts)))]:
            assert not 0 < sum(counts[code] for code in a ^ b) < 10


def test_a_killed_host_goes_on_from_its_last_tree(tmp_path):
    case, leave = awkward(tmp_path), {"leave": ["shared-nodes", "split-sides"]}
    case.run(trees=30)
    with Deployment(tmp_path / "f", ["bank", "telco"]) as federation:
        file = federation.start().file_for(case.job(trees=30), bank=leave, telco=leave)
        submitting = launch(
            "submit", file, "--as", federation.folders["bank"], "--out", tmp_path / "x"
        )
        read_until(submitting, "tree 6:")
        federation.daemons["telco"].children()[0].kill()
        errors = submitting.communicate(timeout=100)[1]
    assert submitting.returncode == 0 and "attempt 2" in errors, errors
    assert read(tmp_path / "x" / "bank" / "scores.csv").equals(case.scores())


@pytest.mark.parametrize("kind", ["trees", "scorecard"])
def test_the_demo(tmp_path, kind):
    done = command("demo", kind, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    together, alone = next(x for x in done.stdout.splitlines() if x.startswith("AUC")).split()[1:]
    assert float(together) > 0.97 > float(alone)

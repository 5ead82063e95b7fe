"""Scorecards, against plain arithmetic on the joined table."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import fedloom
from fedloom.inputs import load_job
from fedloom_algorithms.registry import plan
from fedloom_algorithms.scorecard.merging import Counted, merge
from fedloom_core.runtime.plan import Circumstances
from support.recording import recorded
from support.stored import predicted, scored_online
from support.tables import made_up, read

ROWS = 1500
OVERRIDES = {"X1": [0, -1], "tariff": [["Gold", "tin"]]}


def job_of(case, **options):
    job = case.job(**options)
    job["parties"]["telco"]["bins"] = OVERRIDES
    return job


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    case, rng = made_up(tmp_path_factory.mktemp("card"), rows=ROWS), np.random.default_rng(1)
    y, x = case.tables["bank"]["y"].to_numpy(), case.tables["telco"]["x0"].to_numpy()
    case.algorithm = "scorecard"
    case.change(
        "telco",
        x0=np.where(rng.random(ROWS) < 0.03 + 0.1 * y, None, x).tolist(),
        x1=rng.normal(size=ROWS) + y - 1,
        tariff=np.array(["gold", "tin", "iron", "lead"])[(3 * rng.random(ROWS) + y).astype(int)],
        noise=rng.integers(2, size=ROWS),
    )
    with recorded() as recording:
        done = fedloom.run(job_of(case, reasons=2, validation=0), case.out, in_process=True)
    return case, done, recording


def rows_in(label, column):
    """From the words in points.csv."""
    found = np.zeros(len(column), bool)
    for part in label.split("; "):
        if part == "(blank)":
            found |= column.is_null().to_numpy()
        elif column.dtype == pl.String:
            found |= column.to_numpy() == part.lower()
        else:
            limits = dict(bound.rsplit(" ", 1) for bound in part.split(", "))
            low, high = float(limits.get("above", "-inf")), float(limits.get("up to", "inf"))
            found |= (column.to_numpy() > low + 1e-12) & (column.to_numpy() <= high + 1e-12)
    return found


def by_hand(case, figure):
    """Each row's figure in each column, by its code, from the parties' points tables."""
    found = {}
    for party, table in case.tables.items():
        for line in read(case.out / party / "points.csv").drop_nulls("code").iter_rows(named=True):
            rows = rows_in(line["bin"], table[line["column"]])
            found.setdefault(line["code"], np.full(ROWS, np.nan))[rows] = line[figure]
    return found


def test_weights_of_evidence_equal_a_plaintext_calculation(trained):
    case, *_ = trained
    y, values = case.tables["bank"]["y"].to_numpy() == 1, by_hand(case, "iv")
    for code, weights in by_hand(case, "woe").items():
        information = 0
        for weight in np.unique(weights):
            good, bad = ((weights[labels] == weight).mean() for labels in (~y, y))
            assert weight == pytest.approx(math.log(good / bad), abs=1e-12)
            information += (good - bad) * weight
        assert information == pytest.approx(values[code][0]) and information >= 0.02


def test_the_model_is_scikit_learns_on_those_weights_and_the_points_add_up(trained):
    case, done, _ = trained
    x, y = scale(np.column_stack([*by_hand(case, "woe").values()])), case.tables["bank"]["y"]
    scores, pooled = case.scores(), LogisticRegression(tol=1e-10).fit(x, y).predict_proba(x)[:, 1]
    np.testing.assert_allclose(scores["score"], pooled, atol=1e-3)
    odds = (1 - scores["score"].to_numpy()) / scores["score"].to_numpy()
    np.testing.assert_allclose(scores["points"], 600 + 20 * np.log2(odds / 50))
    base = read(case.out / "bank" / "points.csv")["points"][0]
    np.testing.assert_allclose(scores["points"], base + sum(by_hand(case, "points").values()))
    figures, classes = (
        done.metrics["bank"]["train"],
        [scores["score"].filter(y == k) for k in (0, 1)],
    )
    assert figures["ks"] == pytest.approx(ks_2samp(*classes).statistic)
    assert figures["gini"] == pytest.approx(2 * figures["auc"] - 1)


def test_bins_are_monotonic_or_the_owners_and_noise_is_left_out(trained):
    case, done, _ = trained
    table = read(case.out / "telco" / "points.csv")
    lines = {name: group for (name,), group in table.group_by("column", maintain_order=True)}
    assert lines["x1"]["bin"].to_list() == ["up to -1", "above -1, up to 0", "above 0"]
    assert any("Gold; tin" in label for label in lines["tariff"]["bin"])
    assert lines["x0"]["bin"][-1] == "(blank)" and lines["x0"]["rows"][:-1].min() >= ROWS / 20
    assert len(set(np.sign(np.diff(lines["x0"]["woe"][:-1])))) == 1
    assert "Column `noise` is not selected, so it is left out." in done.summary["notes"]["telco"]


def test_reasons_are_the_costliest_columns_and_a_hosts_are_opaque(trained):
    case, _, recording = trained
    costs = {code: points.max() - points for code, points in by_hand(case, "points").items()}
    expected = [sorted(costs, key=lambda code: -costs[code][row])[:2] for row in range(40)]
    scores = predicted(case)
    assert [list(row) for row in scores.select("reason_1", "reason_2").rows()[:40]] == expected
    np.testing.assert_allclose(scores["points"], case.scores()["points"])
    assert scored_online(case, scores["id"][:40].to_list()).reasons == expected
    stored = b"".join(file.read_bytes() for file in (case.out / "bank").iterdir())
    assert not any(word in recording.bytes_to("bank") + stored for word in (b"tariff", b"Gold"))


def test_all_that_is_sent_is_declared_and_needs_leave(trained):
    case, _, recording = trained
    planned = plan(load_job(case.job(reasons=2)), Circumstances("bank", True))
    assert recording.undeclared(planned) == []
    assert [leave.name for leave in planned.leaves] == ["bin-weights", "reason-codes"]
    with pytest.raises(fedloom.FedloomError, match=r"^telco: every member would see the `bins`"):
        fedloom.submit(job_of(case), node=case.folder)


def test_without_a_coordinator_the_points_still_add_up(tmp_path):
    case = made_up(tmp_path, rows=ROWS, widths=(2, 2))
    case.algorithm = "scorecard"
    assert fedloom.check(case.job()).would_run
    case.run(protocol="two-party", epochs=3)
    base = read(case.out / "bank" / "points.csv")["points"][0]
    np.testing.assert_allclose(
        case.scores()["points"], base + sum(by_hand(case, "points").values())
    )


def test_mistakes_are_named(tmp_path):
    case = made_up(tmp_path, classes=3)
    case.algorithm = "scorecard"
    with pytest.raises(fedloom.FedloomError, match=r"^bank: a scorecard is for two classes"):
        case.run()
    job = case.change("bank", y=[0, 1] * 200).job()
    job["parties"]["telco"]["bins"] = {"x0": [["a"]]}
    with pytest.raises(fedloom.FedloomError, match=r"^telco: its owner's `bins` do not fit"):
        fedloom.run(job, case.out, in_process=True)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=2), st.booleans())
def test_no_group_is_small_or_of_one_class(counts, is_fixed):
    negatives, positives = np.array(counts).T
    assume(min(negatives.sum(), positives.sum()) >= 5)
    groups = np.array(
        merge(Counted(negatives + positives, positives, True, is_fixed), 10, 0).groups
    )
    for group in set(groups) - {-1}:
        good, bad = negatives[groups == group].sum(), positives[groups == group].sum()
        assert good and bad and good + bad >= 10

"""The federated model is the one that scikit-learn fits on the joined table."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from support.pooled import distance_from_pooled, joined
from support.tables import Vertical, made_up, real

MOTOR = {"idx": "id", "motor_speed": "y"}


@pytest.mark.parametrize(
    ("dataset", "algorithm", "hosts", "names"),
    [
        ("breast", "logistic", ["host"], {}),
        ("default_credit", "logistic", ["host"], {}),
        ("ionosphere", "logistic", ["host"], {"sid": "id", "label": "y"}),
        ("vehicle", "logistic", ["host"], {}),
        ("motor", "linear", ["host"], MOTOR),
        ("motor", "linear", ["host_1", "host_2"], MOTOR),
        ("dvisits", "poisson", ["host"], {"doctorco": "y"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_real_data_through_real_processes(shared, tmp_path, dataset, algorithm, hosts, names):
    case = real(tmp_path, shared / "data" / dataset, algorithm, hosts, names)
    result = case.run(in_process=False)
    assert result.rows == len(set.intersection(*(set(t["id"]) for t in case.tables.values())))
    assert result.summary["converged"] and not result.summary["notes"].get("host")
    assert distance_from_pooled(case) < 1e-3


def test_real_text_columns_and_blanks(shared, tmp_path):
    (file,) = (shared / "data" / "telco_churn").glob("*.csv")
    table = pl.read_csv(file, null_values=" ").rename({"customerID": "id", "Churn": "y"})
    theirs = table.columns[7:16]
    case = Vertical(tmp_path, {"bank": table.drop(theirs), "telco": table.select("id", *theirs)})
    assert case.run().summary["positive_class"] == "Yes"
    assert distance_from_pooled(case) < 1e-3


@pytest.mark.parametrize(
    ("algorithm", "classes"), [("logistic", 2), ("logistic", 3), ("linear", 2), ("poisson", 2)]
)
def test_two_hosts(tmp_path, algorithm, classes):
    case = made_up(tmp_path, algorithm, widths=(2, 3, 3), classes=classes)
    case.run(l2=5)
    assert distance_from_pooled(case, l2=5) < 1e-3


def test_rows_too_wide_for_one_plaintext_under_a_longer_key(tmp_path):
    case = made_up(tmp_path, "linear", rows=600, widths=(2, 45))
    case.run(key_bits=3072, validation=0)
    assert distance_from_pooled(case) < 1e-3


def test_raw_columns_of_any_scale_and_a_guest_with_none(tmp_path):
    case = made_up(tmp_path)
    x = case.tables["telco"]
    case.change(
        "telco",
        x0=1e6 + 2e5 * x["x0"],
        x1=[None if row % 9 == 0 else 1e-9 * value for row, value in enumerate(x["x1"])],
        x2=np.select([x["x2"] < -0.5, x["x2"] > 0.5], ["north", "south"], "east"),
        copy=x["x3"],
        constant=[4] * 400,
    )
    case.tables["bank"] = case.tables["bank"].select("id", "y")
    notes = " ".join(case.run().summary["notes"]["telco"])
    assert "`copy` is a copy of `x3`" in notes and "`constant` is constant" in notes
    assert distance_from_pooled(case) < 1e-3


@pytest.mark.parametrize("protocol", ["exact", "coordinated", "two-party"])
def test_amounts_in_the_hundreds_of_thousands(tmp_path, protocol):
    case = made_up(tmp_path, "linear")
    case.change("bank", y=4e5 + 1e5 * case.tables["bank"]["y"]).run(protocol=protocol)
    assert distance_from_pooled(case) < 1e-3


@pytest.mark.parametrize("scale", [1, 3e5])
def test_counts_with_an_exposure(tmp_path, scale):
    case, rng = made_up(tmp_path, "poisson"), np.random.default_rng(1)
    exposure = rng.uniform(0.05, 4, 400)
    y = rng.poisson(scale * exposure * np.exp(case.tables["telco"]["x0"].to_numpy()))
    case.guest_settings = {"exposure": "exposure"}
    case.change("bank", y=y, exposure=exposure).run()
    assert distance_from_pooled(case) < 1e-3


def test_classes_that_can_be_separated(tmp_path):
    case = made_up(tmp_path)
    case.change("bank", y=case.tables["telco"]["x0"] + case.tables["bank"]["x0"] > 0).run(l2=0.01)
    assert distance_from_pooled(case, l2=0.01) < 1e-3


def test_the_reported_figures_are_scikit_learns(tmp_path):
    case = made_up(tmp_path)
    figures = case.run().metrics["bank"]
    blocks, y, train = joined(case)
    alone = LogisticRegression(tol=1e-10).fit(blocks["bank"][train], y[train])
    score = case.scores()["score"].to_numpy()
    for name, rows, p in (
        ("train", train, score),
        ("validation", ~train, score),
        ("alone", ~train, alone.predict_proba(blocks["bank"])[:, 1]),
    ):
        expected = {
            "auc": metrics.roc_auc_score(y[rows], p[rows]),
            "log_loss": metrics.log_loss(y[rows], p[rows]),
            "accuracy": metrics.accuracy_score(y[rows], p[rows] > 0.5),
        }
        assert figures[name] == pytest.approx(expected, abs=1e-4)

import re
from unittest import mock

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression

import fedloom
from fedloom_core.data.writer import write_csv
from fedloom_core.report import pages
from support.tables import made_up


def in_other_units(case):
    rng, bank, telco = np.random.default_rng(1), case.tables["bank"], case.tables["telco"]
    income = (40_000 + 9_000 * bank["x0"]).scatter([3, 4], None)
    plan = np.where(telco["x1"] > 0.5, "gold", rng.choice(["basic", "plus"], len(telco)))
    opened = (19_000 + 300 * bank["x1"]).cast(pl.Int32).cast(pl.Date)
    return case.change("bank", x0=income, x1=opened).change(
        "telco", x0=telco["x0"] / 1000 - 5, plan=plan
    )


def by_hand(coefficients, tables):
    """A total score, as a reviewer would add it up from the files."""
    total = 0
    for term in coefficients.iter_rows(named=True):
        values = tables[term["party"]].get_column(term["column"], default=pl.Series([1.0]))
        values = values.to_physical()  # a date's is its days since 1970
        values = (
            values == term["category"] if term["category"] else values.fill_null(term["mean"] or 0)
        )
        total = total + term["coefficient"] * values.to_numpy()
    return total


@pytest.mark.parametrize(
    ("algorithm", "classes", "options", "link"),
    [
        ("logistic", 2, {"protocol": "two-party"}, expit),
        ("logistic", 3, {}, lambda z: softmax(z, axis=1)),
        ("poisson", 2, {}, np.exp),
    ],
)
def test_coefficients_give_the_scores_from_raw_values(tmp_path, algorithm, classes, options, link):
    case = in_other_units(made_up(tmp_path, algorithm, rows=600, classes=classes))
    if algorithm == "poisson":
        case.change("bank", y=case.tables["bank"]["y"] * 8)
    result = case.run(epochs=3, **options)
    by_class = result.coefficients().partition_by("class")
    z = np.column_stack([by_hand(frame, case.tables) for frame in by_class])
    np.testing.assert_allclose(link(z), result.scores().drop("id", "split"), rtol=1e-5)
    assert re.search(
        r"each day since 1970\)</td><td[^>]*>202\d-", result.report().read_text("utf-8")
    )
    # By itself, a host has the true unit only where the guest has not rescaled the model.
    assert result.coefficients("telco")["unit"].is_null().all() == bool(options)
    if classes == 3:
        assert result.coefficients("telco")["class"][:2].to_list() == ["class 1", "class 2"]


def test_linear_coefficients_are_scikit_learns_and_scoring_gives_frames_too(tmp_path):
    case = made_up(tmp_path, "linear")
    case.change("bank", x0=case.tables["bank"]["x0"] * 50 + 7, y=case.tables["bank"]["y"] * 300 + 9)
    ids = [f"{row:05d}" for row in range(400)]
    result = case.change("bank", id=ids).change("telco", id=ids).run(l2=0, validation=0)
    x = np.hstack([table.drop("id", "y", strict=False) for table in case.tables.values()])
    pooled = LinearRegression().fit(x, y := case.tables["bank"]["y"])
    is_intercept, found = pl.col("column") == "(intercept)", result.coefficients()
    np.testing.assert_allclose(found.filter(~is_intercept)["coefficient"], pooled.coef_, atol=0.01)
    assert found.filter(is_intercept)["coefficient"].sum() == pytest.approx(
        pooled.intercept_, abs=0.1
    )
    r2 = result.metrics_frame().filter(party="bank", split="train")["r2"].item()
    assert r2 == pytest.approx(pooled.score(x, y))
    assert result.history()["loss"].to_list() == result.summary["losses"]

    scored = fedloom.predict(case.out, data=case.write(), out=tmp_path / "new.csv", in_process=True)
    assert scored.scores()["id"].to_list() == result.scores()["id"].to_list() == ids
    assert scored.history().is_empty() and scored.metrics_frame().is_empty()
    assert "new.csv" in scored._repr_html_()
    with pytest.raises(fedloom.FedloomError, match=r"no report\.html"):
        scored.report()


def test_cells_that_were_defused_come_back_as_they_were(tmp_path):
    ids = ["=1+1", "@me", "-x", "+49 30 1", "'quoted", "'", "-5", "'-5", "007", "NA", "a\nb"]
    scores = np.array([np.nan, -np.inf, *[0.1] * 9])
    write_csv(tmp_path / "s.csv", {"id": ids, "score_=a": scores})
    assert "'=1+1" in (tmp_path / "s.csv").read_text()
    found = fedloom.Result({}, (tmp_path / "s.csv",)).scores()
    assert found.to_dict(as_series=False) == {"id": ids, "score_=a": [None, *scores[1:]]}


def test_a_result_with_no_files_still_shows_and_says_what_it_lacks():
    result = fedloom.Result({"algorithm": "linear", "rows": 1234, "metrics": {}}, ())
    assert "1,234" in result._repr_html_()
    with pytest.raises(fedloom.FedloomError, match="`out`"):
        result.scores()


def test_a_fault_in_the_report_costs_only_the_report(tmp_path):
    with mock.patch.object(pages, "render", side_effect=ZeroDivisionError):
        result = made_up(tmp_path, "linear").run(epochs=1)
    assert result.scores().height == 400 and not list(tmp_path.rglob("*report*.html"))
    assert "report.html could not be written" in result.summary["notes"]["telco"][0]


def test_matching_alone_writes_no_report(tmp_path):
    parties = {name: {"data": str(file)} for name, file in made_up(tmp_path).write().items()}
    result = fedloom.run({"algorithm": "psi", "parties": parties}, tmp_path / "o", in_process=True)
    assert {file.name for file in result.files} == {"intersection.csv", "summary.json"}

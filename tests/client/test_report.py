"""Reports as a reviewer gets them: from whole jobs, in a real browser."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import brier_score_loss, roc_auc_score

import fedloom
from support import sites
from support.browser import browser, visiting  # noqa: F401
from support.tables import made_up

# ruff: noqa: F811

COLUMN = "</td><script>alert(1)</script>{{ 7*7 }}"
CONSTANT = "<img src=missing.png onerror=alert(2)>"
CATEGORIES = ["<svg onload=alert(3)>", "&lt;b&gt; \"'", "=1+1"]
CLASSES = ["</style><style>*{color:red}", "<iframe src=missing.html>"]
SECRET = "only_the_telco_knows"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    case, rng = made_up(tmp_path_factory.mktemp("hostile")), np.random.default_rng(0)
    y = np.array(CLASSES)[case.tables["bank"]["y"]]
    case.change("bank", y=y, **{COLUMN: rng.choice(CATEGORIES, 400), CONSTANT: [1] * 400})
    case.change("telco", **{SECRET: rng.normal(size=400), f"{SECRET}_too": [1] * 400})
    return case, fedloom.run(case.job() | {"name": "risk"}, case.out, in_process=True)


def figure(page, title):
    return page.locator("figure", has=page.get_by_role("heading", name=title, exact=True))


def cells(page, title):
    return [
        row.locator("td").all_inner_texts() for row in figure(page, title).locator("tbody tr").all()
    ]


def read(browser, result, party):
    """The text of a report, and the number of curves in each of its charts."""
    with visiting(browser, result.report(party).as_uri()) as tab:
        charts = {
            chart.get_attribute("aria-label"): chart.locator("g:not(.guide) polyline").count()
            for chart in tab.page.get_by_role("img").all()
        }
        assert not tab.complaints
        return tab.page.inner_text("body"), charts


def test_names_stay_text_and_the_page_asks_for_nothing(browser, hostile):
    with visiting(browser, url := hostile[1].report().as_uri()) as tab:
        rows, text = cells(tab.page, "By column, strongest first"), tab.page.inner_text("body")
        assert {row[1] for row in rows if row[0] == COLUMN} == set(CATEGORIES)
        assert CONSTANT in text and f"positive: “{CLASSES[1]}”" in text
        assert tab.page.locator("script, img, iframe, link, [onload], body style").count() == 0
        assert (tab.requests, tab.complaints) == ([url], [])


def test_the_policy_would_stop_a_script_and_lets_the_stylesheet_through(browser, hostile, tmp_path):
    page = hostile[1].report().read_text(encoding="utf-8")
    spoilt = page.replace("<main>", "<script>document.title = 'ran'</script><main>")
    (tmp_path / "spoilt.html").write_text(spoilt, encoding="utf-8")
    with visiting(browser, (tmp_path / "spoilt.html").as_uri()) as tab:
        assert tab.page.title() == "risk: report for bank"
        assert tab.page.evaluate("getComputedStyle(document.body).maxWidth") == "920px"


def test_it_fits_a_phone_and_prints(browser, hostile):
    phone = {"width": 360, "height": 700}
    with visiting(browser, hostile[1].report().as_uri(), viewport=phone) as tab:
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360
        assert 2 <= tab.page.pdf(format="A4").count(b"/Type /Page\n") <= 6


def test_the_figures_and_the_drawn_roc_are_those_of_the_scores(browser, hostile):
    case, result = hostile
    held = case.scores().join(case.tables["bank"], "id").filter(split="validation")
    y, score = (held["y"] == CLASSES[1]).to_numpy(), held["score"].to_numpy()
    auc, ks = roc_auc_score(y, score), ks_2samp(score[y], score[~y]).statistic
    with visiting(browser, result.report().as_uri()) as tab:
        together, alone = cells(tab.page, "Ranking")
        points = figure(tab.page, "ROC").locator("g.series-0 polyline").get_attribute("points")
    shown = [float(together[k]) for k in (1, 2, 5)]
    assert shown == pytest.approx([2 * auc - 1, ks, brier_score_loss(y, score)], abs=1e-4)
    assert float(alone[1]) == pytest.approx(
        2 * result.metrics["bank"]["alone"]["auc"] - 1, abs=1e-4
    )
    xy = np.array([point.split(",") for point in points.split()], float)
    false, true = ((xy - xy[0]) / (xy[-1] - xy[0])).T
    assert np.trapezoid(true, false) == pytest.approx(auc, abs=0.002)


def test_each_report_holds_only_what_its_party_knows(browser, hostile):
    case, result = hostile
    (bank, charts), (telco, none) = (read(browser, result, party) for party in case.tables)
    assert charts == {"ROC": 2, "KS": 2, "Calibration": 2, "Lift": 2, "Loss": 1} and not none
    assert SECRET not in bank and f"{SECRET}_too is constant" in telco
    assert not any(word in telco for word in [COLUMN, CONSTANT, *CLASSES, *CATEGORIES, "AUC"])
    for facts in fedloom.explain(case.job()).learns.values():
        assert all(fact in bank and fact in telco for fact in facts)


def test_with_no_validation_rows_and_a_unit_that_the_host_lacks_it_says_so(browser, tmp_path):
    result = made_up(tmp_path, "linear", widths=(3, 3, 3)).run(validation=0)
    bank, charts = read(browser, result, "bank")
    assert "No rows were held out" in bank and charts == {"Calibration": 1, "Errors": 1, "Loss": 1}
    assert "Each host (telco, shop) gave leave\npairwise-matches" in bank
    assert "in standard deviations of the label" in read(browser, result, "telco")[0]


def test_a_horizontal_report_has_its_rounds(browser, tmp_path):
    result = sites.made_up(tmp_path, rows=(60, 60, 60)).run(rounds=3, alone=True)
    text, charts = read(browser, result, "b")
    assert charts == {"Calibration": 2, "Top choices": 2, "Loss": 2, "Accuracy": 1}
    assert "b alone" in text and "a alone" not in text
    assert result.history()["round"].to_list() == [1, 2, 3]


def test_each_pvfed_party_is_judged_on_its_own_task(browser, tmp_path):
    case = made_up(tmp_path)
    job = case.change("telco", y=case.tables["bank"]["x0"] * 1000).job(epochs=1, rounds=1)
    job["algorithm"], job["parties"]["telco"]["label"] = "pvfed", "y"
    result = fedloom.run(job, case.out, in_process=True)
    assert read(browser, result, "bank")[1]["ROC"] == 2
    assert read(browser, result, "telco")[1] == {"Calibration": 2, "Errors": 2, "Loss": 2}
    assert result.history().columns == ["round", "loss", "alone_loss"]
    assert result.scores("telco").filter(pl.col("score").abs() > 10).height
    with pytest.raises(fedloom.FedloomError, match="name one of bank, telco"):
        result.scores()


def test_only_the_source_of_a_transfer_has_figures(browser, tmp_path):
    case = made_up(tmp_path)
    case.algorithm = "transfer"
    result = case.run(epochs=1, rounds=2, columns=3)
    (_, source), (text, target) = (read(browser, result, party) for party in case.tables)
    assert (source["ROC"], source["Steps"]) == (2, 1)
    assert target == {"Spread": 1, "Steps": 1} and "AUC" not in text
    assert result.history()["weight_change"].gt(0).to_list() == [True, True]


def test_a_notebook_shows_a_result_as_text_and_leaves_its_page_alone(browser, hostile, tmp_path):
    page = f"<!doctype html><meta charset=utf-8><h3 id=theirs>x</h3>{hostile[1]._repr_html_()}"
    (tmp_path / "notebook.html").write_text(page, encoding="utf-8")
    with visiting(browser, url := (tmp_path / "notebook.html").as_uri()) as tab:
        auc = hostile[1].metrics["bank"]["validation"]["auc"]
        assert cells(tab.page, "Metrics")[1][:3] == ["bank", "validation", f"{auc:.4f}"]
        assert CONSTANT in tab.page.inner_text("body")
        assert tab.page.evaluate("getComputedStyle(theirs).marginTop") != "0px"
        assert (tab.requests, tab.complaints) == ([url], [])

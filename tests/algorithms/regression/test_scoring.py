"""Scoring new files with a stored model."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

import fedloom
from support.tables import Vertical, made_up, read


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    case = made_up(tmp_path_factory.mktemp("trained"))
    case.change("telco", plan=["basic", "gold"] * 200).run()
    return case


def predict(model, folder, tables):
    files = Vertical(folder, tables).write("-new")
    fedloom.predict(model, data=files, out=folder / "scores.csv", in_process=True)
    return read(folder / "scores.csv")


@pytest.mark.parametrize(
    ("algorithm", "shape", "options"),
    [
        ("logistic", {}, {"protocol": "two-party"}),
        ("logistic", {"classes": 3, "widths": (2, 3, 3)}, {}),
        ("linear", {}, {}),
        ("poisson", {}, {}),
    ],
)
def test_a_stored_model_gives_the_trainings_scores(tmp_path, algorithm, shape, options):
    case = made_up(tmp_path, algorithm, **shape)
    case.run(epochs=4, **options)
    scores = predict(case.out, tmp_path, case.tables | {"bank": case.tables["bank"].drop("y")})
    assert scores.columns == case.scores().drop("split").columns
    np.testing.assert_allclose(scores.drop("id"), case.scores().drop("id", "split"), atol=1e-8)


def test_rows_keep_their_order_and_a_missing_one_gets_a_note(trained, tmp_path):
    bank, telco = trained.tables["bank"][[9, 3, 5]], trained.tables["telco"][[5, 9, 77]]
    scores = predict(trained.out, tmp_path, {"bank": bank, "telco": telco[:, ::-1]})
    assert scores["id"].to_list() == bank["id"].to_list()
    assert scores["note"].to_list() == [None, "telco lacks this id", None]
    known = trained.scores()["score"]
    assert scores["score"].to_list() == [pytest.approx(known[9]), None, pytest.approx(known[5])]


def test_a_blank_and_a_new_category_count_as_the_training_mean(trained, tmp_path):
    bank, telco = trained.tables["bank"][:1], trained.tables["telco"][:1]
    rules = json.loads((trained.out / "telco" / "model.json").read_text())["encoding"]["columns"]

    def log_odds(x0, plan):
        changed = telco.with_columns(x0=pl.lit(x0, pl.Float64), plan=pl.lit(plan))
        p = predict(trained.out, tmp_path, {"bank": bank, "telco": changed})["score"][0]
        return np.log(p / (1 - p))

    levels = rules[-1]["levels"]
    mean = sum(level["share"] * log_odds(rules[0]["mean"], level["label"]) for level in levels)
    assert log_odds(None, "platinum") == pytest.approx(mean, abs=1e-8)


def test_a_missing_column_is_named(trained, tmp_path):
    tables = trained.tables | {"telco": trained.tables["telco"].drop("x2")}
    with pytest.raises(fedloom.FedloomError, match=r"^telco: .*no column `x2`"):
        predict(trained.out, tmp_path, tables)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"job": "20200101-000000-abcdef"}, "comes from another job"),
        ({"format": 2}, "format 2.*upgrade fedloom"),
        ({"weights": None}, "missing or damaged"),
    ],
)
def test_a_part_that_does_not_belong_is_refused(trained, tmp_path, change, message):
    file = shutil.copytree(trained.out, tmp_path / "model") / "telco" / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(fedloom.FedloomError, match=f"^telco: .*{message}"):
        predict(tmp_path / "model", tmp_path, trained.tables)


def test_each_folder_holds_only_its_partys_part(trained):
    assert not (trained.out / "telco" / "scores.csv").exists()
    assert json.loads((trained.out / "telco" / "model.json").read_text())["response"] is None
    assert "gold" not in (trained.out / "bank" / "model.json").read_text()


@pytest.mark.parametrize("spelling", [("-1", "1"), ("1", "2"), ("no", "Yes"), ("False", "True")])
def test_every_spelling_of_two_classes_gives_the_same_model(trained, tmp_path, spelling):
    case = Vertical(tmp_path, dict(trained.tables))
    result = case.change("bank", y=np.take(spelling, trained.tables["bank"]["y"])).run()
    assert result.summary["positive_class"] == spelling[1]
    np.testing.assert_allclose(case.scores()["score"], trained.scores()["score"], atol=1e-6)


def test_the_positive_class_can_be_named(trained, tmp_path):
    case = Vertical(tmp_path, dict(trained.tables), guest_settings={"positive": 0})
    assert case.run().summary["positive_class"] == "0"
    np.testing.assert_allclose(1 - case.scores()["score"], trained.scores()["score"], atol=1e-6)

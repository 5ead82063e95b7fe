"""A model from the check before it to its retirement."""

import shutil
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import tomli_w
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

import fedloom
from fedloom_algorithms.blocks.drift import deciles, stability_index
from support.deployment import command
from support.pooled import distance_from_pooled
from support.sites import made_up as made_up_sites
from support.tables import Vertical, made_up, read


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    case = made_up(tmp_path_factory.mktemp("trained"), rows=500)
    case.result = fedloom.run(case.job() | {"name": "risk"}, case.out, in_process=True)
    return case


def predict(model, folder, tables, **settings):
    files, out = Vertical(folder, tables).write("-new"), folder / "scores.csv"
    return fedloom.predict(model, data=files, out=out, in_process=True, **settings), read(out)


def test_each_part_has_a_manifest_with_the_others_hash(trained):
    bank, telco = sorted(fedloom.models.show(trained.out), key=lambda part: part.party)
    assert bank.parts == telco.parts and len(set(bank.parts.values())) == 2
    assert (bank.name, bank.job, bank.format) == ("risk", trained.result.job, 1)
    assert list(telco.columns) == ["x0", "x1", "x2", "x3"] and bank.data != telco.data
    assert not telco.metrics and not telco.deciles
    assert "risk" in command("models", "list", trained.out).stdout
    assert bank.parts["telco"] in "".join(command("models", "show", trained.out).stdout.split())


def test_an_export_scores_alike_and_holds_no_ids(trained, tmp_path):
    files = fedloom.models.export(trained.out, tmp_path / "copy")
    assert not any(b"person-" in file.read_bytes() for file in files)
    result, scores = predict(tmp_path / "copy", tmp_path, trained.tables)
    assert np.abs(scores["score"] - trained.scores()["score"]).max() < 1e-8
    assert result.summary["drift"] < 1e-9


def test_one_retired_or_changed_part_stops_the_model(trained, tmp_path):
    copy = shutil.copytree(trained.out, tmp_path / "copy")
    fedloom.models.retire(copy / "telco")
    with pytest.raises(fedloom.FedloomError, match="telco: it has retired the model `risk`"):
        predict(copy, tmp_path, trained.tables)
    fedloom.models.retire(copy, undo=True)
    assert predict(copy, tmp_path, trained.tables)[0].rows == 500
    (file := copy / "telco" / "model.json").write_text(file.read_text().replace("0.", "1.", 1))
    with pytest.raises(fedloom.FedloomError, match="telco: its part of the model is missing or"):
        predict(copy, tmp_path, trained.tables)


def test_unmatched_ids_can_get_the_guests_own_model(trained, tmp_path):
    bank, train = trained.tables["bank"], (trained.scores()["split"] == "train").to_numpy()
    x = bank.drop("id", "y").to_numpy()
    own = LogisticRegression(tol=1e-9).fit(scale(x[train]), bank["y"].filter(train))
    expected = own.predict_proba((x - x[train].mean(axis=0)) / x[train].std(axis=0))[:, 1]
    tables = trained.tables | {"telco": trained.tables["telco"][10:]}
    scores = predict(trained.out, tmp_path, tables, fallback=True)[1]
    assert np.abs(scores["score"][:10] - expected[:10]).max() < 1e-4
    assert np.abs(scores["score"] - trained.scores()["score"])[10:].max() < 1e-8
    assert scores["note"].str.contains("bank's own model").to_list() == [True] * 10 + [None] * 490


def test_evaluate_measures_later_labels_and_drift(trained, tmp_path):
    later = {n: t.with_columns(pl.col("^x.*$") * 4) for n, t in trained.tables.items()}
    scores = predict(trained.out, tmp_path, later)[1]["score"]
    later["bank"] = later["bank"].rename({"y": "outcome"})
    files = Vertical(tmp_path, later).write()
    result = fedloom.evaluate(trained.out, data=files, label="outcome", in_process=True)
    figures = result.metrics["bank"]
    assert figures["validation"]["auc"] == pytest.approx(
        roc_auc_score(later["bank"]["outcome"], scores)
    )
    assert figures["at_training"] == trained.result.metrics["bank"]["validation"]
    assert result.summary["drift"] > 0.25


def test_a_network_has_the_same_life(tmp_path):
    sites = made_up_sites(tmp_path)
    trained = sites.run(rounds=2, validation=0)
    result = fedloom.evaluate(sites.out, data={"d": tmp_path / "d.npz"})
    assert result.metrics["d"]["validation"] == pytest.approx(trained.metrics["d"]["train"])
    fedloom.models.retire(sites.out)
    with pytest.raises(fedloom.FedloomError, match="retired"):
        fedloom.predict(sites.out, data=tmp_path / "d.npz", out=tmp_path / "scores.csv")


def test_the_stability_index_is_the_textbooks():
    old, new = np.arange(1000.0), np.repeat(np.arange(50, 1000, 100), [10] * 5 + [90] * 5)
    expected = 5 * ((0.02 - 0.1) * np.log(0.2) + (0.18 - 0.1) * np.log(1.8))
    assert stability_index(deciles({"s": old}), {"s": new}) == pytest.approx(expected)
    assert stability_index(deciles({"s": old}), {"s": new[:100]}) is None


def test_out_of_time_validation_equals_separate_files(tmp_path):
    case = made_up(tmp_path, rows=420)
    days = [date(2025, 1, 1) + timedelta(day) for day in range(420)]
    job = case.job()
    case.change("bank", applied=[f"{day:%d/%m/%Y}" for day in days])
    by_column = case.run(validation_column="Applied", validation_from=days[300])
    scores = case.scores()
    assert scores["split"].to_list() == ["train"] * 300 + ["validation"] * 120
    case.tables["bank"] = case.tables["bank"].drop("applied")
    assert distance_from_pooled(case) < 1e-3

    for name, table in case.tables.items():
        table[:300].write_csv(tmp_path / f"{name}.csv")
        table[300:].write_csv(later := tmp_path / f"{name}-later.csv")
        job["parties"][name]["validation_data"] = later
    by_file = fedloom.run(job, case.out, in_process=True)
    assert np.abs(case.scores()["score"] - scores["score"]).max() < 1e-5
    assert by_file.metrics["bank"]["alone"] == pytest.approx(by_column.metrics["bank"]["alone"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"validation_column": "x0"}, "goes with one of"),
        ({"validation_column": "y", "validation_values": 1}, "cannot be the label"),
        ({"validation_column": "x0", "validation_from": 99}, "holds out no labelled row"),
        ({"validation_column": "x0", "validation_from": date(2025, 1, 1)}, "give a number"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(tmp_path, options, cause):
    with pytest.raises(fedloom.FedloomError, match=cause):
        made_up(tmp_path).run(**options)


def test_check_tells_each_owner_how_its_file_was_read(tmp_path):
    case = made_up(tmp_path).change("bank", y=["no", "Yes"] * 200, flat=[1] * 400)
    case.change("telco", plan=["a", "b", "b", None] * 100, name=[f"n{k}" for k in range(400)])
    case.tables["telco"] = case.tables["telco"][40:]
    forecast = fedloom.check(case.job())
    bank, telco = ({c.name: c for c in own.columns} for own in forecast.parties.values())
    assert forecast.would_run and forecast.matched == 360
    assert forecast.parties["bank"].positive_class == "Yes" and bank["y"].use == "label"
    assert "constant" in bank["flat"].use and "like a name" in telco["name"].use
    assert (telco["plan"].kind, telco["plan"].blanks, telco["plan"].use) == (
        "text",
        90,
        "3 features",
    )
    sent = sum(case.run().summary["bytes"].values())
    assert sent / 3 < forecast.bytes < sent * 3


def test_check_names_the_guard_that_would_refuse(tmp_path):
    case = made_up(tmp_path, widths=(3, 40))
    (file := tmp_path / "job.toml").write_text(tomli_w.dumps(case.job()))
    with pytest.raises(fedloom.FedloomError) as refusal:
        case.run()
    done = command("check", file)
    assert done.returncode == 1 and refusal.value.message in done.stdout


@pytest.mark.parametrize("algorithm", ["psi", "fedavg", "pvfed", "transfer"])
def test_check_knows_every_algorithm(tmp_path, algorithm):
    case = made_up(tmp_path, widths=(3, 3))
    job = case.change("telco", y=case.tables["bank"]["y"]).job() | {"algorithm": algorithm}
    if algorithm in ("fedavg", "pvfed"):
        job["parties"]["telco"]["label"] = "y"
    forecast = fedloom.check(job)
    assert forecast.would_run and forecast.seconds > 0 < forecast.bytes
    assert [own.rows for own in forecast.parties.values()] == [400, 400]
    job["parties"]["telco"]["id"] = "x9"
    job["parties"]["telco"]["features"] = ["x9"]
    assert "no column `x9`" in fedloom.check(job).parties["telco"].refusals[0]

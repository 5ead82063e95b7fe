"""A model does not depend on the format that its rows came in."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import fedloom
from support.formats import save_csv, save_sqlite, save_workbook

ROWS = 300
rng = np.random.default_rng(0)
AGES, NOISE = rng.integers(0, 900, ROWS), rng.normal(size=(3, ROWS)).round(3)
Y = (AGES + 100 * rng.normal(size=ROWS) > 450).astype(int)
KEYS = [[k // 20, k % 20] for k in range(ROWS)]
DAYS = [date(2020, 1, 1) + timedelta(int(age)) for age in AGES]
BANK = [["branch", "account", "pay", "y"]]
BANK += [[*key, x, y] for key, x, y in zip(KEYS, NOISE[0].tolist(), Y.tolist(), strict=True)]
TELCO = [["branch", "account", "since", "calls"]]
TELCO += [[*key, day, x] for key, day, x in zip(KEYS, DAYS, NOISE[1].tolist(), strict=True)]
ID = ["branch", "account"]


def scores(folder, data):
    fedloom.predict(folder / "model", data=data, out=folder / "scores.csv", in_process=True)
    found = dict(pl.read_csv(folder / "scores.csv").select("id", "score").iter_rows())
    return [found[f"{branch}|{account}"] for branch, account in KEYS]


def test_a_regression_learns_from_dates_and_scores_other_formats(tmp_path):
    book = save_workbook(tmp_path / "telco.xlsx", old=TELCO[:2], new=[["Customers"], *TELCO])
    bank = {"data": pd.DataFrame(BANK[1:], columns=BANK[0]), "id": ID, "label": "y"}
    parties = {"bank": bank, "telco": {"data": book, "id": ID, "sheet": "new"}}
    job = {"algorithm": "logistic", "parties": parties}
    fedloom.run(job, tmp_path / "model", in_process=True)
    clean = {"bank": save_csv(tmp_path / "a.csv", BANK), "telco": save_csv(tmp_path / "b", TELCO)}
    expected = scores(tmp_path, clean)
    assert roc_auc_score(Y, expected) > 0.9
    save_sqlite(save_sqlite(tmp_path / "bank.db", BANK), BANK[:2], "other")
    (tmp_path / "bank.toml").write_text('path = "bank.db"\nquery = "SELECT * FROM loans"')
    assert_allclose(scores(tmp_path, {"bank": tmp_path / "bank.toml", "telco": book}), expected)


def test_a_network_learns_from_dates_in_any_format(tmp_path):
    rows = [[*row, y] for row, y in zip(TELCO, ["y", *Y.tolist()], strict=True)]
    written = [[*row[:2], f"{row[2]:%d.%m.%Y}", *row[3:]] for row in rows[1:]]
    frame, headerless = pl.DataFrame(rows[1:], rows[0], orient="row"), tmp_path / "a.csv"
    parties = {
        "north": {"data": save_csv(headerless, written), "columns": rows[0]},
        "south": {"data": frame},
    }
    parties = {name: party | {"id": ID, "label": "y"} for name, party in parties.items()}
    job = {"algorithm": "fedavg", "parties": parties, "options": {"rounds": 5}}
    fedloom.run(job, tmp_path / "model", in_process=True)
    expected = scores(tmp_path, {"north": headerless})
    assert roc_auc_score(Y, expected) > 0.9
    book = save_workbook(tmp_path / "new.xlsx", new=TELCO)
    assert_allclose(scores(tmp_path, {"north": book}), expected, atol=1e-6)

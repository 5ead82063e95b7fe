"""One encoding for all, and parties whose data cannot be used."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fedloom
from fedloom_algorithms.horizontal.aggregation import union, wide
from support.recording import recorded
from support.sites import distance, made_up


@given(st.lists(st.lists(st.integers(-(2**200), 2**200), min_size=3, max_size=3), min_size=1))
def test_wide_integers_add_up(parties):
    total = np.sum([wide.split(values, 256) for values in parties], axis=0)
    assert wide.join(total, 256) == [sum(column) for column in zip(*parties, strict=True)]


@given(st.lists(st.sets(st.binary(max_size=union.ITEM_BYTES), max_size=8), min_size=1, max_size=4))
def test_the_sum_of_tables_is_the_union(parties):
    tables = [union.table(items, 1024) for items in [*parties, parties[0]]]
    assert union.read([sum(cells) for cells in zip(*tables, strict=True)]) == set().union(*parties)


def test_a_table_that_is_too_full_is_not_misread():
    assert union.read(union.table([b"%d" % k for k in range(200)], 128)) is None


def hospitals():
    rng, tables = np.random.default_rng(0), {}
    for name, wards, outcomes in (
        ("a", ["North", "South"], ["home", "Ward"]),
        ("b", ["north ", "East"], ["HOME", "ward"]),
        ("c", ["South"], ["home", "transfer"]),
    ):
        columns = {
            "Ward": rng.choice(wards, 60),
            "when": 1.7e9 + rng.normal(size=60),
            "const": [1] * 60,
        }
        columns |= {
            "code": [f"{name}{k // 10}" for k in range(60)],
            "outcome": rng.choice(outcomes, 60),
        }
        tables[name] = pl.DataFrame(columns)
    tables["a"][0, "Ward"], tables["a"][1, "when"] = "Mrs Example's room", None
    return tables


def run_on(folder, tables, **options):
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    parties = {name: {"data": folder / f"{name}.csv", "label": "outcome"} for name in tables}
    job = {
        "algorithm": "fedavg",
        "parties": parties,
        "options": {"rounds": 1, "validation": 0} | options,
    }
    return fedloom.run(job, folder / "out", in_process=True)


def test_classes_categories_and_scales_are_the_pooled_ones(tmp_path):
    tables = hospitals()
    when = pl.concat(tables.values())["when"]
    tables["b"] = tables["b"][:, ::-1].rename({"Ward": "WARD"}).with_columns(extra=pl.int_range(60))
    with recorded() as recording:
        summary = run_on(tmp_path, tables).summary
    assert [name.lower() for name in summary["classes"]] == ["home", "transfer", "ward"]
    assert "`extra`" in summary["notes"]["b"][0] and "`const`" in summary["notes"]["b"][0]
    a, b, c = (json.loads((tmp_path / "out" / n / "model.json").read_text())["data"] for n in "abc")
    assert a == b == c
    number, ward, _ = a["encoding"]["columns"]
    assert number["mean"] == pytest.approx(when.mean(), abs=1e-6)
    assert number["scale"] == pytest.approx(when.fill_null(when.mean()).std(ddof=0), rel=1e-6)
    assert [level["label"] for level in ward["levels"]] == ["east", "north", "south", "(other)"]
    received = recording.bytes_to("coordinator").lower()
    assert not any(word in received for word in (b"east", b"transfer", b"example"))
    assert b"example" not in recording.bytes_to("b").lower()


def test_more_categories_than_the_first_table_holds(tmp_path):
    codes = {n: [f"{n}{k // 10}" for k in range(600)] for n in "abc"}
    tables = {n: pl.DataFrame({"code": c, "outcome": [0, 1] * 300}) for n, c in codes.items()}
    run_on(tmp_path, tables)
    stored = json.loads((tmp_path / "out" / "a" / "model.json").read_text())
    assert len(stored["data"]["encoding"]["columns"][0]["levels"]) == 180


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda x, y: (np.where(x > 110, np.nan, x), y), "its array holds NaN"),
        (lambda x, y: (x[:0], y[:0]), "its data has no rows"),
        (
            lambda x, y: (x[:, :4], y),
            "its rows have the shape (4,), and most parties' have the shape (5,)",
        ),
    ],
    ids=["NaN", "empty", "shape"],
)
@pytest.mark.parametrize("odd", ["a", "d"])
def test_unusable_rows_are_left_out_by_name(tmp_path, spoil, reason, odd):
    sites = made_up(tmp_path)
    sites.arrays[odd] = dict(zip("xy", spoil(*sites.arrays[odd].values()), strict=True))
    (absence,) = sites.run(rounds=2).summary["absences"]
    assert (
        absence.startswith(f"{odd} is left out: {reason}")
        and not (sites.out / odd / "model.json").exists()
    )
    with_it = sites.weights("b")
    spoilt = sites.arrays.pop(odd)
    sites.run(rounds=2)
    assert distance(sites.weights("b"), with_it) < 1e-6

    del sites.arrays["c"]
    sites.arrays[odd] = spoilt
    with pytest.raises(
        fedloom.FedloomError, match=f"it takes 3 parties, and only 2 remain; {odd}: its"
    ):
        sites.run()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda table: table.clear(), "a header but no rows"),
        (lambda table: table.drop("when"), "lacks the column `when`"),
        (
            lambda table: table.with_columns(when=np.inf),
            "column `when` has a value that is infinite",
        ),
    ],
    ids=["empty", "column", "infinity"],
)
def test_an_unusable_table_is_left_out_by_name(tmp_path, spoil, reason):
    tables = hospitals()
    (absence,) = run_on(tmp_path, tables | {"d": spoil(tables["c"])}).summary["absences"]
    assert absence.startswith("d is left out") and reason in absence


@pytest.mark.parametrize(
    ("algorithm", "model", "options", "message"),
    [
        ("fedgen", {}, {"aggregation": "paillier"}, 'use aggregation = "masked"'),
        ("fedavg", {}, {"quorum": 2}, "set `quorum` to between 3 and 4"),
        ("fedavg", {}, {"parties_per_round": 1}, "raise `parties_per_round`"),
        ("fedavg", {}, {"share": "head"}, "`share` is for `fedgen`"),
        ("fedavg", {}, {"device": "cuda:99"}, r"^[a-d]: the device `cuda:99` cannot be used"),
        ("fedper", {"kind": "linear"}, {}, "lower `personal_layers`"),
        ("fedgen", {"kind": "linear"}, {}, "needs a model with hidden layers"),
        ("fedavg", {"kind": "cnn"}, {}, "`cnn` takes images"),
        ("fedavg", {"kind": "resnet"}, {}, "offers no model named `resnet`"),
        ("fedavg", {"kind": "support.owners_code:narrow"}, {}, "does not fit the data"),
        ("fedavg", {"kind": "no_such_module:f"}, {}, "(?s)registered failed.*No module named"),
        ("fedavg", {"hidden": [10**6, 10**6]}, {}, "over 500,000,000 weights"),
        (
            "fedavg",
            {},
            {"learning_rate": 1e6, "clip": 0},
            "3 rounds in a row failed.*`learning_rate`",
        ),
    ],
    ids=str,
)
def test_a_job_that_cannot_work_says_why(tmp_path, algorithm, model, options, message):
    with pytest.raises(fedloom.FedloomError, match=message):
        made_up(tmp_path, **model).run(algorithm, **options)


def test_a_node_without_torch_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr("fedloom_algorithms.nn.settings.find_spec", lambda name: None)
    with pytest.raises(fedloom.FedloomError, match=r"^[a-d]: .*pip install torch safetensors"):
        made_up(tmp_path).run()

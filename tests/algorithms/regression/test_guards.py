"""Each guard: the leak in the clear, and then the node's refusal or repair."""

import json

import numpy as np
import pytest
from scipy.optimize import linprog

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.blocks.axes import leverages
from fedloom_algorithms.regression.exact.veil import Decoys
from fedloom_core.crypto.randomness import Stream
from fedloom_core.data.encoding import Encoding
from fedloom_core.data.reader import read_table
from fedloom_core.errors import FedloomError
from support.tables import made_up


def columns(case, party="telco"):
    return case.tables[party].drop("id").to_numpy()


def labels_found(x, y):
    """The share of the ones that a host finds from Xᵀy, by a linear programme."""
    found = linprog(np.ones(len(y)), A_eq=x.T, b_eq=x.T @ y, bounds=(0, 1)).x
    return (found[y == 1] > 0.99).mean()


def what_the_host_trained_on(case):
    stored = json.loads((case.out / "telco" / "model.json").read_text())
    table = read_table(case.folder / "telco.csv", "id")
    return Encoding.model_validate(stored["encoding"]).encode(table)


def test_a_small_batch_shows_every_label(tmp_path):
    case = made_up(tmp_path, widths=(2, 20))
    x, y = columns(case)[:8], case.tables["bank"]["y"].to_numpy()[:8]
    np.testing.assert_allclose(np.linalg.lstsq(x.T, x.T @ y)[0], y, atol=1e-9)
    with pytest.raises(
        FedloomError, match=r"^bank: each batch needs at least 200 rows.*batch_size"
    ):
        case.run(protocol="two-party", batch_size=8)


def test_too_few_rows_for_a_hosts_columns_show_the_labels(tmp_path):
    case = made_up(tmp_path, rows=250, widths=(2, 150))
    assert labels_found(columns(case), case.tables["bank"]["y"].to_numpy()) == 1
    with pytest.raises(FedloomError, match="at least 1,500 rows against a host with 150 encoded"):
        case.run(validation=0)


@pytest.mark.parametrize(
    ("algorithm", "needed"),
    [("logistic", "of every class"), ("poisson", "whose label is not"), ("linear", "whose label")],
)
def test_a_rare_class_shows_its_rows(tmp_path, algorithm, needed):
    case, y = made_up(tmp_path, algorithm, widths=(2, 30)), (np.arange(400) % 130 == 5).astype(int)
    assert labels_found(columns(case), y) == 1
    with pytest.raises(FedloomError, match=f"at least 120 rows {needed}") as refusal:
        case.change("bank", y=y).run(validation=0)
    assert "400" not in refusal.value.message


def test_reshuffled_batches_would_show_the_labels_so_they_are_drawn_once(tmp_path):
    case, rng = made_up(tmp_path, widths=(2, 10)), np.random.default_rng(0)
    x, y = columns(case), case.tables["bank"]["y"].to_numpy()
    reshuffled = np.hstack([x * (rng.permutation(400) < 200)[:, None] for _ in range(30)])
    assert labels_found(reshuffled, y) == 1
    ids = case.tables["bank"]["id"].to_list()
    drawn = [splits.batches(splits.lots(ids, 0), 200) for _ in range(30)]
    fixed = {rows.tobytes(): x * np.isin(range(400), rows)[:, None] for d in drawn for rows in d}
    assert len(fixed) == 2 and labels_found(np.hstack(list(fixed.values())), y) < 0.7


def test_a_rare_category_shows_its_label_so_it_is_folded(tmp_path):
    case, town = made_up(tmp_path), np.array(["hamlet"] + ["city", "village", "city"] * 133)
    y = case.tables["bank"]["y"].to_numpy()
    assert (town == "hamlet") @ y == y[0]
    notes = case.change("telco", town=town).run(validation=0).summary["notes"]
    assert "folded into the commonest" in notes["telco"][0]
    assert leverages(what_the_host_trained_on(case))[0].max() < 0.2


@pytest.mark.parametrize("hidden_in_a_pair", [False, True])
def test_a_row_that_stands_alone_shows_its_label_so_it_is_repaired(tmp_path, hidden_in_a_pair):
    case = made_up(tmp_path)
    y, spike = case.tables["bank"]["y"].to_numpy(), np.eye(400)[7]
    x0 = case.tables["telco"]["x0"].to_numpy()
    x = columns(
        case.change("telco", odd=x0 + spike / 10 if hidden_in_a_pair else x0**2 + 1e6 * spike)
    )
    assert np.linalg.lstsq(x, spike)[0] @ (x.T @ y) == pytest.approx(y[7], abs=1e-2)
    (note,) = case.run(validation=0).summary["notes"]["telco"]
    assert "stands alone" in note
    x = what_the_host_trained_on(case)
    assert (x @ np.linalg.lstsq(x, spike)[0])[7] < 0.9


@pytest.mark.parametrize("second", ["none", "a copy"])
def test_one_column_would_show_in_the_hosts_scores(tmp_path, second):
    case = made_up(tmp_path, widths=(2, 1))
    x = columns(case)[:, 0]
    assert abs(np.corrcoef(-0.37 * x, x)[0, 1]) == pytest.approx(1)
    if second == "a copy":
        case.change("telco", doubled=2 * x)
    with pytest.raises(FedloomError, match=r"^telco: it has fewer than 2 usable columns"):
        case.run()


def test_without_decoys_the_coordinator_follows_rows_by_rank():
    rng = np.random.default_rng(0)
    before = rng.normal(size=(500, 1))
    after = before + 1e-3 * rng.normal(size=(500, 1))

    def followed(pad):
        ranks = [np.abs(pad(z)[:, 0]).argsort().argsort()[:500] for z in (before, after)]
        return (ranks[0] == ranks[1]).mean()

    assert followed(lambda z: z) > 0.5
    assert followed(Decoys.draw(Stream(b"seed", "decoys"), 500).pad) < 0.05


def test_a_refusal_on_two_rows_does_not_say_whether_their_labels_agree(tmp_path):
    case, messages = made_up(tmp_path, rows=2), set()
    for labels in ([1, 1], [0, 1]):
        with pytest.raises(FedloomError) as refusal:
            case.change("bank", y=labels).run(validation=0)
        messages.add(refusal.value.message)
        assert ("only one class" in refusal.value.detail) == (labels == [1, 1])
    assert len(messages) == 1


def test_scores_for_many_classes_would_show_a_hosts_columns(tmp_path):
    case = made_up(tmp_path, widths=(2, 3), classes=4)
    x = columns(case)
    scores = x @ np.random.default_rng(0).normal(size=(3, 4))
    scores -= scores.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(scores @ np.linalg.lstsq(scores, x)[0], x, atol=1e-9)
    with pytest.raises(FedloomError, match=r"^telco: it has fewer than 4 usable columns"):
        case.run()


def test_a_wide_guest_would_see_each_rows_residual(tmp_path):
    case = made_up(tmp_path, "linear", rows=200, widths=(200, 2))
    x, residuals = columns(case, "bank")[:, :200], columns(case) @ [0.3, -2]
    np.testing.assert_allclose(np.linalg.solve(x.T, x.T @ residuals), residuals, atol=1e-6)
    with pytest.raises(FedloomError, match=r"^telco: training needs at least 400 rows in a batch"):
        case.run(validation=0)

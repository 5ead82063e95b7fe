"""The textbook protocols against the same approximation in the clear."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.regression.trainer import Point
from support.pooled import joined, pooled_predictions
from support.tables import made_up, real

CASES = [("coordinated", (3, 4)), ("coordinated", (2, 2, 3)), ("two-party", (3, 4))]


@pytest.fixture
def visited(monkeypatch):
    """For each point, by party width and intercept: the weights on the standardised columns."""
    points, answer = {}, Point.answer

    def note(point, gradient, loss):
        answer(point, gradient, loss)
        points.setdefault(id(point.block), (point.block, []))[1].append(point)

    monkeypatch.setattr(Point, "answer", note)
    return points


def in_the_clear(case, visited):
    """The joined columns (ones last), labels, curvature, and every party's points."""
    blocks, y, train = joined(case)
    x = np.column_stack([*blocks.values(), np.ones(len(y))])[train]
    if case.algorithm == "linear":
        t, curvature = -(y[train] - y[train].mean()) / y[train].std(), 1
    else:
        t, curvature = 0.5 - y[train], 1 / 4
    # The first block to answer is that of the guest's model alone.
    federated = []
    for block in blocks.values():
        federated += [
            points
            for own, points in list(visited.values())[1 : 1 + len(blocks)]
            if len(own.basis) == block.shape[1] + 1
            and np.allclose((block[train] @ own.basis[:-1] + own.basis[-1]), own.x, atol=1e-5)
        ]
    return x, t, curvature, list(zip(*federated, strict=True))


def joined_weights(points):
    parts = [(point.block.basis @ point.weights)[:, 0] for point in points]
    return np.concatenate([*(part[:-1] for part in parts), parts[0][-1:]])


def penalty(w):
    return np.append(w[:-1], 0)


@pytest.mark.parametrize("algorithm", ["logistic", "linear"])
@pytest.mark.parametrize(("protocol", "widths"), CASES)
def test_mini_batch_descent_step_for_step(tmp_path, visited, algorithm, protocol, widths):
    case = made_up(tmp_path, algorithm, rows=560, widths=widths)
    result = case.run(protocol=protocol, batch_size=200, learning_rate=0.3, epochs=2)
    x, t, curvature, steps = in_the_clear(case, visited)
    ids = case.scores().filter(split="train")["id"].to_list()
    w, losses = np.zeros(x.shape[1]), []
    for rows, points in zip(splits.batches(splits.lots(ids, 0), 200) * 2, steps, strict=True):
        np.testing.assert_allclose(joined_weights(points), w, atol=1e-6)
        r = curvature * x[rows] @ w + t[rows]
        loss = (r**2).mean() / 2 / curvature + penalty(w) @ w / 2 / len(x)
        losses.append(len(rows) / len(x) * (loss + (algorithm == "logistic") * (np.log(2) - 0.5)))
        w = w - 0.3 * (x[rows].T @ r / len(rows) + penalty(w) / len(x))
    assert len(steps) == 4
    assert result.summary["losses"] == pytest.approx([sum(losses[:2]), sum(losses[2:])], abs=1e-6)
    stored = json.loads((case.out / "telco" / "model.json").read_text())["weights"]
    np.testing.assert_allclose(np.ravel(stored)[:-1], w[widths[0] : sum(widths[:2])], atol=1e-6)


@pytest.mark.parametrize(("protocol", "widths"), CASES)
def test_the_full_batch_trainer_step_for_step(tmp_path, visited, protocol, widths):
    """On a quadratic, L-BFGS with exact steps searches along the lines of conjugate gradients."""
    case = made_up(tmp_path, widths=widths)
    losses = case.run(protocol=protocol).summary["losses"]
    x, t, curvature, steps = in_the_clear(case, visited)
    hessian = (curvature * x.T @ x + np.diag(penalty(np.ones(x.shape[1])))) / len(x)
    owner = np.append(np.repeat(range(len(widths)), widths), 0)
    whitening = np.linalg.inv(np.where(owner[:, None] == owner, hessian, 0))
    first = x.T @ t / len(x)

    def loss(w):
        return np.log(2) + w @ (first + hessian @ w / 2)

    w, g, d = np.zeros(x.shape[1]), first, -whitening @ first
    assert not joined_weights(steps[0]).any()
    for points, shown in zip(steps[1:], losses[1:], strict=True):
        trial = joined_weights(points)
        np.testing.assert_allclose(trial, w + (trial - w) @ d / (d @ d) * d, atol=1e-5)
        assert shown == pytest.approx(min(loss(w), loss(trial)), abs=1e-6)
        step = -(g @ d) / (d @ hessian @ d)
        w, earlier, g = w + step * d, g, g + step * hessian @ d
        d = -whitening @ g + (g @ whitening @ g) / (earlier @ whitening @ earlier) * d
    stored = json.loads((case.out / "telco" / "model.json").read_text())["weights"]
    optimum = np.linalg.solve(hessian, -first)
    np.testing.assert_allclose(np.ravel(stored)[:-1], optimum[owner == 1], atol=1e-4)


@pytest.mark.timeout(600)
def test_default_credit_with_no_options(shared, tmp_path):
    """`coordinated` has the same arithmetic, step for step; benchmarks/ runs it at this size."""
    case = real(tmp_path, shared / "data" / "default_credit")
    summary = case.run(in_process=False, protocol="two-party").summary
    _, y, train = joined(case)
    ours, pooled = case.scores()["score"].to_numpy(), pooled_predictions(case)[:, 0]
    assert summary["converged"] and len(summary["losses"]) <= 15
    assert (
        abs(roc_auc_score(y[~train], ours[~train]) - roc_auc_score(y[~train], pooled[~train]))
        < 0.01
    )
    assert abs(ours.mean() - y.mean()) < 0.005


def test_calibration_recovers_a_rare_rate(tmp_path):
    """Uncalibrated, the approximation cannot give a mean under 0.11."""
    case = made_up(tmp_path, rows=1200, widths=(2, 2))
    noise = np.random.default_rng(0).normal(size=1200)
    case.change("bank", y=case.tables["telco"]["x0"] + noise > 2.8)
    case.run(protocol="two-party", validation=0)
    assert case.scores()["score"].mean() == pytest.approx(case.tables["bank"]["y"].mean(), abs=1e-4)

"""Long tables, on which most passes touch only a sample. Here both are made short."""

from unittest import mock

import numpy as np
import pytest

from fedloom_algorithms.regression import sampling, steps
from fedloom_algorithms.regression.exact import veil
from support.pooled import distance_from_pooled
from support.recording import recorded
from support.tables import made_up

SAMPLE = 1024


def passes(case):
    """On all rows, and on the sample."""
    with (
        mock.patch.object(sampling, "SAMPLE_ROWS", SAMPLE),
        mock.patch.object(veil, "PADDED_ROWS", SAMPLE),
        recorded() as recording,
    ):
        summary = case.run(validation=0).summary
    assert summary["converged"] and distance_from_pooled(case) < 1e-3
    return len(summary["losses"]), sum(m.body.on_sample for m in recording.of(steps.MOVE, "telco"))


@pytest.mark.parametrize(
    ("algorithm", "classes"), [("logistic", 2), ("logistic", 3), ("linear", 2), ("poisson", 2)]
)
def test_few_passes_touch_every_row_and_the_model_is_still_the_pooled_one(
    tmp_path, algorithm, classes
):
    full, sampled = passes(made_up(tmp_path, algorithm, rows=4000, classes=classes))
    assert full <= 8 < sampled


def test_a_host_with_a_row_alone_in_the_sample_has_it_left_unused(tmp_path):
    case, rng = made_up(tmp_path, rows=4000), np.random.default_rng(0)
    rare = [f"tariff {k // 14}" if k < 280 else "usual" for k in rng.permutation(4000)]
    assert passes(case.change("telco", tariff=rare))[1] == 0


def test_a_sample_that_misleads_is_given_up(tmp_path):
    """It has none, or few, of the rows that give some of the guest's weights their curvature."""
    case = made_up(tmp_path, rows=4000)
    rare = {f"rare{k}": (np.arange(4000) // 3 == k).astype(float) for k in range(12)}
    assert passes(case.change("bank", **rare))[1] > 0

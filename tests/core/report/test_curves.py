import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve

from fedloom_algorithms.blocks.curves import Bands, Ranking


def scored(rows=3000, decimals=12):
    rng = np.random.default_rng(0)
    score = rng.beta(2, 5, rows).round(decimals)
    return (rng.random(rows) < score).astype(float), score


@pytest.mark.parametrize("decimals", [12, 2, 1])
def test_roc_ks_and_calibration_are_those_of_scikit_learn_and_scipy(decimals):
    truth, score = scored(decimals=decimals)
    ranking, bands = Ranking.of(truth, score), Bands.of(truth, score)
    expected = roc_curve(truth, score, drop_intermediate=False)
    np.testing.assert_allclose([*ranking.roc(), ranking.thresholds], expected)

    ks, threshold = ranking.ks()
    positives, negatives = score[truth == 1], score[truth == 0]
    assert ks == pytest.approx(ks_2samp(positives, negatives).statistic)
    assert ks == pytest.approx((positives >= threshold).mean() - (negatives >= threshold).mean())

    expected = calibration_curve(truth, score, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([bands.observed, bands.predicted], expected)
    assert bands.rows.sum() == len(truth)


def test_lift_is_the_rate_among_the_highest_scores_over_that_of_all():
    truth, score = scored()
    best_first = [label for _, label in sorted(zip(score, truth, strict=True), reverse=True)]
    expected = [np.mean(best_first[:rows]) / truth.mean() for rows in (300, 1500, 3000)]
    np.testing.assert_allclose(Ranking.of(truth, score).lift(np.array([0.1, 0.5, 1])), expected)


def test_equal_scores_gain_nothing_from_the_order_of_the_rows():
    ranking = Ranking.of(np.repeat([0.0, 1], 50), np.full(100, 0.3))
    assert ranking.ks() == (0, 0.3)
    np.testing.assert_allclose(ranking.lift(np.array([0.1, 0.5])), 1)


def test_a_thinned_curve_keeps_its_ends_and_its_area():
    truth, score = scored(200_000)
    false, true = Ranking.of(truth, score).thinned(250).roc()
    assert len(false) <= 250
    assert (false[0], true[0], false[-1], true[-1]) == (0, 0, 1, 1)
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(truth, score), abs=1e-4)

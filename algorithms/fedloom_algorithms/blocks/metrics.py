"""How good predictions are. scikit-learn has these, but importing it takes longer than a job."""

import numpy as np

from fedloom_core.arrays import Flags, Floats, Integers

_TINY = float(np.finfo(np.float64).eps)


def auc(positive: Flags, score: Floats) -> float:
    negatives = np.sort(score[~positive])
    below = np.searchsorted(negatives, score[positive], "left")
    not_above = np.searchsorted(negatives, score[positive], "right")
    return float((below + not_above).mean() / 2 / len(negatives))


def for_classes(truth: Integers, probabilities: Floats) -> dict[str, float]:
    """`probabilities` has a column for each class."""
    given = probabilities[np.arange(len(truth)), truth]
    ranked = probabilities.shape[1] == 2 and truth.min() < truth.max()
    return {
        **({"auc": auc(truth == 1, probabilities[:, 1])} if ranked else {}),
        "log_loss": float(-np.log(np.clip(given, _TINY, 1)).mean()),
        "accuracy": float((probabilities.argmax(axis=1) == truth).mean()),
    }


def for_amounts(truth: Floats, predicted: Floats) -> dict[str, float]:
    error = predicted - truth
    explained = {"r2": float(1 - (error**2).mean() / truth.var())} if truth.var() else {}
    return {"rmse": float(np.sqrt((error**2).mean())), "mae": float(abs(error).mean()), **explained}


def for_counts(truth: Floats, predicted: Floats) -> dict[str, float]:
    ratio = np.where(truth > 0, truth, 1) / np.maximum(predicted, _TINY)
    deviance = 2 * (truth * np.log(ratio) - truth + predicted).mean()
    return {"deviance": float(deviance), **for_amounts(truth, predicted)}

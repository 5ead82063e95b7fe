"""The section of a report that judges predictions of classes or amounts, for any algorithm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks.curves import Bands, Ranking
from fedloom_core.arrays import Floats, Integers
from fedloom_core.report.exhibits import (
    Axis,
    Caveat,
    Cell,
    Chart,
    Curve,
    Exhibit,
    Section,
    Share,
    Table,
)
from fedloom_core.report.plotting import MOST_POINTS

_MOST_CLASSES_CROSSED = 12
_FEW_ROWS = 30
_SHARES = np.arange(5, 101) / 100  # nearer the top, lift is mostly noise
_RIGHT = Axis("Rows it gets right", "share")
_TOP_ROWS = Axis("Rows, from the highest score", "share")


@dataclass(frozen=True)
class Trial:
    """Models' predictions for the same labelled rows. The first is the one that the party keeps."""

    truth: Floats | Integers  # amounts, or positions in `classes`
    predictions: Mapping[str, Floats]  # rows × outputs; of two classes, the last is the positive's
    classes: Sequence[str]
    held_out: bool


def performance(trial: Trial) -> Section:
    truth, classes = trial.truth.astype(np.float64), trial.classes
    scores = {name: predicted[:, -1] for name, predicted in trial.predictions.items()}
    lead, fewest = (
        f"On {len(truth):,} {'validation' if trial.held_out else 'training'} rows",
        len(truth),
    )
    if len(classes) > 2:
        exhibits = [*_of_classes(truth.astype(np.int64), trial.predictions, classes)]
    elif classes:
        exhibits, positives = [*_of_two_classes(truth, scores)], int(truth.sum())
        lead += f", of which {positives:,} are positive: “{classes[1]}”"
        fewest = min(positives, len(truth) - positives)
    else:
        exhibits = [*_of_amounts(truth, scores)]
    if 0 < fewest < _FEW_ROWS:
        among = " of the rarer class" if len(classes) == 2 else ""
        exhibits.insert(0, Caveat(f"With under {_FEW_ROWS} rows{among}, chance plays a big part."))
    return Section("Performance", exhibits, f"{lead}.")


def _of_two_classes(truth: Floats, scores: dict[str, Floats]) -> Iterator[Exhibit]:
    bands = {name: Bands.of(truth, score) for name, score in scores.items()}
    calibration = _calibration(bands, Axis("Mean score", "share"), Axis("Positive rows", "share"))
    if truth.min() == truth.max():
        yield Caveat("These rows all have one class, so there is no ROC, KS or lift.")
        yield calibration
        return
    rankings = {name: Ranking.of(truth, score) for name, score in scores.items()}
    yield _ranking_figures(truth, scores, rankings)
    thinned = {name: ranking.thinned(MOST_POINTS) for name, ranking in rankings.items()}
    yield _roc(thinned)
    yield _ks(thinned)
    yield calibration
    yield _lift(rankings, "rate of positives")
    yield _band_table(next(iter(bands.values())), of_classes=True)


def _of_amounts(truth: Floats, scores: dict[str, Floats]) -> Iterator[Exhibit]:
    bands = {name: Bands.of(truth, score) for name, score in scores.items()}
    yield _calibration(bands, Axis("Mean prediction"), Axis("Mean label"))
    within = np.arange(96) / 100
    errors = [
        Curve(name, np.quantile(np.sort(np.abs(score - truth)), within).tolist(), within.tolist())
        for name, score in scores.items()
    ]
    caption = "The share of rows whose error is at most this large, up to 95%. Higher is better."
    yield Chart("Errors", Axis("Absolute error"), Axis("Rows", "share"), errors, caption)
    if truth.min() >= 0 and truth.any():
        yield _lift({name: Ranking.of(truth, s) for name, s in scores.items()}, "mean label")
    yield _band_table(next(iter(bands.values())), of_classes=False)


def _of_classes(
    truth: Integers, predictions: Mapping[str, Floats], classes: Sequence[str]
) -> Iterator[Exhibit]:
    count, guesses = len(classes), {name: p.argmax(axis=1) for name, p in predictions.items()}
    bands, found = {}, []
    for name, p in predictions.items():
        bands[name] = Bands.of((guesses[name] == truth).astype(np.float64), p.max(axis=1))
        # A tie counts against the model, or equal scores would put every class first.
        places = (p >= p[np.arange(len(p)), truth][:, None]).sum(axis=1)
        shares = np.bincount(places, minlength=count + 1).cumsum()[1:11] / len(truth)
        found.append(Curve(name, range(1, len(shares) + 1), shares.tolist()))
    yield _calibration(bands, Axis("Probability of its first choice", "share"), _RIGHT)
    caption = "The share of rows whose class is among the model's first choices."
    yield Chart("Top choices", Axis("Choices", "whole"), _RIGHT, found, caption)
    yield _class_table(truth, guesses, classes)
    if count <= _MOST_CLASSES_CROSSED:
        crossed = np.bincount(truth * count + next(iter(guesses.values())), minlength=count**2)
        rows = list(zip(classes, *crossed.reshape(count, -1).T.tolist(), strict=True))
        caption = "Rows by their true class, and across by the class that the model chose."
        yield Table("Confusion", ["True class", *classes], rows, caption)


def _ranking_figures(
    truth: Floats, scores: dict[str, Floats], rankings: dict[str, Ranking]
) -> Table:
    rows: list[list[Cell]] = []
    for name, ranking in rankings.items():
        (false, true), (lift,) = ranking.roc(), ranking.lift(np.array([0.1])).tolist()
        gini, brier = 2 * np.trapezoid(true, false) - 1, np.square(scores[name] - truth).mean()
        rows.append([name, float(gini), *ranking.ks(), lift, float(brier)])
    headings = ["Model", "Gini", "KS", "KS at score", "Lift, top 10%", "Brier score"]
    caption = "Gini is 2·AUC − 1. The Brier score is the mean squared error, so lower is better."
    return Table("Ranking", headings, rows, caption)


def _roc(rankings: dict[str, Ranking]) -> Chart:
    curves = [Curve(name, *(rate.tolist() for rate in r.roc())) for name, r in rankings.items()]
    return Chart(
        "ROC",
        Axis("False positive rate", "share"),
        Axis("True positive rate", "share"),
        [*curves, Curve("Chance", [0, 1], [0, 1], guide=True)],
        "Positives caught against false alarms, as the threshold falls. Higher is better.",
    )


def _ks(rankings: dict[str, Ranking]) -> Chart:
    curves = [
        Curve(name, (r.rows / r.rows[-1]).tolist(), (-np.subtract(*r.roc())).tolist())
        for name, r in rankings.items()
    ]
    caption = "The share of positives caught, less that of negatives. KS is the widest gap."
    return Chart("KS", _TOP_ROWS, Axis("Gap between the classes"), curves, caption)


def _lift(rankings: dict[str, Ranking], what: str) -> Chart:
    curves = [Curve(n, _SHARES.tolist(), r.lift(_SHARES).tolist()) for n, r in rankings.items()]
    chance = Curve("Chance", [0, 1], [1, 1], guide=True)
    caption = f"The {what} among the rows that score highest, over that of all rows."
    return Chart("Lift", _TOP_ROWS, Axis("Lift"), [*curves, chance], caption)


def _calibration(bands: dict[str, Bands], x: Axis, y: Axis) -> Chart:
    curves = [Curve(name, b.predicted.tolist(), b.observed.tolist()) for name, b in bands.items()]
    values = np.concatenate([part for b in bands.values() for part in (b.predicted, b.observed)])
    ends = [float(values.min()), float(values.max())]
    caption = "Each point is about a tenth of the rows. Nearer the diagonal is better."
    return Chart("Calibration", x, y, [*curves, Curve("Perfect", ends, ends, guide=True)], caption)


def _band_table(bands: Bands, of_classes: bool) -> Table:
    rows, totals = bands.rows[::-1], (bands.rows * bands.observed)[::-1]
    shown = Share if of_classes else float
    columns: dict[str, Sequence[Cell]] = {
        "Band": range(1, len(rows) + 1),
        "Scores up to": bands.highest[::-1].tolist(),
        "Rows": rows.astype(int).tolist(),
        "Predicted": [shown(mean) for mean in bands.predicted[::-1]],
        "Observed": [shown(mean) for mean in bands.observed[::-1]],
    }
    if of_classes:
        caught = totals.cumsum() / totals.sum()
        columns["Positives"] = totals.round().astype(int).tolist()
        columns["Caught so far"] = [Share(share) for share in caught]
        columns["Lift so far"] = (caught / rows.cumsum() * rows.sum()).tolist()
    caption = "The kept model's scores in tenths, highest first. Equal scores share a band."
    return Table("Score bands", list(columns), list(zip(*columns.values(), strict=True)), caption)


def _class_table(truth: Integers, guesses: dict[str, Integers], classes: Sequence[str]) -> Table:
    def tally(positions: Integers) -> list[int]:
        return list(np.bincount(positions, minlength=len(classes)).tolist())

    columns: dict[str, Sequence[Cell]] = {"Class": classes, "Rows": tally(truth)}
    for name, guess in guesses.items():
        right = tally(truth[guess == truth])
        for figure, among in (("recall", truth), ("precision", guess)):
            pairs = zip(right, tally(among), strict=True)
            columns[f"{name}: {figure}"] = [Share(hits / n) if n else None for hits, n in pairs]
    caption = "Recall is the share of a class that is found; precision, of choices that are right."
    return Table("By class", list(columns), list(zip(*columns.values(), strict=True)), caption)

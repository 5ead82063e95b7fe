"""The sections of a report on how a training went: its figures, and its course."""

from collections.abc import Mapping, Sequence

from fedloom_core.report.exhibits import (
    Axis,
    Caveat,
    Chart,
    Curve,
    Exhibit,
    Fact,
    Facts,
    Section,
    Table,
)
from fedloom_core.report.wording import metric_name, spelt
from fedloom_core.runtime.seat import Metrics

_HEADLINES = ("auc", "accuracy", "deviance", "rmse")  # the first that a job has
_NOT_HELD_OUT = (
    "No rows were held out, so these figures are on the training rows and flatter the model, "
    "and there is no comparison with training alone."
)


def overview(
    counts: Mapping[str, int], metrics: Metrics, models: Mapping[str, str], caption: str = ""
) -> Section:
    """`models` names those that were judged on validation rows, by their key in `metrics`."""
    facts = [Fact(label, count) for label, count in counts.items()]
    if not metrics:
        return Section("Summary", [Facts(facts)], caption)
    compared = {name: metrics[key] for key, name in models.items() if key in metrics}
    columns = compared | ({"On training rows": metrics["train"]} if "train" in metrics else {})
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = [[metric_name(n), *(figures.get(n) for figures in columns.values())] for n in names]
    exhibits: list[Exhibit] = [Facts([*facts, _headline(metrics, models)])]
    if not compared:
        exhibits.append(Caveat(_NOT_HELD_OUT))
    title = "Figures on validation rows" if compared else "Figures"
    exhibits.append(Table(title, ["Metric", *columns], rows, caption if len(compared) > 1 else ""))
    return Section("Summary", exhibits)


def matched_counts(train: int, held_out: int) -> dict[str, int]:
    return {"Rows matched": train + held_out, "Training rows": train, "Validation rows": held_out}


def together_and_alone(party: str) -> dict[str, str]:
    return {"validation": "Together", "alone": f"{party} alone"}


def course(
    title: str, turn: str, label: str, series: Mapping[str, Sequence[float | None]], caption: str
) -> Chart:
    """A value for each pass or round, from the first."""
    curves = [Curve(name, range(1, len(values) + 1), values) for name, values in series.items()]
    return Chart(title, Axis(turn, "whole"), Axis(label), curves, caption)


def _headline(metrics: Metrics, models: Mapping[str, str]) -> Fact:
    figures = metrics.get("validation") or metrics["train"]
    name = next(name for name in _HEADLINES if name in figures)
    if "validation" not in metrics:
        return Fact(metric_name(name), figures[name], "on training rows")
    alone = metrics.get("alone", {}).get(name)
    remark = "on validation rows" if alone is None else f"{models['alone']}: {spelt(alone)}"
    return Fact(metric_name(name), figures[name], remark)

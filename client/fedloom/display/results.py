"""A finished job."""

from typing import TYPE_CHECKING

from rich.padding import Padding
from rich.table import Table

from fedloom.display.terminal import plain, say, show, table_of
from fedloom_core.report.wording import metric_name

if TYPE_CHECKING:
    from fedloom.result import Result

_MOST_LINES = 20
Metrics = dict[str, dict[str, float]]  # by split, then by name
_DRIFTS = {0.1: "stable", 0.25: "a moderate shift", float("inf"): "a large shift; review the model"}


def result(done: Result) -> None:
    summary = done.summary
    say(f"\n{_headline(done)}", "bold")
    for absence in summary.get("absences", []):
        say(absence, "yellow")
    if "positive_class" in summary:
        say(f"Scores are the probability of `{summary['positive_class']}`.")
    if len(done.metrics) > 1:
        show(Padding(_by_party(done.metrics), (1, 0), expand=False))
    elif done.metrics:
        table = _by_metric(*next(iter(done.metrics.items())), summary["algorithm"])
        show(Padding(table, (1, 0), expand=False))
    if shares := summary.get("importance_by_party"):
        parts = ", ".join(f"{party} {share:.0%}" for party, share in shares.items())
        say(f"{summary['trees']} trees. Share of their gain: {parts}.")
    if (drift := summary.get("drift")) is not None:
        verdict = next(words for limit, words in _DRIFTS.items() if drift < limit)
        say(f"Drift in scores since training: PSI {drift:.3f}, {verdict}.")
    if done.job:
        seconds, megabytes = sum(summary["seconds"].values()), sum(summary["bytes"].values()) / 1e6
        say(f"Job {done.job} took {seconds:.1f} s and sent {megabytes:,.1f} MB.")
    if not done.files and summary["algorithm"] != "evaluate":
        say(f"Its files are in results/{done.job} in the node's folder.")
    many = len(done.files) > _MOST_LINES
    for file in [*done.files[:3], "...", *done.files[-2:]] if many else done.files:
        say(f"  {file}")


def _headline(done: Result) -> str:
    summary, rows = done.summary, f"{done.rows:,} rows"
    if summary["algorithm"] == "evaluate":
        lost = summary.get("unmatched_rows", 0) + summary.get("unknown_rows", 0)
        return f"Measured on {rows}" + f"; {lost:,} more cannot be scored" * bool(lost)
    if summary["algorithm"] == "pvfed":
        return f"{done.rows:,} ids matched; {summary['rounds']} rounds"
    if "rounds" in summary:
        kept = f"; the model is round {summary['best_round']}'s" if "best_round" in summary else ""
        what = f", {len(summary['classes'])} classes" if "classes" in summary else ""
        return f"{summary['rounds']} rounds on {rows} in all{what}{kept}"
    if not done.job:
        return f"{rows} scored" if summary["algorithm"] == "predict" else f"Adapted to {rows}"
    if "train_rows" in summary:
        counts = f"{summary['train_rows']:,} to train, {summary['validation_rows']:,} to validate"
        return f"{rows} matched: {counts}"
    if lacking := summary.get("unmatched_rows"):
        get = "the guest's own model" if summary["spec"].get("fallback") else "no score"
        return f"{rows} matched and scored; {lacking:,} get {get}, since a host lacks them"
    return f"{rows} matched"


def _compared(
    party: str, metrics: Metrics, algorithm: str = ""
) -> tuple[str, dict[str, dict[str, float]]]:
    """What the figures are of, and the figures under each heading."""
    if "validation" not in metrics:
        return "training rows", {"": metrics["train"]} if "train" in metrics else {}
    first = "together" if "alone" in metrics else "own model"
    headings = {"validation": first, "alone": f"{party} alone".strip(), "shared": "unadapted"}
    if "pvfed" in metrics:
        headings = {"pvfed": "with pvFed", "alone": "alone", "validation": "kept"}
    if algorithm == "transfer":
        headings = {"validation": "the target's model", "alone": f"{party}'s, on its own columns"}
    if algorithm == "evaluate":
        headings |= {"validation": "the model", "at_training": "its validation in training"}
    title = "these rows" if algorithm == "evaluate" else "validation"
    return title, {headings[split]: metrics[split] for split in headings if split in metrics}


def _by_metric(party: str, metrics: Metrics, algorithm: str) -> Table:
    title, columns = _compared(party, metrics, algorithm)
    table = table_of(title, list(columns))
    for name in next(iter(columns.values()), {}):
        figures = (f"{c[name]:,.4f}" if name in c else "" for c in columns.values())
        table.add_row(metric_name(name), *figures)
    return table


def _by_party(by_party: dict[str, Metrics]) -> Table:
    """One figure for each party: accuracy for classes, and RMSE for amounts."""
    compared = {party: _compared("", metrics) for party, metrics in by_party.items()}
    title, widest = max(compared.values(), key=lambda found: len(found[1]))
    table = table_of(title, ["", *widest])
    for party, (_, columns) in list(compared.items())[:_MOST_LINES]:
        name = "accuracy" if "accuracy" in by_party[party]["train"] else "rmse"
        figures = [f"{columns[h][name]:,.4f}" if h in columns else "" for h in widest]
        table.add_row(plain(party), metric_name(name), *figures)
    if len(compared) > _MOST_LINES:
        table.add_row(f"{len(compared) - _MOST_LINES} more in summary.json")
    return table

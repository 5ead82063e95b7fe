"""What the terminal shows. Text from files or from other members is never read as markup."""

import re
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from fedloom.explanation import Explanation
    from fedloom.following import Update
    from fedloom.listing import JobInfo
    from fedloom.result import Result

_METRICS = {"auc": "AUC", "log_loss": "log loss", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
_MOST_LINES = 20
Metrics = dict[str, dict[str, float]]  # by split, then by name
_out = Console(highlight=False)
_err = Console(highlight=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    """Control characters could redraw the terminal."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text), style)


def say(text: str, style: str = "") -> None:
    _out.print(plain(text, style), soft_wrap=True)


def error(text: str) -> None:
    _err.print(plain("error: ", "bold red") + plain(text), soft_wrap=True)


def update(news: "Update") -> None:
    if news.kind == "note":
        line = plain(f"{'note':<8}", "yellow") + plain(f"{news.party}: {news.text}")
    else:
        line = plain(f"{news.stage:<8}", "cyan") + plain(news.text)
    _err.print(line, soft_wrap=True)


def result(done: "Result") -> None:
    summary = done.summary
    say(f"\n{_headline(done)}", "bold")
    for absence in summary.get("absences", []):
        say(absence, "yellow")
    if "positive_class" in summary:
        say(f"Scores are the probability of `{summary['positive_class']}`.")
    if len(done.metrics) > 1:
        _out.print(Padding(_by_party(done.metrics), (1, 0), expand=False))
    elif done.metrics:
        table = _by_metric(*next(iter(done.metrics.items())), summary["algorithm"])
        _out.print(Padding(table, (1, 0), expand=False))
    if done.job:
        seconds, megabytes = sum(summary["seconds"].values()), sum(summary["bytes"].values()) / 1e6
        say(f"Job {done.job} took {seconds:.1f} s and sent {megabytes:,.1f} MB.")
    if not done.files:
        say(f"Its files are in results/{done.job} in the node's folder.")
    many = len(done.files) > _MOST_LINES
    for file in [*done.files[:3], "...", *done.files[-2:]] if many else done.files:
        say(f"  {file}")


def _headline(done: "Result") -> str:
    summary, rows = done.summary, f"{done.rows:,} rows"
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
        return f"{rows} matched and scored; {lacking:,} have no score, since a host lacks them"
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
    return "validation", {headings[split]: metrics[split] for split in headings if split in metrics}


def _by_metric(party: str, metrics: Metrics, algorithm: str) -> Table:
    title, columns = _compared(party, metrics, algorithm)
    table = _table(title, list(columns))
    for name in next(iter(columns.values()), {}):
        table.add_row(_METRICS.get(name, name), *(f"{c[name]:,.4f}" for c in columns.values()))
    return table


def _by_party(by_party: dict[str, Metrics]) -> Table:
    """One figure for each party: accuracy for classes, and RMSE for amounts."""
    compared = {party: _compared("", metrics) for party, metrics in by_party.items()}
    title, widest = max(compared.values(), key=lambda found: len(found[1]))
    table = _table(title, ["", *widest])
    for party, (_, columns) in list(compared.items())[:_MOST_LINES]:
        name = "accuracy" if "accuracy" in by_party[party]["train"] else "rmse"
        figures = [f"{columns[h][name]:,.4f}" if h in columns else "" for h in widest]
        table.add_row(plain(party), _METRICS.get(name, name), *figures)
    if len(compared) > _MOST_LINES:
        table.add_row(f"{len(compared) - _MOST_LINES} more in summary.json")
    return table


def _table(title: str, headings: list[str]) -> Table:
    table = Table(title, box=None, pad_edge=False)
    for heading in headings:
        table.add_column(plain(heading), justify="right")
    return table


def explanation(explained: "Explanation") -> None:
    say(explained.title[0].upper() + explained.title[1:], "bold")
    say("Raw rows, labels and unmatched ids are never sent.")
    if explained.needs_independent_coordinator:
        say("It needs a coordinator that colludes with no party.")
    by_role: dict[str, list[str]] = {}
    for member, role in explained.roles.items():
        by_role.setdefault(role, []).append(member)
    whom = {members[0]: _who(role, members) for role, members in by_role.items()}
    for member, who in whom.items():
        _bullets(f"{who} learns", explained.learns[member])
    for member in filter(explained.leave.__contains__, whom):
        needed = explained.leave[member].items()
        _bullets(f"{whom[member]} must give leave", [f"`{name}`: {why}" for name, why in needed])


def _who(role: str, members: list[str]) -> str:
    if len(members) > 1:
        return f"Each {role}" + (f" ({', '.join(members)})" if len(members) < 6 else "")
    return f"The {role}" if members == [role] else f"{members[0]} ({role})"


def _bullets(heading: str, lines: list[str]) -> None:
    say(f"\n{heading}", "bold")
    grid = Table.grid(padding=(0, 1))
    for line in lines:
        grid.add_row(" -", plain(line))
    _out.print(grid)


def jobs(listed: list["JobInfo"]) -> None:
    if not listed:
        say("No jobs yet.")
    for job in listed:
        fields = [job.id, f"{job.algorithm:<8}", f"{job.state:<9}", f"by {job.submitter}"]
        say("  ".join(filter(None, [*fields, job.failure])))

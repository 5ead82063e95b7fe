"""What the terminal shows. Text from files or from other members is never read as markup."""

import re
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from fedloom.commands import JobInfo
    from fedloom.explanation import Explanation
    from fedloom.following import Update
    from fedloom.result import Result

_METRICS = {"auc": "AUC", "log_loss": "log loss", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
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
    rows = f"{done.rows:,} rows matched"
    if "train_rows" in summary:
        rows += f": {summary['train_rows']:,} to train, {summary['validation_rows']:,} to validate"
    if summary.get("unmatched_rows"):
        rows += f" and scored; {summary['unmatched_rows']:,} have no score, since a host lacks them"
    say(f"\n{rows}", "bold")
    if "positive_class" in summary:
        say(f"Scores are the probability of `{summary['positive_class']}`.")
    for party, metrics in done.metrics.items():
        _out.print(Padding(_comparison(party, metrics), (1, 0), expand=False))
    seconds, megabytes = sum(summary["seconds"].values()), sum(summary["bytes"].values()) / 1e6
    say(f"Job {done.job} took {seconds:.1f} s and sent {megabytes:,.1f} MB.")
    if not done.files:
        say(f"Its files are in results/{done.job} in the node's folder.")
    for file in done.files:
        say(f"  {file}")


def _comparison(party: str, metrics: dict[str, dict[str, float]]) -> Table:
    held_out = "validation" in metrics
    columns = {"together": "validation", f"{party} alone": "alone"} if held_out else {"": "train"}
    table = Table("validation" if held_out else "training rows", box=None, pad_edge=False)
    for heading in columns:
        table.add_column(plain(heading), justify="right")
    for name in metrics["validation" if held_out else "train"]:
        figures = [f"{metrics[split][name]:,.4f}" for split in columns.values()]
        table.add_row(_METRICS.get(name, name), *figures)
    return table


def explanation(explained: "Explanation") -> None:
    say(explained.title.capitalize(), "bold")
    say("Raw rows, labels and unmatched ids are never sent.")
    if explained.needs_independent_coordinator:
        say("It needs a coordinator that colludes with no party.")
    for member, role in explained.roles.items():
        _bullets(
            f"{member} ({role}) learns" if member != role else f"The {role} learns",
            explained.learns[member],
        )
    for owner, needed in explained.leave.items():
        _bullets(f"{owner} must give leave", [f"`{name}`: {why}" for name, why in needed.items()])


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

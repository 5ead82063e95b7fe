"""A result, as a notebook shows it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fedloom_core.report import frames
from fedloom_core.report.exhibits import Axis, Bullets, Chart, Curve, Exhibit, Fact, Facts, Table
from fedloom_core.report.pages import render
from fedloom_core.report.wording import at_most, metric_name

_MOST_LINES = 30


def as_html(summary: Mapping[str, Any], history: pl.DataFrame, files: Sequence[Path]) -> str:
    job = f"job {summary['job']}" if summary.get("job") else ""
    facts = [
        Fact("Algorithm", summary["algorithm"], job),
        Fact("Rows", summary["rows"]),
        Fact("Seconds", f"{sum(summary.get('seconds', {}).values()):,.1f}"),
    ]
    notes = [
        f"{party}: {note}" for party, told in summary.get("notes", {}).items() for note in told
    ]
    lists = {"Notes": notes, "Files": [str(file) for file in files]}
    shown: list[Exhibit] = [
        Facts(facts),
        *_metrics(frames.of_metrics(summary["metrics"])),
        *_losses(history),
        *(Bullets(title, at_most(_MOST_LINES, lines)) for title, lines in lists.items() if lines),
    ]
    return render("fragment.html", shown=shown)


def _metrics(frame: pl.DataFrame) -> list[Table]:
    headings, rows = [metric_name(name) for name in frame.columns], frame.rows()
    more = f"metrics_frame() has all {len(rows):,} rows." if len(rows) > _MOST_LINES else ""
    return [Table("Metrics", headings, rows[:_MOST_LINES], more)] if rows else []


def _losses(history: pl.DataFrame) -> list[Chart]:
    turn, *columns = history.get_columns()
    losses = [c for c in columns if c.name.endswith("loss")]
    curves = [Curve(metric_name(c.name), turn.to_list(), c.to_list()) for c in losses]
    return [Chart("Loss", Axis(turn.name.title(), "whole"), Axis("Loss"), curves)] if curves else []

"""The models that this node keeps, and their reports."""

import asyncio
from http import HTTPStatus
from pathlib import Path

from fedloom_core.link.circle import Refusal
from fedloom_core.report import review
from fedloom_core.report.exhibits import Badge, Cell, Link, Section, Table
from fedloom_core.report.wording import few_names, headline, metric_name
from fedloom_core.runtime.seat import results_folder
from fedloom_core.spec import names
from fedloom_core.store.models import MANIFEST, Manifest, models_in
from fedloom_server.console.access import ROOT
from fedloom_server.console.node import Node
from fedloom_server.console.pages import Page, moment

_MOST_ROWS = 500


async def listing(node: Node) -> Page:
    stored = await asyncio.to_thread(models_in, node.admission.folder)
    whole = [model for model in stored.values() if _results(node, model.job)]
    rows = [_row(node, model) for model in reversed(whole[-_MOST_ROWS:])]
    headings = ["Model", "State", "Algorithm", "Role", "Rows", "Validation", "Trained", "Report"]
    shown = Section("", [Table("", headings, rows, _beyond(len(whole)))])
    empty = Section("", [], "No models yet. Each training leaves this party's part here.")
    subtitle = f"The parts that {node.admission.name} keeps, newest first."
    return Page("Models", [shown if rows else empty], subtitle)


def one(node: Node, job_id: str) -> Page:
    if not (folder := _results(node, job_id)) or not (folder / MANIFEST).exists():
        raise Refusal(HTTPStatus.NOT_FOUND, f"this node has no model `{job_id}`; see Models")
    model = Manifest.load(folder)
    is_known = node.attendance.jobs.store.find(job_id)
    particulars: dict[str, Cell] = {
        "State": _state(model),
        "Job": Link(job_id, f"{ROOT}/jobs/{job_id}") if is_known else job_id,
        "Parties": few_names(list(model.spec["parties"])),
        "Trained": f"{moment(model.created)}, on {model.rows:,} rows",
        "Results": report_link(node, job_id),
    }
    columns = list(model.columns.items())
    tables = {
        "Metrics": _metrics(model),
        "Columns": Table("", ["Column", "Kind"], columns[:_MOST_ROWS], _beyond(len(columns))),
        "Fingerprints": Table("", ["Of", "SHA-256"], review.fingerprints(model)),
    }
    sections = [Section(title, [table]) for title, table in tables.items() if table.rows]
    subtitle = f"{model.spec['algorithm']}: the part of {model.party}, as {model.role}"
    return Page(model.name, sections, subtitle, particulars)


def report_of(node: Node, job_id: str) -> Path | None:
    folder = _results(node, job_id)
    return folder / review.FILE if folder and (folder / review.FILE).is_file() else None


def report_link(node: Node, job_id: str) -> Link | None:
    return Link("Report", f"{ROOT}/models/{job_id}/report") if report_of(node, job_id) else None


def _results(node: Node, job_id: str) -> Path | None:
    """A training may still fail after it has written this party's part."""
    try:
        is_open = names.job_id(job_id) in node.attendance.jobs.running()
    except ValueError:
        return None
    return None if is_open else results_folder(node.admission.folder, job_id)


def _row(node: Node, model: Manifest) -> list[Cell]:
    link = Link(model.name, f"{ROOT}/models/{model.job}")
    about = [_state(model), model.spec["algorithm"], model.role, model.rows]
    figure = headline(model.metrics) or None
    return [link, *about, figure, moment(model.created), report_link(node, model.job)]


def _state(model: Manifest) -> Badge:
    return Badge("retired", "plain") if model.retired else Badge("usable", "good")


def _metrics(model: Manifest) -> Table:
    keys = list(dict.fromkeys(key for figures in model.metrics.values() for key in figures))
    rows: list[list[Cell]] = [
        [split, *map(figures.get, keys)] for split, figures in model.metrics.items()
    ]
    return Table("", ["Split", *map(metric_name, keys)], rows)


def _beyond(count: int) -> str:
    return f"And {count - _MOST_ROWS:,} more." if count > _MOST_ROWS else ""

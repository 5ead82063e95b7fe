"""What this node offers and on what terms, who has used it, and what partners offer in turn."""

import asyncio
from collections import deque
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from fedloom_core.errors import FedloomError
from fedloom_core.report.exhibits import Caveat, Cell, Exhibit, Link, Section, Table
from fedloom_core.report.wording import at_most
from fedloom_core.spec.offer import NODE_FILE, Offer
from fedloom_core.store import audit
from fedloom_server.console.access import ROOT
from fedloom_server.console.node import Node
from fedloom_server.console.pages import Page, moment
from fedloom_server.online.catalogue import offered_by

_LATEST_USES, _MOST_NAMES = 30, 60
_ASKS = {"leave": "for other leave", "always": "for every job", "never": "never"}


async def own(node: Node) -> Page:
    admission = node.admission
    rows = [_terms(name, offer) for name, offer in admission.offers().data.items()]
    headings = ["Dataset", "Source", "Members", "Algorithms", "Standing leave", "You are asked"]
    table = Table("", [*headings, "Jobs a day"], rows, f"A change to {NODE_FILE} applies at once.")
    empty = Section("", [], f"None yet. List one as `[data.NAME]` in {NODE_FILE}.")
    uses = await asyncio.to_thread(_latest_uses, admission.folder)
    lead = "From the audit log, newest first. `fedloom audit` shows all of it."
    return Page(
        "Datasets",
        [Section("", [table]) if rows else empty, *[Section("Uses", uses, lead)] * bool(uses)],
        f"What {admission.name} offers, and on what terms.",
        {"Partners": Link("Ask what they offer you", f"{ROOT}/datasets/partners")},
    )


async def of_partners(node: Node) -> Page:
    catalogue = await offered_by(node.admission, node.asker)
    rows = [
        [d.party, d.name or None, *map(_listed, (d.id, d.labels, d.columns)), d.note or None]
        for d in catalogue.datasets
    ]
    shown = Section("", [Table("", ["Member", "Dataset", "Id", "Labels", "Columns", "Note"], rows)])
    empty = Section("", [], "No partner has offered you a dataset.")
    subtitle = f"What each has just told {node.admission.name}."
    return Page("Partners' datasets", [shown if rows else empty], subtitle)


def _terms(name: str, offer: Offer) -> list[Cell]:
    # A database's URL may hold its password.
    source = offer.loader or (offer.path.name if offer.path else "PostgreSQL")
    limits = (offer.members, offer.algorithms)
    allowed = ["all" if names is None else _listed(names) or "none" for names in limits]
    quota = "no limit" if offer.jobs_per_day is None else f"{offer.jobs_per_day:,} per member"
    return [name, source, *allowed, _listed(offer.leave), _ASKS[offer.ask], quota]


def _latest_uses(folder: Path) -> list[Exhibit]:
    try:
        entries = deque(audit.verified(folder), _LATEST_USES)
    except FedloomError as error:
        return [Caveat(error.message)]
    headings = ["Time", "Event", "Datasets", "Asked by", "Job", "Detail"]
    return [Table("", headings, [_use(entry) for entry in reversed(entries)])] if entries else []


def _use(entry: audit.Entry) -> list[Cell]:
    job = Link(entry.job, f"{ROOT}/jobs/{entry.job}") if entry.job else None
    when = moment(datetime.fromisoformat(entry.time))
    detail = entry.detail.replace("`", "") or _listed(entry.leaves)
    return [when, entry.event, _listed(entry.datasets), entry.by, job, detail]


def _listed(names: Sequence[str]) -> str | None:
    return ", ".join(at_most(_MOST_NAMES, list(names))) or None

"""Jobs, models and datasets."""

import json
from typing import TYPE_CHECKING

from fedloom.display.terminal import rows, say
from fedloom_core.report.wording import headline

if TYPE_CHECKING:
    from fedloom.listing import JobInfo
    from fedloom.partners import Dataset
    from fedloom_core.store.models import Manifest


def jobs(listed: list[JobInfo]) -> None:
    if not listed:
        say("No jobs yet.")
    for job in listed:
        fields = [job.id, f"{job.algorithm:<8}", f"{job.state:<9}", f"by {job.submitter}"]
        waits = [f"{party}: {what}" for party, what in sorted(job.waiting.items())]
        say("  ".join(filter(None, [*fields, *waits, job.failure, "(resumable)" * job.resumable])))


def models(listed: list[Manifest]) -> None:
    if not listed:
        say("No models here.")
    for model in listed:
        named = [model.name] * (model.name != model.job)
        state = f"retired {model.retired:%F}" if model.retired else ""
        fields = [
            model.job,
            f"{model.spec['algorithm']:<8}",
            model.party,
            *named,
            headline(model.metrics),
            state,
        ]
        say("  ".join(filter(None, fields)))


def manifest(model: Manifest) -> None:
    say(f"{model.name}: {model.party}'s part", "bold")
    facts = {
        "job": f"{model.job}, {model.spec['algorithm']}, with {', '.join(model.spec['parties'])}",
        "trained": f"{model.created:%F %R} UTC, on {model.rows:,} rows",
        "retired": f"{model.retired:%F %R} UTC" if model.retired else "",
        "validation": headline(model.metrics),
        "options": json.dumps(model.spec.get("options", {})),
        "columns": ", ".join(f"{name} ({kind})" for name, kind in model.columns.items()),
        "data": model.data,
        **{f"{party}'s hash": digest for party, digest in model.parts.items()},
    }
    rows(["format", str(model.format)], [[name, fact] for name, fact in facts.items() if fact])
    say("")


def datasets(offered: list[Dataset]) -> None:
    if not offered:
        say("No partner has offered you a dataset.")
    for dataset in offered:
        say(f"{dataset.party}: {dataset.name}", "bold")
        uses = {"id": dataset.id, "labels": dataset.labels, "columns": dataset.columns}
        for use, names in uses.items():
            if names:
                say(f"  {use}: {', '.join(names)}")
        if dataset.note:
            say(f"  {dataset.note}", "yellow")

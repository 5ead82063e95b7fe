"""This node's jobs, and one job as it goes."""

import contextlib
import re
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import lru_cache
from http import HTTPStatus

from fedloom_core.errors import FedloomError
from fedloom_core.link.circle import Refusal
from fedloom_core.report.exhibits import (
    Axis,
    Badge,
    Bullets,
    Caveat,
    Cell,
    Chart,
    Curve,
    Exhibit,
    Fact,
    Facts,
    Link,
    Section,
    Table,
    Tone,
)
from fedloom_core.report.wording import at_most, few_names, settings_of
from fedloom_core.spec.job import Job
from fedloom_core.store.jobs import OPEN
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.node_pb2 import Event, Progress
from fedloom_server.console import models
from fedloom_server.console.access import ROOT
from fedloom_server.console.node import Node
from fedloom_server.console.pages import Page, moment

_MOST_JOBS, _MOST_LINES, _LATEST_STEPS = 100, 200, 8
_TONES: dict[int, Tone] = {
    wire.WAITING: "waiting",
    wire.RUNNING: "busy",
    wire.SUCCEEDED: "good",
    wire.FAILED: "bad",
}
_TURN = re.compile(r"(pass|epoch|round) (\d+)")


def listing(node: Node) -> Page:
    jobs = node.attendance.jobs
    ours = {request.job.id for request in jobs.requests()}
    rows = [_row(status, status.id in ours) for status in jobs.store.latest(_MOST_JOBS)]
    headings = ["Job", "State", "Algorithm", "Model", "Parties", "Submitted by", "Submitted"]
    caption = f"The latest {_MOST_JOBS}." if len(rows) == _MOST_JOBS else ""
    shown = Section("", [Table("", headings, rows, caption)])
    empty = Section("", [], "No jobs yet. `fedloom submit job.toml` starts one, on any member.")
    subtitle = f"Those that {node.admission.name} is a party in."
    return Page("Jobs", [shown if rows else empty], subtitle, is_live=True)


def one(node: Node, job_id: str) -> Page:
    jobs = node.attendance.jobs
    if not (status := jobs.store.find(job_id)):
        raise Refusal(HTTPStatus.NOT_FOUND, f"this node has no job `{job_id}`; see Jobs")
    job, events = _job(status.spec), jobs.events(job_id)
    is_ours = any(request.job.id == job_id for request in jobs.requests())
    particulars: dict[str, Cell] = {
        "State": _state(status, is_ours),
        "Job": job_id,
        "Parties": few_names(list(job.parties)) if job else None,
        "Submitted": f"{moment(status.submitted)}, by {status.submitter}",
        "Time": _duration(status),
    }
    if is_ours:
        particulars["Your decision"] = Link("Review the request", f"{ROOT}/approvals#job-{job_id}")
    if report := models.report_link(node, job_id):
        particulars["Results"] = report
    sections = [_progress(status, events), _notes(events), _traffic(status), _settings(job)]
    return Page(
        job.name if job and job.name else f"Job {job_id}",
        [section for section in sections if section.exhibits],
        job.algorithm if job else "",
        particulars,
        list(_alerts(status, events)),
        is_live=True,
    )


def loss_curve(steps: Sequence[Progress]) -> Chart | None:
    """A turn that is done again after a restart replaces its first point."""
    unit, points = "turn", dict[int, float]()
    for step in (step for step in steps if step.HasField("loss")):
        turn = _TURN.match(step.text)
        unit, number = (turn[1], int(turn[2][:9])) if turn else (unit, len(points) + 1)
        points[number] = step.loss
    curve = Curve("Loss", turns := sorted(points), [points[number] for number in turns])
    return Chart("Loss", Axis(unit.title(), "whole"), Axis("Loss"), [curve]) if points else None


@lru_cache(_MOST_JOBS)
def _job(spec: str) -> Job | None:
    """The text is a partner's, and a job that was refused for it is still listed."""
    with contextlib.suppress(FedloomError):
        return Job.from_json(spec)
    return None


def _row(status: wire.JobStatus, is_ours: bool) -> list[Cell]:
    job = _job(status.spec)
    about = [job.algorithm[:40], job.name, few_names(list(job.parties))] if job else [None] * 3
    link = Link(status.id, f"{ROOT}/jobs/{status.id}")
    return [link, _state(status, is_ours), *about, status.submitter, moment(status.submitted)]


def _state(status: wire.JobStatus, is_ours: bool) -> Badge:
    if is_ours:
        return Badge("needs your approval", "waiting")
    known = wire.JobState.DESCRIPTOR.values_by_number.get(status.state)
    return Badge(known.name.lower() if known else "unknown", _TONES.get(status.state, "plain"))


def _duration(status: wire.JobStatus) -> str | None:
    seconds = (time.time() if status.state in OPEN else status.ended) - status.submitted
    return str(timedelta(seconds=round(seconds))) if 0 <= seconds < 1e9 else None


def _alerts(status: wire.JobStatus, events: Sequence[Event]) -> Iterator[Exhibit]:
    # A node that has lost the coordinator gives up before the job's state changes.
    ended = events[-1].ended if events and events[-1].HasField("ended") else status
    if (failure := ended.failure).message:
        yield Caveat(f"{failure.party}: {failure.message}" if failure.party else failure.message)
        details = [event.finished.detail for event in events if event.finished.detail]
        cure = f"Once the cause is mended, `fedloom resume {status.id}` goes on with it."
        if lines := details[-1:] + [cure] * failure.resumable:
            yield Bullets("", lines)
    elif status.state == wire.WAITING and status.waiting:
        yield Table("", ["Waiting for", "Why"], sorted(status.waiting.items()))


def _progress(status: wire.JobStatus, events: Sequence[Event]) -> Section:
    steps = [event.progress for event in events if event.HasField("progress")]
    exhibits: list[Exhibit] = []
    if steps and status.state == wire.RUNNING:
        exhibits.append(Facts([Fact("Stage", steps[-1].stage, steps[-1].text)]))
    if curve := loss_curve(steps):
        exhibits.append(curve)
    if latest := [f"`{step.stage}` {step.text}" for step in steps[-_LATEST_STEPS:]]:
        exhibits.append(Bullets("Latest steps", latest))
    return Section("Progress", exhibits)


def _notes(events: Sequence[Event]) -> Section:
    notes = at_most(_MOST_LINES, list(dict.fromkeys(event.note for event in events if event.note)))
    return Section("Notes", [Bullets("", notes)] if notes else [], "Only this node sees them.")


def _traffic(status: wire.JobStatus) -> Section:
    stages = sorted(status.bytes_by_stage.items(), key=lambda stage: -stage[1])[:_LATEST_STEPS]
    facts = [Fact(stage, f"{size / 1e6:,.2f} MB") for stage, size in stages if size >= 10_000]
    return Section("Traffic", [Facts(facts)] if facts else [], "Sent by all members, by stage.")


def _settings(job: Job | None) -> Section:
    rows = list(settings_of(job.model_dump(mode="json", exclude_defaults=True))) if job else []
    more = f"And {len(rows) - _MOST_LINES:,} more." if len(rows) > _MOST_LINES else ""
    table = Table("", ["Setting", "Value"], rows[:_MOST_LINES], more)
    return Section("Settings", [table] if rows else [])

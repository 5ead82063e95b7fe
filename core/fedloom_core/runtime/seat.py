"""What a party's role is given on its node, and what it hands back."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fedloom_core.runtime.consent import ApprovalNeeded, lacking
from fedloom_core.runtime.plan import Leave
from fedloom_core.spec.job import Job, Party
from fedloom_core.spec.offer import Offer, Offers
from fedloom_protos.v1.node_pb2 import Event, Progress

if TYPE_CHECKING:
    from fedloom_core.compute.executor import Executor
    from fedloom_core.data.table import Table
    from fedloom_core.link.link import Link
    from fedloom_core.report.exhibits import Section
    from fedloom_core.runtime.checkpoints import Checkpoints

Metrics = dict[str, dict[str, float]]  # by split, then by name


def results_folder(node_folder: Path, job_id: str) -> Path:
    return node_folder / "results" / job_id


def state_folder(member_folder: Path, job_id: str) -> Path:
    """For what must outlast a restart. It is removed once the job cannot go on."""
    return member_folder / "state" / job_id


@dataclass(frozen=True)
class Part:
    """What a training has stored in its results, for the model's manifest."""

    files: list[str]
    columns: dict[str, str]
    data: str
    deciles: dict[str, list[tuple[float, float]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    """For the party's owner. It stays on the node."""

    rows: int
    metrics: Metrics = field(default_factory=dict)
    facts: dict[str, object] = field(default_factory=dict)
    part: Part | None = None
    # Of a training's report.html. They are built when it is written, where no fault fails the job.
    sections: Callable[[], Sequence[Section]] | None = None


@dataclass(frozen=True)
class Seat:
    name: str
    job_id: str
    job: Job
    submitter: str
    offers: Offers
    node_folder: Path
    emit: Callable[[Event], None]
    attempt: int = 1
    seconds: dict[str, float] = field(default_factory=dict)
    told: list[str] = field(default_factory=list)
    leaves_used: list[Leave] = field(default_factory=list)  # beyond those that the plan names

    @property
    def party(self) -> Party:
        return self.job.parties[self.name]

    @property
    def offer(self) -> Offer:
        return self.offers.data[self.party.data]

    @cached_property
    def table(self) -> Table:
        from fedloom_core.runtime.offered import read_offered

        return read_offered(self.party, self.offer, by_owner=self.submitter == self.name)

    @property
    def state(self) -> Path:
        return state_folder(self.node_folder, self.job_id)

    @cached_property
    def checkpoints(self) -> Checkpoints:
        from fedloom_core.runtime.checkpoints import Checkpoints

        return Checkpoints(self.state, self.attempt)

    @cached_property
    def executor(self) -> Executor:
        from fedloom_core.compute.executor import Executor

        return Executor.named(self.offers.executor, self.state)

    @property
    def results(self) -> Path:
        """Where this job's files go. They are removed unless the whole job succeeds."""
        return results_folder(self.node_folder, self.job_id)

    def tell(self, *notes: str) -> None:
        """To the owner alone, so a note may hold ids and values."""
        self.told.extend(notes)
        for note in notes:
            self.emit(Event(note=note))

    def progress(self, link: Link, text: str, loss: float | None = None) -> None:
        stage = link.path.partition("/")[0]
        self.emit(Event(progress=Progress(stage=stage, text=text, loss=loss)))

    def require(self, leave: Leave) -> None:
        if lacking([leave], self.party.data, self.offer):
            raise ApprovalNeeded([leave])
        self.leaves_used.append(leave)

    @contextmanager
    def stage(self, link: Link, name: str, doing: str) -> Iterator[Link]:
        """A scope whose time and traffic are reported under its name."""
        scope, started = link.scope(name), time.perf_counter()
        self.progress(scope, doing)
        yield scope
        self.seconds[name] = time.perf_counter() - started

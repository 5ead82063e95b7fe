"""What a job's parties saw, gathered from their nodes' events."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from fedloom_core.errors import FedloomError
from fedloom_protos.v1.jobs_pb2 import SUCCEEDED, JobStatus
from fedloom_protos.v1.node_pb2 import Event


@dataclass(frozen=True)
class Update:
    """Progress within a stage, or a note for a party's owner."""

    kind: Literal["progress", "note"]
    party: str
    stage: str
    text: str


Listener = Callable[[Update], None]
_MOST_REPEATS = 2  # of one note from different parties; the summary has them all


@dataclass
class Account:
    """It covers the parties whose nodes are ours: all of them in `run`, one in `submit`."""

    submitter: str
    listener: Listener | None
    status: JobStatus = field(default_factory=JobStatus)
    reports: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    details: dict[tuple[str, str], str] = field(default_factory=dict)  # by party and failure

    def add(self, party: str, event: Event) -> None:
        match event.WhichOneof("kind"):
            case "progress" if party == self.submitter:
                self.say(Update("progress", party, event.progress.stage, event.progress.text))
            case "note" if event.note not in self.notes.get(party, ()):  # attempts repeat them
                if sum(event.note in told for told in self.notes.values()) < _MOST_REPEATS:
                    self.say(Update("note", party, "", event.note))
                self.notes.setdefault(party, []).append(event.note)
            case "finished" if event.finished.report:
                self.reports[party] = json.loads(event.finished.report)
            case "finished":
                self.details[party, event.finished.outcome.failure.message] = event.finished.detail
            case "ended" if party == self.submitter:
                self.status = event.ended

    def say(self, update: Update) -> None:
        if self.listener:
            self.listener(update)

    def check_success(self) -> None:
        if self.status.state != SUCCEEDED:
            party, message = self.status.failure.party, self.status.failure.message
            detail = self.details.get((party, message), "")
            error = FedloomError(message, party=party, detail=detail)
            for name, notes in self.notes.items():
                for note in notes:
                    error.add_note(f"{name}: {note}")
            raise error

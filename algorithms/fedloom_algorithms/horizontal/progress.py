"""How far a training has come: the coordinator's checkpoint, and the rule for stopping early."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.horizontal.server import State
from fedloom_algorithms.horizontal.update import Tally
from fedloom_algorithms.nn.schema import Schema
from fedloom_core.store.files import check_format, replacing
from fedloom_protos.v1.horizontal_pb2 import Layout

FORMAT = 1
_FILE = "checkpoint"


@dataclass
class Round:
    round: int
    parties: int
    seconds: float
    train_loss: float | None = None
    # Of the model after this round, as the next round's parties find it.
    validation_loss: float | None = None
    validation_accuracy: float | None = None


@dataclass
class Progress:
    schema: Schema
    layout: Layout
    state: State
    history: list[Round] = field(default_factory=list)
    best_round: int = 0
    best_weights: NDArray[Any] | None = None
    judges: list[str] = field(default_factory=list)  # whose rows chose the best
    generator: NDArray[Any] = field(default_factory=lambda: np.zeros(0, np.float32))  # FedGen's

    def judge(self, tally: Tally, judges: list[str], keeps_best: bool) -> None:
        """Enter what a round found of `state`, before that round's update is applied."""
        latest = next((row for row in reversed(self.history) if row.parties), None)
        if not latest or tally.validation_rows <= 0:
            return
        latest.validation_loss = tally.validation_loss / tally.validation_rows
        if self.schema.classes:
            latest.validation_accuracy = min(tally.validation_right / tally.validation_rows, 1.0)
        # Losses on other parties' rows cannot be compared, so the contest starts again.
        rival = (
            self.history[self.best_round - 1] if self.best_round and judges == self.judges else None
        )
        if not rival or latest.validation_loss < (rival.validation_loss or -math.inf):
            self.best_round, self.judges = latest.round, judges
            self.best_weights = self.state.weights if keeps_best else None

    def is_stalled(self, patience: int) -> bool:
        return bool(patience and self.best_round and len(self.history) - self.best_round > patience)

    def describe(self) -> dict[str, Any]:
        return {"history": [dict(vars(row)) for row in self.history], "best_round": self.best_round}

    def checkpoint(self, folder: Path) -> Checkpoint:
        facts = {
            "format": FORMAT,
            "schema": self.schema.model_dump(),
            "layout": self.layout.SerializeToString().hex(),
            "judges": self.judges,
        }
        arrays = [*self.state, self.best_weights, self.generator]
        return Checkpoint(folder / _FILE, facts | self.describe(), arrays)

    @classmethod
    def load(cls, folder: Path) -> Progress | None:
        if not (folder / _FILE).exists():
            return None
        with (folder / _FILE).open("rb") as file:
            facts = json.loads(file.readline())
            check_format(facts["format"], FORMAT, "the job's checkpoint")
            weights, moments, best, generator = (np.load(file) for _ in range(4))
        return cls(
            Schema.model_validate(facts["schema"]),
            Layout.FromString(bytes.fromhex(facts["layout"])),
            State(weights, moments),
            [Round(**row) for row in facts["history"]],
            facts["best_round"],
            best if len(best) else None,
            facts["judges"],
            generator,
        )


@dataclass(frozen=True)
class Checkpoint:
    """A line of JSON and four .npy arrays. It can be written while the next round runs."""

    path: Path
    facts: dict[str, Any]
    arrays: list[NDArray[Any] | None]

    def write(self) -> None:
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            file.write(json.dumps(self.facts).encode() + b"\n")
            for array in self.arrays:
                np.save(file, np.zeros(0) if array is None else array)

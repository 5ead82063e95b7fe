"""One party's part of a linear model. To score, hosts send the masked sum of their parts Xₚwₚ.

A host sends a random number for an id that it lacks. The sum is then random: the guest learns that,
but neither which host it was nor the others' parts.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from google.protobuf.message import Message
from pydantic import BaseModel, ConfigDict

from fedloom_algorithms.blocks.secure_sum import is_spoilt, masked, total
from fedloom_algorithms.regression.steps import HOST_SCORES
from fedloom_algorithms.vertical.part import StoredPart, Verdict
from fedloom_core.arrays import Floats
from fedloom_core.data.bins import Bins, Evidence
from fedloom_core.data.encoding import Encoding, Rule
from fedloom_core.data.table import Table
from fedloom_core.link.steps import Step
from fedloom_protos.v1.bodies_pb2 import BigIntegers

_SCORE_BITS = 48


class Linear(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    encoding: Encoding
    weights: list[list[float]]  # a row for each encoded column, then one for the intercept

    def scores(self, table: Table) -> Floats:
        return apply(np.array(self.weights), self.encoding.encode(table))


class ModelPart(Linear, StoredPart):
    ANSWER: ClassVar[Step[Any]] = HOST_SCORES

    # The guest's alone.
    alone: Linear | None = None  # its own model, for the ids that a host lacks
    host_gain: float = 1.0  # what the hosts' scores are multiplied by, after calibration

    def inputs(self, fallback: bool = False) -> Sequence[Rule | Bins]:
        more = self.alone.encoding.columns if fallback and self.alone else ()
        return [r.bins if isinstance(r, Evidence) else r for r in (*self.encoding.columns, *more)]

    def prepare(self, table: Table) -> Floats:
        return self.scores(table) + (self.response.offset(table) if self.response else 0)

    def answer(self, rows: Floats, known: list[bool], seeds: Mapping[str, bytes]) -> Message:
        return masked_scores(rows, known, self.party, seeds)

    def combine(self, own: Floats, answers: Mapping[str, Any]) -> Verdict:
        return Verdict(own + self.host_gain * summed_scores(answers, own.shape[1]))

    def scores_alone(self, table: Table) -> Floats:
        assert self.alone and self.response
        return self.alone.scores(table) + self.response.offset(table)


def masked_scores(
    rows: Floats, known: list[bool], host: str, seeds: Mapping[str, bytes]
) -> BigIntegers:
    values = np.full((len(known), rows.shape[1]), None)
    values[known] = rows
    return masked(values.ravel().tolist(), _SCORE_BITS, host, seeds, HOST_SCORES.name)


def summed_scores(answers: Mapping[str, BigIntegers], outputs: int) -> Floats:
    sums = [np.nan if is_spoilt(s) else s / 2**_SCORE_BITS for s in total(answers.values())]
    return np.array(sums).reshape(-1, outputs)


def apply(weights: Floats, x: Floats) -> Floats:
    scores: Floats = x @ weights[:-1] + weights[-1]
    return scores

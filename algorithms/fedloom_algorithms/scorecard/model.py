"""One party's part of a scorecard: a linear model on weights of evidence, which can give reasons.

A column *costs* a row the points by which it falls short of that column's best bin. Each host sends
its costliest columns by number, and the guest ranks them with its own.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from google.protobuf.message import Message

from fedloom_algorithms.regression.model import ModelPart, masked_scores
from fedloom_algorithms.scorecard.steps import CARD_SCORES
from fedloom_algorithms.vertical.part import Verdict
from fedloom_core.arrays import Floats
from fedloom_core.data.bins import Evidence
from fedloom_core.data.table import Table
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.steps import Step
from fedloom_protos.v1.trees_pb2 import CardScores


class Card(ModelPart):
    ANSWER: ClassVar[Step[Any]] = CARD_SCORES

    points_per_unit: float  # of this party's scores
    reasons: int

    @property
    def columns(self) -> list[Evidence]:
        return [rule for rule in self.encoding.columns if isinstance(rule, Evidence)]

    def code(self, column: int) -> str:
        """How a reason names it. A host's columns are in an order that it drew at random."""
        return self.columns[column].name if self.response else f"{self.party}:{column + 1}"

    def points(self, column: int) -> Floats:
        """For each of its groups."""
        return self.points_per_unit * self.weights[column][0] * self.columns[column].standardised

    def prepare(self, table: Table) -> Floats:
        """The row's part of z, and then what each column costs it."""
        terms = self.encoding.encode(table) * np.array(self.weights)[:-1, 0]
        costs = self._best - self.points_per_unit * terms if self.reasons else terms[:, :0]
        return np.column_stack([terms.sum(axis=1) + self.weights[-1][0], costs])

    def answer(self, rows: Floats, known: list[bool], seeds: Mapping[str, bytes]) -> Message:
        costs = np.zeros((len(known), rows.shape[1] - 1))
        costs[known] = rows[:, 1:]
        worst = np.argsort(-costs, kind="stable")[:, : self.reasons]
        return CardScores(
            scores=masked_scores(rows[:, :1], known, self.party, seeds),
            columns=to_tensor(worst + 1),
            costs=to_tensor(np.take_along_axis(costs, worst, axis=1)),
        )

    def combine(self, own: Floats, answers: Mapping[str, Any]) -> Verdict:
        z = super().combine(own[:, :1], {host: a.scores for host, a in answers.items()}).z
        if not self.reasons:
            return Verdict(z)
        names = [np.tile(np.array([rule.name for rule in self.columns], object), (len(z), 1))]
        costs = [own[:, 1:]]
        for host in self.hosts:
            numbers = from_tensor(answers[host].columns, np.int64)
            names.append(f"{host}:" + numbers.astype(str).astype(object))
            costs.append(from_tensor(answers[host].costs, np.float64))
        every_name, every_cost = np.hstack(names), np.hstack(costs) * ~np.isnan(z)
        worst = np.argsort(-every_cost, kind="stable")[:, : self.reasons]
        ranked = zip(
            *(np.take_along_axis(x, worst, axis=1) for x in (every_name, every_cost)), strict=True
        )
        return Verdict(z, [row[cost > 1e-9].tolist() for row, cost in ranked])

    @cached_property
    def _best(self) -> Floats:
        return np.array([self.points(column).max() for column in range(len(self.columns))])

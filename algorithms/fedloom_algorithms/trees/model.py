"""One party's part of a forest. The guest has the trees' shapes; each party has its own cuts.

To score, each host sends every row's side of each of its cuts, and the guest walks all the trees.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from google.protobuf.message import Message
from pydantic import BaseModel, ConfigDict

from fedloom_algorithms.blocks.histograms import Binned
from fedloom_algorithms.trees.cuts import Cut
from fedloom_algorithms.trees.loops import mark_sides, walk
from fedloom_algorithms.trees.steps import ALL_SIDES
from fedloom_algorithms.vertical.part import StoredPart, Verdict
from fedloom_core.arrays import Floats, Integers, Octets
from fedloom_core.data.bins import Bins
from fedloom_core.data.table import Table
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.steps import Step


class Fork(BaseModel):
    party: str
    cut: int  # among that party's
    gain: float


class Tree(BaseModel):
    """The root is node 1. Node i's children are 2i, on the left, and 2i + 1."""

    forks: dict[int, Fork] = {}
    leaves: dict[int, list[float]] = {}


class Forest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    bins: list[Bins]
    cuts: list[Cut]
    # The guest's alone.
    start: list[float] = []
    trees: list[Tree] = []

    def sides(self, table: Table) -> Octets:
        """For each row, a bit for each cut: 1 for left."""
        out = np.zeros((len(table), -(-len(self.cuts) // 8)), np.uint8)
        mark_sides(out, Binned.of(self.bins, table).codes, self._cut_table)
        return out

    def scores(self, sides: Mapping[str, Octets]) -> Floats:
        """`sides` are by party, in any order."""
        parties, bits, children, values = self._node_table
        widths = [sides[party].shape[1] for party in parties]
        if any(bits[k].max(initial=-1) >= 8 * width for k, width in enumerate(widths)):
            raise Malformed("a list of sides")
        at = sum(np.where(b >= 0, b + 8 * sum(widths[:k]), 0) for k, b in enumerate(bits))
        z = np.tile(self.start, (len(next(iter(sides.values()))), 1))
        joined = np.hstack([*(sides[party] for party in parties), np.zeros((len(z), 1), np.uint8)])
        walk(z, joined, at + np.zeros(len(children), np.int64), children, values, len(self.trees))
        return z

    @cached_property
    def _cut_table(self) -> Integers:
        rows = [(*cut, self.bins[cut.column].size) for cut in self.cuts]
        return np.array(rows, np.int64).reshape(-1, 5)

    @cached_property
    def _node_table(self) -> tuple[list[str], Integers, Integers, Floats]:
        """All nodes in one list, roots first and siblings together: each party's cuts (or −1),
        where each left child is (or −1), and the leaves' values."""
        parties = sorted({fork.party for tree in self.trees for fork in tree.forks.values()})
        nodes, children = [(tree, 1) for tree in self.trees], []
        for tree, number in nodes:
            children.append(len(nodes) if number in tree.forks else -1)
            nodes += [(tree, 2 * number), (tree, 2 * number + 1)] * (number in tree.forks)
        bits = np.full((len(parties), len(nodes)), -1)
        values = np.zeros((len(nodes), len(self.start)))
        for place, (tree, number) in enumerate(nodes):
            if fork := tree.forks.get(number):
                bits[parties.index(fork.party), place] = fork.cut
            else:
                values[place] = tree.leaves[number]
        return parties, bits, np.array(children, np.int64), values


class TreesPart(StoredPart):
    ANSWER: ClassVar[Step[Any]] = ALL_SIDES

    forest: Forest
    alone: Forest | None = None  # the guest's own model, for the ids that a host lacks

    def inputs(self, fallback: bool = False) -> Sequence[Bins]:
        return [*self.forest.bins, *(self.alone.bins if fallback and self.alone else ())]

    def prepare(self, table: Table) -> Octets:
        return self.forest.sides(table)

    def answer(self, rows: Octets, known: list[bool], seeds: Mapping[str, bytes]) -> Message:
        """A last byte says whether the host has the row."""
        sides = np.zeros((len(known), rows.shape[1] + 1), np.uint8)
        sides[known, :-1], sides[:, -1] = rows, known
        return to_tensor(sides)

    def combine(self, own: Octets, answers: Mapping[str, Any]) -> Verdict:
        sides = {host: from_tensor(answers[host], np.uint8) for host in self.hosts}
        if any(s.ndim != 2 or len(s) != len(own) or not s.shape[1] for s in sides.values()):
            raise Malformed("a list of sides")
        z = self.forest.scores(sides | {self.party: own})
        z[~np.all([theirs[:, -1] for theirs in sides.values()], axis=0)] = np.nan
        return Verdict(z)

    def scores_alone(self, table: Table) -> Floats:
        assert self.alone
        return self.alone.scores({self.party: self.alone.sides(table)})

"""Growing one tree, level by level, from the cuts that each party's columns offer."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from fedloom_algorithms.blocks.histograms import Binned
from fedloom_algorithms.trees.cuts import Cut, Limits, bins_left_of, candidates
from fedloom_algorithms.trees.gradients import Gradients
from fedloom_algorithms.trees.level import Level, Nodes
from fedloom_algorithms.trees.model import Fork, Tree
from fedloom_algorithms.trees.options import Options
from fedloom_algorithms.trees.protocol import Ties
from fedloom_core.arrays import Flags, Integers

_LEAST_GAIN = 1e-6


class Columns(Protocol):
    name: str

    async def offer(self, level: Level) -> list[Integers]:
        """For each node, the packed sums left of each cut. A level with no nodes ends the tree."""

    async def cut(self, level: Level, ties: Ties) -> list[Flags]:
        """For each of these nodes, which of its rows go left."""


@dataclass
class OwnColumns:
    name: str
    binned: Binned
    columns: Integers
    gradients: Gradients
    limits: Limits
    taken: list[Cut] = field(default_factory=list)
    _offered: dict[int, list[Cut]] = field(default_factory=dict)

    async def offer(self, level: Level) -> list[Integers]:
        sample, packed = self.binned[self.gradients.rows], self.gradients.packed
        where = level.slots(self.gradients.rows), len(level.nodes), self.columns
        counts, sums, found = sample.counts(*where), sample.sums(packed, *where), []
        for node, its_counts, its_sums in zip(level.nodes, counts, sums, strict=True):
            cuts = self._offered[node] = candidates(sample, its_counts, self.columns, self.limits)
            members, bounds = bins_left_of(cuts, sample.starts)
            found.append(np.add.reduceat(its_sums[members], bounds[:-1]))
        return found

    async def cut(self, level: Level, ties: Ties) -> list[Flags]:
        cuts = {node: min(self._offered[node][p] for p in places) for node, places in ties.items()}
        self.taken += cuts.values()
        return [cut.goes_left(self.binned, level.rows_in(node)) for node, cut in cuts.items()]


async def grow(
    parties: Sequence[Columns],
    gradients: Gradients,
    rows: int,
    made: Counter[str],
    options: Options,
    leaf_rows: int,
) -> tuple[Tree, Nodes]:
    """The tree, and each row's leaf. `made` counts each party's cuts in earlier trees."""
    tree, node_of, made = Tree(), np.ones(rows, np.uint16), made.copy()
    for depth in range(options.depth + 1):
        sizes = np.bincount(sampled := node_of[gradients.rows], minlength=2 ** (depth + 1))
        is_open = (sizes >= 2 * leaf_rows) & (np.arange(len(sizes)) >= 2**depth)
        level = Level(node_of * (is_open & (depth < options.depth))[node_of])
        offers = await asyncio.gather(*(party.offer(level) for party in reversed(parties)))
        if not level.nodes:
            break
        ties: list[Ties] = [{} for _ in parties]
        gains: dict[int, float] = {}
        for node, sums in zip(level.nodes, zip(*reversed(offers), strict=True), strict=True):
            total = gradients.packed[sampled == node].sum(axis=0)
            by_party = [gradients.gains(left, total) for left in sums]
            best = [float(each.max(initial=0)) for each in by_party]
            if (gain := max(best)) > _LEAST_GAIN:  # of equals, the first party's: the guest's
                winner, gains[node] = best.index(gain), gain
                ties[winner][node] = np.flatnonzero(by_party[winner] == gain).tolist()
        for party, won in zip(parties, ties, strict=True):
            for node, goes_left in zip(won, await party.cut(level, won), strict=True):
                tree.forks[node] = Fork(party=party.name, cut=made[party.name], gain=gains[node])
                made[party.name] += 1
                node_of[level.rows_in(node)] = 2 * node + ~goes_left
    for leaf in np.flatnonzero(np.bincount(sampled)).tolist():
        value = gradients.leaf_value(np.flatnonzero(sampled == leaf))
        tree.leaves[leaf] = (options.learning_rate * value).tolist()
    return tree, node_of

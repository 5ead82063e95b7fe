"""Adding tree after tree, each fitted to what those before it get wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.blocks.histograms import Binned
from fedloom_algorithms.trees.cuts import Cut, Limits, draw_columns
from fedloom_algorithms.trees.gradients import Gradients, best_constant, mean_loss
from fedloom_algorithms.trees.growing import Columns, OwnColumns, grow
from fedloom_algorithms.trees.level import Nodes
from fedloom_algorithms.trees.model import Forest, Tree
from fedloom_algorithms.trees.options import Options
from fedloom_algorithms.vertical.labels import Sample
from fedloom_algorithms.vertical.response import Response
from fedloom_core.arrays import Integers

_JUDGING_SHARE = 0.1  # of the training rows: they decide when to stop, so validation stays fair


@dataclass(frozen=True)
class Grown:
    tree: Tree
    own_cuts: list[Cut]
    leaf_of: Nodes


class Booster:
    def __init__(
        self,
        name: str,
        binned: Binned,
        rows: Sample,
        train: Integers,
        response: Response,
        options: Options,
        leaf_rows: int,
    ) -> None:
        self._name, self._binned, self._options, self._leaf_rows = name, binned, options, leaf_rows
        self._family, self._t = response.family, response.targets(rows).t
        self._patience, self._fit, self._judges = options.patience_on(len(train)), train, train[:0]
        if self._patience:
            judges = (
                splits.lots(rows.table.take(train).ids, f"stop {options.seed}") < _JUDGING_SHARE
            )
            self._fit, self._judges = train[~judges], train[judges]
        self._start = best_constant(self._family, response.targets(rows.take(self._fit)))
        self.z = self.kept_z = np.tile(self._start, (len(rows.y), 1))
        self.losses: list[float] = []
        self.made: Counter[str] = Counter()  # cuts, by party
        self._trees: list[Tree] = []
        self._cuts: list[Cut] = []
        self._kept, self._best = 0, np.inf

    def turns(self, at_least: int = 0) -> Iterator[int]:
        """Stopping early waits for the trees up to `at_least`."""
        for number in range(1, self._options.trees + 1):
            if self._patience and number - 1 - max(self._kept, at_least) >= self._patience:
                return
            yield number

    def gradients(self, number: int) -> Gradients:
        return Gradients.sampled(self._family, self.z, self._t, self._fit, self._options, number)

    async def grow(self, number: int, gradients: Gradients, hosts: Sequence[Columns] = ()) -> Grown:
        options, limits = self._options, Limits(self._leaf_rows, 1)
        columns = draw_columns(len(self._binned.bins), options, number, self._name)
        own = OwnColumns(self._name, self._binned, columns, gradients, limits)
        tree, leaf_of = await grow(
            [own, *hosts], gradients, len(self.z), self.made, options, self._leaf_rows
        )
        return Grown(tree, own.taken, leaf_of)

    def add(self, grown: Grown) -> None:
        values = np.zeros((max(grown.tree.leaves) + 1, self._family.outputs))
        values[list(grown.tree.leaves)] = list(grown.tree.leaves.values())
        self.z = self.z + values[grown.leaf_of]
        self._trees.append(grown.tree)
        self._cuts += grown.own_cuts
        self.made.update(fork.party for fork in grown.tree.forks.values())
        self.losses.append(self._loss(self._fit))
        if not len(self._judges) or (judged := self._loss(self._judges)) < self._best:
            self._kept, self.kept_z = len(self._trees), self.z
            self._best = judged if len(self._judges) else np.inf

    def forest(self) -> Forest:
        trees = self._trees[: self._kept]
        cuts = self._cuts[: cuts_by_party(trees)[self._name]]
        bins, start = list(self._binned.bins), self._start.tolist()
        return Forest(bins=bins, cuts=cuts, start=start, trees=trees)

    def _loss(self, rows: Integers) -> float:
        return mean_loss(self._family, self.z[rows], self._t[rows])


def cuts_by_party(trees: list[Tree]) -> Counter[str]:
    return Counter(fork.party for tree in trees for fork in tree.forks.values())

"""One level of a growing tree: the nodes that may still be cut, and the rows in each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fedloom_core.arrays import Integers

Nodes = NDArray[np.uint16]


@dataclass(frozen=True)
class Level:
    node_of: Nodes  # for each matched row; 0 if it has reached a leaf

    @cached_property
    def nodes(self) -> list[int]:
        return [int(node) for node in np.flatnonzero(np.bincount(self.node_of)) if node]

    def rows_in(self, node: int) -> Integers:
        return np.flatnonzero(self.node_of == node)

    def slots(self, rows: Integers, nodes: list[int] | None = None) -> Integers:
        """Each of these rows' place in `nodes`, by default all; or −1."""
        nodes = self.nodes if nodes is None else nodes
        places = np.full(max(self.nodes, default=0) + 1, -1)
        places[nodes] = np.arange(len(nodes))
        return places[self.node_of[rows]]

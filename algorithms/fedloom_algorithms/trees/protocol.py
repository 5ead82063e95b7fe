"""How the guest and a host find one tree's cuts. [[x]] is x under the guest's key.

    once a tree     guest → host    the sampled rows, and [[hᵢ·2³² + gᵢ]] for each
    once a level    guest → host    the node that each row is in
                    host            adds the rows into its bins, for the smaller of two siblings;
                                    the larger is their parent less that
                    host → guest    for each node, [[the sums left of each cut]], shuffled
                    guest → host    the places of the cuts that win
                    host → guest    which rows of those nodes go left

The host keeps each cut's column and threshold. The guest knows it only by its number.
"""

import asyncio
from dataclasses import dataclass, field

import numpy as np

from fedloom_algorithms.blocks.encrypted_rows import EncryptedRows
from fedloom_algorithms.blocks.histograms import (
    Binned,
    Keyholder,
    encrypted_sums,
    packed,
    recv_rows,
)
from fedloom_algorithms.trees import steps
from fedloom_algorithms.trees.cuts import Cut, Limits, bins_left_of, candidates
from fedloom_algorithms.trees.gradients import Gradients
from fedloom_algorithms.trees.level import Level
from fedloom_core.arrays import Flags, Integers
from fedloom_core.compute.executor import Executor
from fedloom_core.crypto.paillier import Ciphertexts, PublicKey
from fedloom_core.crypto.randomness import Stream
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.link import Link
from fedloom_protos.v1.bodies_pb2 import Tensor
from fedloom_protos.v1.trees_pb2 import Choices, PackedSums

Ties = dict[int, list[int]]  # by node: the places of a party's candidates that are equally best
ByNode = dict[int, list[Ciphertexts]]  # a histogram, in parts


def _to_bits(flags: Flags) -> Tensor:
    return to_tensor(np.packbits(flags))


def _from_bits(message: Tensor, count: int) -> Flags:
    return np.unpackbits(from_tensor(message, np.uint8), count=count).astype(bool)


async def send_gradients(link: Link, keys: Keyholder, gradients: Gradients, rows: int) -> None:
    is_sampled = np.zeros(rows, bool)
    is_sampled[gradients.rows] = True
    await link.send(steps.SAMPLE, _to_bits(is_sampled))
    await keys.send_rows(link, steps.GRADIENTS, gradients.packed)


@dataclass
class HostsColumns:
    """One host, as the guest sees it while a tree grows."""

    link: Link
    name: str
    keys: Keyholder
    outputs: int

    async def offer(self, level: Level) -> list[Integers]:
        await self.link.send(steps.NODES, to_tensor(level.node_of), to=self.name)
        if not level.nodes:
            return []
        sent = await self.link.recv(steps.CANDIDATES, self.name)
        shape = sum(sent.counts), self.outputs
        sums = await asyncio.to_thread(self.keys.open_sums, sent.parts, *shape)
        return np.split(sums, np.cumsum(sent.counts)[:-1])

    async def cut(self, level: Level, ties: Ties) -> list[Flags]:
        chosen = [Choices.Tie(node=node, places=places) for node, places in ties.items()]
        await self.link.send(steps.CHOICES, Choices(ties=chosen), to=self.name)
        sizes = [len(level.rows_in(node)) for node in ties]
        return [_from_bits(await self.link.recv(steps.SIDES, self.name), size) for size in sizes]


async def host(
    link: Link,
    executor: Executor,
    key: PublicKey,
    binned: Binned,
    columns: Integers,
    outputs: int,
    limits: Limits,
) -> list[Cut]:
    """Returns its cuts that were taken, in order."""
    rows = np.flatnonzero(_from_bits(await link.recv(steps.SAMPLE), len(binned.codes)))
    gradients = await recv_rows(link, steps.GRADIENTS, executor, key, len(rows), outputs)
    histograms, taken = _Histograms(gradients, binned[rows], rows, columns), []
    while (level := Level(from_tensor(await link.recv(steps.NODES), np.uint16))).nodes:
        counts = histograms.sample.counts(level.slots(rows), len(level.nodes), columns)
        cuts = [_shuffled(candidates(binned, each, columns, limits)) for each in counts]
        await histograms.descend(level, counts.sum(axis=1))
        sums = await asyncio.to_thread(histograms.left_of, level, cuts)
        parts = await asyncio.to_thread(packed, sums, outputs)
        await link.send(steps.CANDIDATES, PackedSums(counts=map(len, cuts), parts=parts))
        for tie in (await link.recv(steps.CHOICES)).ties:
            offered = cuts[level.nodes.index(tie.node)]
            taken.append(cut := min(offered[place] for place in tie.places))  # whatever the shuffle
            await link.send(steps.SIDES, _to_bits(cut.goes_left(binned, level.rows_in(tie.node))))
    return taken


def _shuffled(cuts: list[Cut]) -> list[Cut]:
    return [cuts[place] for place in Stream.private().permutation(len(cuts)).tolist()]


@dataclass
class _Histograms:
    gradients: EncryptedRows
    sample: Binned
    rows: Integers
    columns: Integers
    by_node: ByNode = field(default_factory=dict)  # of the latest level

    def left_of(self, level: Level, cuts: list[list[Cut]]) -> list[Ciphertexts]:
        by_node = []
        for node, its_cuts in zip(level.nodes, cuts, strict=True):
            groups = bins_left_of(its_cuts, self.sample.starts)
            by_node.append([part.sums(*groups) for part in self.by_node[node]])
        return [Ciphertexts.join(part) for part in zip(*by_node, strict=True)]

    async def descend(self, level: Level, sizes: Integers) -> None:
        size = dict(zip(level.nodes, sizes.tolist(), strict=True))
        larger = [n for n in size if n ^ 1 in size and (size[n], n) > (size[n ^ 1], n ^ 1)]
        added, bins = [node for node in size if node not in larger], self.sample.starts[-1]
        slots = level.slots(self.rows, added)
        parts = await encrypted_sums(self.gradients, self.sample, slots, len(added), self.columns)
        found = {n: [p[k * bins : (k + 1) * bins] for p in parts] for k, n in enumerate(added)}
        self.by_node = await asyncio.to_thread(self._with_siblings, found, larger)

    def _with_siblings(self, found: ByNode, larger: list[int]) -> ByNode:
        for node in larger:
            pairs = zip(self.by_node[node // 2], found[node ^ 1], strict=True)
            found[node] = [parent + -sibling for parent, sibling in pairs]
        return found

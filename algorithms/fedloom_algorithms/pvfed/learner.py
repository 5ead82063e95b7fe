"""A party's own work in pvFed. Only training and stopping rows' labels come here."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fedloom_algorithms.nn.fitting import fit
from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.schema import Examples
from fedloom_algorithms.nn.source import Source
from fedloom_algorithms.pvfed.combining import scaled
from fedloom_algorithms.pvfed.encoder import distil
from fedloom_algorithms.pvfed.head import Head, matching_noise
from fedloom_algorithms.pvfed.model import Heads, new_head, positions
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.arrays import Integers, Singles

_GAIN = 0.01  # a smaller fall in the loss does not earn another round


@dataclass(frozen=True)
class Extracted:
    """Rows after the frozen extractor."""

    examples: Examples
    places: Integers  # of their ids, among the shared

    @property
    def shared(self) -> Examples:
        return self.examples.take(np.flatnonzero(self.places >= 0))

    def joined(self, encoder: Singles) -> Examples:
        vectors, rows = encoder[self.places[self.places >= 0]], self.shared
        return Examples(np.hstack([rows.x[:], vectors]), rows.y)


class Learner:
    def __init__(
        self,
        network: Network,
        train: Source,
        stopping: Source,
        others: list[Source],
        shared: list[str],
        options: Options,
    ) -> None:
        """It trains alone, and freezes the extractor. The `others` lend only their features."""
        self._network, self._shared, self._options = network, shared, options
        schema, labelled = network.schema, (train, stopping)
        examples = [schema.examples(rows) for rows in labelled]
        fit(network, examples[0], examples[1], options)
        self._train, self._stopping = (
            Extracted(Examples(network.extract(each.x), each.y), positions(shared, rows.ids))
            for each, rows in zip(examples, labelled, strict=True)
        )
        self._noise = matching_noise(network, self._train.examples, self._stopping.examples)
        features = [self._train.examples.x[:], self._stopping.examples.x[:]]
        features += [network.extract(schema.inputs(rows)) for rows in others]
        places = positions(shared, [key for rows in (*labelled, *others) for key in rows.ids])
        self._places, self._vectors = places[places >= 0], scaled(np.vstack(features)[places >= 0])
        self._local: Singles | None = None
        self._own_loss = self.joint_loss = math.inf
        self._gained = True

    def local_encoder(self) -> Singles:
        self._local = distil(self._local, self._places, self._vectors)
        return self._local

    def round(self, encoder: Singles) -> bool:
        """Two new heads, with the global vectors and without. Returns whether it gained. Once
        it has not, it trains no more: picking among many heads would only fit the stopping rows."""
        if not self._gained:
            return False
        own, loss = self._new_head(self._train.examples, self._stopping.examples)
        if loss < self._own_loss:
            self._own, self._own_loss = own, loss
        joint, loss = self._new_head(self._train.joined(encoder), self._stopping.joined(encoder))
        self._gained = loss < (1 - _GAIN) * self.joint_loss
        if loss < self.joint_loss:
            self._best, self.joint_loss = Heads(own, joint, self._shared, encoder), loss
        return self._gained

    @property
    def alone_loss(self) -> float:
        """On the same rows as `joint_loss`."""
        return self._own.validate(rows := self._stopping.shared)[0] / len(rows)

    @property
    def together(self) -> Heads:
        return replace(self._best, own=self._own)

    def _new_head(self, train: Examples, stopping: Examples) -> tuple[Network, float]:
        features = self._train.examples.x[:]
        head = new_head(self._network, train.x[:1].shape[1] - features.shape[1], self._options)
        assert isinstance(head.module, Head)
        head.module.calibrate(head.tensor(features), self._noise)
        return head, fit(head, train, stopping, self._options)

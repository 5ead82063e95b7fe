"""A party's own work: the local steps of a round, and making the final model its own."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from torch import Tensor

from fedloom_algorithms.horizontal import fedgen, per_fedavg
from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.horizontal.sharing import Sharing
from fedloom_algorithms.horizontal.update import FIGURES, Tally
from fedloom_algorithms.nn.network import Gradient, Network
from fedloom_algorithms.nn.schema import Examples
from fedloom_core.arrays import Singles

_ADAPT_STEPS = {"fedper": 20, "per-fedavg": 5}
_GENERATED_BATCH = 32


@dataclass
class Learner:
    network: Network
    algorithm: str
    options: Options
    train: Examples
    held_out: Examples

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing(self.network, self.algorithm, self.options)

    @property
    def adapts(self) -> int:
        """In how many steps the final model is made a party's own."""
        asked = self.options.adapt_steps
        return _ADAPT_STEPS.get(self.algorithm, 0) if asked is None else asked

    def first_weights(self, parties: int) -> Singles:
        return self._vector(None, Tally(1 / parties, 0, 0, 0, 0))

    def round(self, start: Singles, generator: Singles, parties: int, number: int) -> Singles:
        options, rows = self.options, self.network.schema.rows
        self.sharing.write(start)
        if self.algorithm == "per-fedavg" and len(self.held_out):
            self.adapt()
        loss, right = self.network.validate(self.held_out)
        if self.algorithm == "per-fedavg":
            self.sharing.write(start)
        steps = options.local_steps(len(self.train)) * (number <= options.rounds)
        mean = self.network.descend(
            self._gradient(generator), steps, options.learning_rate, options.clip
        )
        share = 1 / parties if self.algorithm == "per-fedavg" else len(self.train) / rows
        validated = (figure / rows for figure in (len(self.held_out), loss, right))
        return self._vector(start, Tally(share, share * mean, *validated))

    def adapt(self, steps: int | None = None) -> None:
        """A few steps on this party's rows: on its personal layers, if it has any."""
        options, network = self.options, self.network
        steps = self.adapts if steps is None else steps
        first = self.sharing.layout.parameters if self.sharing.personal else 0
        gradient = network.on(network.batches(self.train, options.batch_size))
        network.descend(gradient, steps, self._alpha, options.clip, first)

    def train_alone(self, rounds: int) -> None:
        """With the same steps and the same rule for stopping."""
        options, network = self.options, self.network
        gradient = network.on(network.batches(self.train, options.batch_size))
        best, best_round, kept = np.inf, 0, None
        for number in range(rounds):
            steps = options.local_steps(len(self.train))
            network.descend(gradient, steps, options.learning_rate, options.clip)
            if options.patience and (loss := network.validate(self.held_out)[0]) < best:
                best, best_round, kept = loss, number, network.snapshot()
            if options.patience and number - best_round >= options.patience:
                break
        network.restore(kept or {})

    @property
    def _alpha(self) -> float:
        return self.options.adapt_rate or self.options.learning_rate

    def _gradient(self, generator: Singles) -> Gradient:
        network, options = self.network, self.options
        batches = network.batches(self.train, options.batch_size)
        gradient = network.on(batches)
        if self.algorithm == "per-fedavg":
            settings = self._alpha, options.hessian, options.clip
            gradient = partial(per_fedavg.meta_gradient, network, batches, *settings)
        elif len(generator):
            generated = fedgen.generated_loss(network, generator, _GENERATED_BATCH)

            def gradient() -> tuple[Tensor, Tensor]:
                loss = network.loss(next(batches))
                return loss, network.gradient(loss + options.generator_weight * generated())

        return _proximal(gradient, network, options.proximal) if options.proximal else gradient

    def _vector(self, start: Singles | None, tally: Tally) -> Singles:
        vector = np.empty(self.sharing.layout.size + FIGURES, np.float32)
        self.sharing.read(update := vector[:-FIGURES])
        with np.errstate(all="ignore"):  # what is not finite is found later
            if start is not None:
                update -= start
            update *= tally.share
            vector[-FIGURES:] = tally
        return vector


def _proximal(gradient: Gradient, network: Network, mu: float) -> Gradient:
    """FedProx: adds μ/2·‖w − w₀‖² to the loss."""
    start = network.w.clone()

    def pulled() -> tuple[Tensor, Tensor]:
        loss, g = gradient()
        return loss, g + mu * (network.w - start)

    return pulled

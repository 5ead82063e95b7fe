"""Training on rows that one member holds: Adam, with a rate that rises, holds and falls to zero."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from fedloom_algorithms.nn.adam import Adam
from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.schema import Examples
from fedloom_algorithms.nn.settings import LocalTraining
from fedloom_core.errors import FedloomError

_STEPS_AN_EPOCH = 25  # at least: a small table needs more passes than a large one
_DECAY = 0.01


@dataclass(frozen=True)
class Schedule:
    epochs: int
    steps: int  # in each
    batch_size: int
    rate: float

    @classmethod
    def of(cls, rows: int, options: LocalTraining) -> Schedule:
        size = options.batch_size or min(max(rows // 50, 32), 256)
        return cls(options.epochs, max(rows // size, _STEPS_AN_EPOCH), size, options.learning_rate)


def minimise(
    module: nn.Module,
    loss: Callable[[], Tensor],
    schedule: Schedule,
    judge: Callable[[], float] | None = None,
) -> float:
    """With a `judge`, it ends with the weights of the epoch that had its lowest figure."""
    optimiser, total = Adam(module.parameters(), _DECAY), schedule.epochs * schedule.steps
    best, kept = math.inf, {}
    for epoch in range(schedule.epochs):
        module.train()
        for step in range(epoch * schedule.steps, (epoch + 1) * schedule.steps):
            done = (step + 0.5) / total
            optimiser.step(last := loss(), schedule.rate * min(20 * done, 1, 2 - 2 * done))
        if not math.isfinite(figure := judge() if judge else last.item()):
            raise FedloomError("training diverged; lower `learning_rate`, or check the data")
        if figure < best or not judge:
            best, kept = figure, {name: t.clone() for name, t in module.state_dict().items()}
    module.load_state_dict(kept)
    return best


def fit(network: Network, train: Examples, stopping: Examples, options: LocalTraining) -> float:
    """Returns the mean loss on the `stopping` rows."""
    schedule = Schedule.of(len(train), options)
    batches = network.batches(train, schedule.batch_size)
    return minimise(
        network.module,
        lambda: network.loss(next(batches)),
        schedule,
        lambda: network.validate(stopping)[0] / len(stopping),
    )

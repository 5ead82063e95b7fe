"""Reducing the joined vectors to an autoencoder's code. It trains on from round to round."""

import torch
from torch import nn
from torch.nn import functional

from fedloom_algorithms.nn.fitting import Schedule, minimise
from fedloom_algorithms.nn.network import seeded
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.arrays import Singles

_HIDDEN = 128


class Autoencoder:
    def __init__(self, options: Options) -> None:
        self._options, self._rounds = options, 0

    def reduce(self, joined: Singles) -> Singles:
        self._rounds += 1
        seed = f"{self._options.seed} autoencoder {self._rounds}"
        return seeded(seed, lambda: self._train(torch.from_numpy(joined))).result()

    def _train(self, x: torch.Tensor) -> Singles:
        if self._rounds == 1:
            ends = x.shape[1], self._options.dimensions
            self._halves = nn.Sequential(_half(*ends), _half(*ends[::-1]))
        schedule = Schedule.of(len(x), self._options)

        def loss() -> torch.Tensor:
            batch = x[torch.randint(len(x), (schedule.batch_size,))]
            return functional.mse_loss(self._halves(batch), batch)

        minimise(self._halves, loss, schedule)
        with torch.no_grad():
            code: Singles = self._halves[0](x).numpy()
        return code


def _half(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.ELU(), nn.Linear(_HIDDEN, outputs))

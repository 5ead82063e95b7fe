"""The new output layers, on [extractor output ‖ global vector].

The extractor has seen the training rows, and is surer of them than of any other. A head trained on
that has no use for a global vector. So in training the extractor's output gets noise: as much as
makes the old output layer do no better on those rows than on the rows that it has not seen.
"""

import torch
from torch import Tensor, nn

from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.schema import Examples

_NOISES = [step / 20 for step in range(40)]  # in units of the outputs' spread
_ROWS_TO_JUDGE = 4096


class Head(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, extracted: int, shared: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.noise = 0.0
        self.register_buffer("centre", torch.zeros(extracted))
        self.register_buffer("spread", torch.ones(()))
        inner = [nn.Linear(extracted + shared, hidden), nn.ReLU()] if hidden else []
        self.layers = nn.Sequential(*inner, nn.Linear(hidden or extracted + shared, outputs))

    def calibrate(self, features: Tensor, noise: float) -> None:
        self.centre, self.spread, self.noise = features.mean(dim=0), _spread(features), noise

    def forward(self, x: Tensor) -> Tensor:
        h = (x[:, : len(self.centre)] - self.centre) / self.spread
        if self.training and self.noise:
            h = h + self.noise * torch.randn_like(h)
        outputs: Tensor = self.layers(torch.cat([h, x[:, len(self.centre) :]], dim=1))
        return outputs


@torch.no_grad()
def matching_noise(network: Network, seen: Examples, unseen: Examples) -> float:
    """Both hold the extractor's outputs."""
    last = Network(network.head(), network.schema, network.device, network.loss_name)
    wanted = last.validate(unseen)[0] / len(unseen)
    rows = seen.take(torch.randperm(len(seen))[:_ROWS_TO_JUDGE].numpy())
    h, y = last.tensor(rows.x[:]), last.tensor(rows.y)
    unit = _spread(h) * torch.randn_like(h)
    return next((s for s in _NOISES if last.loss((h + s * unit, y)) >= wanted), _NOISES[-1])


def _spread(features: Tensor) -> Tensor:
    return features.var(dim=0, correction=0).mean().sqrt().clamp(min=1e-6)

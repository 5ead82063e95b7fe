"""FedGen (Zhu, Hong and Zhou, 2021). A generator G(z | y, noise) stands in for the others' rows.

    coordinator    min over G of  loss(head(G(y)), y) + diversity,   y ~ p̂(y)
    party          min over w of  its own loss + weight·loss(its head(G(y)), y)

The head is linear, so the mean of the parties' logits is the logit of their mean head, and the
coordinator needs no party's own.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fedloom_algorithms.nn.adam import Adam
from fedloom_algorithms.nn.network import Batch, Network
from fedloom_algorithms.nn.schema import Schema
from fedloom_core.arrays import Singles
from fedloom_protos.v1.horizontal_pb2 import Layout

_NOISE, _HIDDEN = 32, 256
_STEPS, _BATCH, _RATE = 50, 32, 3e-4


class Generator(nn.Module):
    def __init__(self, weights: Singles, latent: int, schema: Schema) -> None:
        super().__init__()
        self._prior = torch.tensor(schema.class_rows, dtype=torch.float32)
        self.layers = nn.Sequential(
            nn.Linear(_NOISE + schema.outputs, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, latent)
        )
        if len(weights):
            vector_to_parameters(torch.tensor(weights), self.parameters())

    def draw(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """z, y and the noise."""
        y, noise = torch.multinomial(self._prior, count, True), torch.rand(count, _NOISE)
        one_hot = functional.one_hot(y, len(self._prior))
        z = self.layers(torch.cat([noise, one_hot], dim=1))
        # Unbounded, z would just grow until every head is sure of it, and so teach them nothing.
        return functional.layer_norm(z, z.shape[1:]), y, noise


def train_generator(weights: Singles, model: Singles, layout: Layout, schema: Schema) -> Singles:
    generator, size = Generator(weights, layout.latent, schema), schema.outputs * layout.latent
    head = torch.tensor(model[layout.head_at : layout.head_at + size + schema.outputs])
    weight, bias = head[:size].view(schema.outputs, -1), head[size:]
    optimiser = Adam(generator.parameters())
    for _ in range(_STEPS):
        z, y, noise = generator.draw(_BATCH)
        apart = (z[:, None] - z).abs().mean(2) * (noise[:, None] - noise).square().mean(2)
        loss = (
            functional.cross_entropy(functional.linear(z, weight, bias), y) + (-apart.mean()).exp()
        )
        optimiser.step(loss, _RATE)
    return parameters_to_vector(generator.parameters()).detach().numpy()


def generated_loss(network: Network, weights: Singles, size: int) -> Callable[[], Tensor]:
    head = network.head()
    generator = Generator(weights, head.in_features, network.schema).requires_grad_(False)

    def batches() -> Iterator[Batch]:
        while True:
            z, y, _ = generator.draw(_STEPS * size)
            yield from zip(
                z.to(network.device).split(size), y.to(network.device).split(size), strict=True
            )

    drawn = batches()

    def loss() -> Tensor:
        z, y = next(drawn)
        return functional.cross_entropy(head(z), y)

    return loss

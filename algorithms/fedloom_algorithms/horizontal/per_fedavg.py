"""Per-FedAvg (Fallah, Mokhtari and Ozdaglar, 2020): the gradient of f(w − α∇f(w)).

On three independent batches D, D′ and D″:

    w̃ = w − α∇f(w; D),    g = ∇f(w̃; D′),    gradient = (I − α∇²f(w; D″))·g

The paper assumes that α∇²f is small. Where it is not, the last term turns the gradient uphill and
training falls apart; so unless `clip` is 0, that term is held to half the length of g.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from fedloom_algorithms.nn.network import Batch, Network

_PROBE = 1e-2  # the length of the finite difference's step; shorter drowns in 32-bit rounding


def meta_gradient(
    network: Network, batches: Iterator[Batch], alpha: float, hessian: str, clip: float
) -> tuple[Tensor, Tensor]:
    w, gradient = network.w.clone(), network.on(batches)
    network.descend(gradient, 1, alpha, clip)
    loss, g = gradient()
    network.w.copy_(w)
    if hessian == "none":
        return loss, g
    product = _exact if hessian == "exact" else _finite_difference
    bend = alpha * product(network, next(batches), g)
    if clip and (length := bend.norm()) > (longest := g.norm() / 2):
        bend *= longest / length
    return loss, g - bend


def _exact(network: Network, batch: Batch, g: Tensor) -> Tensor:
    return network.gradient(network.gradient(network.loss(batch), differentiable=True) @ g)


def _finite_difference(network: Network, batch: Batch, g: Tensor) -> Tensor:
    w, delta = network.w.clone(), _PROBE / max(g.norm().item(), 1e-12)
    randomness, sides = torch.get_rng_state(), []
    for sign in (1, -1):
        torch.set_rng_state(randomness)  # the same dropout on both sides
        network.w.copy_(w + sign * delta * g)
        sides.append(network.gradient(network.loss(batch)))
    network.w.copy_(w)
    return torch.sub(*sides) / (2 * delta)

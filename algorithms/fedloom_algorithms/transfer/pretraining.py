"""The target's pre-training: a denoising autoencoder, which restores inputs that were blanked."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fedloom_algorithms.nn.fitting import Schedule, minimise
from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.schema import Examples
from fedloom_algorithms.nn.settings import LocalTraining
from fedloom_algorithms.nn.source import Lazy
from fedloom_core.arrays import Singles

_BLANKED = 0.5


def pretrained(network: Network, x: NDArray[Any] | Lazy, options: LocalTraining) -> Singles:
    """The extractor's output for every row."""
    schedule, inputs = Schedule.of(len(x), options), math.prod(network.schema.shape)
    batches = network.batches(Examples(x, np.zeros(len(x), np.float32)), schedule.batch_size)
    decoder = nn.Linear(network.head().in_features, inputs, device=network.device)
    with network.tapped() as codes:

        def loss() -> Tensor:
            batch = next(batches)[0]
            network.forward(batch * (torch.rand(batch.shape, device=batch.device) >= _BLANKED))
            return functional.mse_loss(decoder(codes.pop()), batch.flatten(1).float())

        minimise(nn.ModuleList([network.module, decoder]), loss, schedule)
    return network.extract(x)

"""Which of a network's tensors are averaged, and those as one vector. The rest never leave."""

import hashlib

import numpy as np
import torch

from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.nn.network import Network
from fedloom_core.arrays import Singles
from fedloom_core.errors import FedloomError
from fedloom_protos.v1.horizontal_pb2 import Layout


class Sharing:
    def __init__(self, network: Network, algorithm: str, options: Options) -> None:
        self._network, state = network, network.module.state_dict(keep_vars=True)
        self.personal = _personal(network, list(state), algorithm, options)
        network.arrange(last=self.personal)
        shared = {n: p for n, p in network.parameters.items() if n not in self.personal}
        # Frozen weights count as buffers. One that is not finite, such as a mask, is a constant.
        self._buffers = {
            name: tensor
            for name, tensor in state.items()
            if name not in self.personal and not tensor.requires_grad and tensor.isfinite().all()
        }
        tensors = shared | self._buffers
        self.layout = Layout(
            size=sum(tensor.numel() for tensor in tensors.values()),
            parameters=sum(parameter.numel() for parameter in shared.values()),
            digest=hashlib.sha256(
                repr([(n, *t.shape) for n, t in tensors.items()]).encode()
            ).digest(),
        )
        if algorithm == "fedgen":
            head = network.head()
            if not network.schema.classes or head.out_features != network.schema.outputs:
                raise FedloomError('FedGen needs classes, and one output for each; use "fedavg"')
            self.layout.head_at = int(head.weight.storage_offset())
            self.layout.latent = head.in_features

    def read(self, into: Singles) -> None:
        parts = [self._network.w[: self.layout.parameters], *self._buffers.values()]
        for part, place in zip(parts, self._places(into), strict=True):
            place.copy_(part.reshape(-1))

    def write(self, vector: Singles) -> None:
        parts = [self._network.w[: self.layout.parameters], *self._buffers.values()]
        for part, place in zip(parts, self._places(np.require(vector, None, "W")), strict=True):
            part.copy_((place if part.is_floating_point() else place.round()).view(part.shape))

    def _places(self, vector: Singles) -> tuple[torch.Tensor, ...]:
        sizes = [self.layout.parameters, *(buffer.numel() for buffer in self._buffers.values())]
        return torch.split(torch.from_numpy(vector), sizes)


def _personal(network: Network, names: list[str], algorithm: str, options: Options) -> list[str]:
    layers = network.layers()
    if algorithm == "fedper":
        if options.personal_layers >= len(layers):
            raise FedloomError(
                f"FedPer would keep all {len(layers)} of the model's layers personal, and share "
                "none; lower `personal_layers`, or use a deeper model"
            )
        return [n for n in names if n.rpartition(".")[0] in layers[-options.personal_layers :]]
    if options.share == "head":
        return [name for name in names if name.rpartition(".")[0] != layers[-1]]
    return []

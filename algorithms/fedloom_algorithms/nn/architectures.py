"""Building a torch module: one of ours, or one that the node's owner has registered."""

import math
from pathlib import Path

import torch
from pydantic import BaseModel, ConfigDict
from torch import nn

from fedloom_algorithms.nn import owners_code
from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.schema import Schema
from fedloom_algorithms.nn.settings import BUILT_IN, ModelSettings
from fedloom_core.errors import FedloomError
from fedloom_core.spec.offer import NODE_FILE, Offers

MOST_WEIGHTS = 500_000_000
_ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "tanh": nn.Tanh}
_HIDDEN = {"linear": [], "mlp": [64, 32], "cnn": [64]}


class Blueprint(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    settings: ModelSettings
    function: str | None = None
    code: Path | None = None  # the folder of the function's module

    @classmethod
    def of(cls, settings: ModelSettings, offers: Offers) -> Blueprint:
        if not (name := settings.offered):
            return cls(settings=settings)
        if name not in offers.models:
            raise FedloomError(
                f"its node offers no model named `{name}`; use {', '.join(BUILT_IN)}, or have its "
                f"owner list this one under [models] in {NODE_FILE}"
            )
        return cls(settings=settings, function=offers.models[name], code=offers.code)

    def network(self, schema: Schema, device: torch.device) -> Network:
        module = self.build(schema.shape, schema.outputs)
        return Network(module, schema, device, self.settings.loss)

    def build(self, shape: tuple[int, ...], outputs: int) -> nn.Module:
        if self.function and self.code:
            module = owners_code.call(self.function, self.code, shape, outputs)
            if not isinstance(module, nn.Module):
                raise FedloomError("its owner's model function must return a torch.nn.Module")
            return module
        return _built_in(self.settings, shape, outputs)


def _built_in(settings: ModelSettings, shape: tuple[int, ...], outputs: int) -> nn.Module:
    is_image = len(shape) in (2, 3) and min(shape[-2:]) >= 8
    kind = (settings.kind or ("cnn" if is_image else "mlp")).strip().lower()
    layers: list[nn.Module] = []
    room = MOST_WEIGHTS

    def spend(weights: int) -> None:
        nonlocal room
        if (room := room - weights) < 0:
            raise FedloomError(f"the model has over {MOST_WEIGHTS:,} weights; lower `hidden`")

    def finish(norm: nn.Module) -> list[nn.Module]:
        return [norm] * settings.batch_norm + [_ACTIVATIONS[settings.activation]()]

    if kind == "cnn":
        if len(shape) not in (2, 3):
            raise FedloomError(f'`cnn` takes images, not rows of shape {shape}; use kind = "mlp"')
        if len(shape) == 2:
            layers, shape = [nn.Unflatten(1, (1, shape[0]))], (1, *shape)
        for channels in settings.channels:
            spend(9 * shape[0] * channels)
            layers += [nn.Conv2d(shape[0], channels, 3, 2, 1), *finish(nn.BatchNorm2d(channels))]
            shape = (channels, *(-(-side // 2) for side in shape[1:]))
    layers += [nn.Flatten()] * (len(shape) > 1)
    width = math.prod(shape)
    for hidden in _HIDDEN[kind] if settings.hidden is None or kind == "linear" else settings.hidden:
        spend(width * hidden)
        layers += [nn.Linear(width, hidden), *finish(nn.BatchNorm1d(hidden))]
        width = hidden
    return nn.Sequential(*layers, nn.Linear(width, outputs))

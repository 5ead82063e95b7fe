"""A party's pvFed model: its extractor, its own head, and perhaps a head for the shared ids."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.stored import WEIGHTS, Manifest, load_tensors, save_tensors
from fedloom_algorithms.pvfed.head import Head
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.arrays import Flags, Floats, Integers, Singles
from fedloom_core.errors import FedloomError
from fedloom_core.store.files import write_private

_HEADS, _IDS = "heads.safetensors", "ids.json"


def positions(shared: Sequence[str], ids: Sequence[str]) -> Integers:
    """In the common order, or −1."""
    position = {key: place for place, key in enumerate(shared)}
    return np.array([position.get(key, -1) for key in ids], np.int64)


def new_head(network: Network, shared: int, options: Options) -> Network:
    head = Head(network.head().in_features, shared, options.head, network.schema.outputs)
    return Network(head, network.schema, network.device, network.loss_name)


@dataclass(frozen=True)
class Heads:
    own: Network
    joint: Network | None = None
    ids: list[str] = field(default_factory=list)
    encoder: Singles = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    def outputs(self, features: Singles, ids: list[str]) -> tuple[Floats, Flags]:
        """And which rows fell back on the own head."""
        outputs, places = self.own.outputs(features), positions(self.ids, ids)
        if not self.joint:
            return outputs, np.zeros(len(ids), bool)
        known = places >= 0
        joined = np.hstack([features[known], self.encoder[places[known]]])
        outputs[known] = self.joint.outputs(joined)
        return outputs, ~known

    @property
    def files(self) -> list[str]:
        return [_HEADS, _IDS] if self.joint else [_HEADS]

    def save(self, folder: Path) -> None:
        tensors = {f"own.{name}": tensor for name, tensor in self.own.snapshot().items()}
        if self.joint:
            tensors |= {f"joint.{name}": tensor for name, tensor in self.joint.snapshot().items()}
            tensors["encoder"] = torch.tensor(self.encoder)
            write_private(folder / _IDS, json.dumps(self.ids).encode())
        save_tensors(folder / _HEADS, tensors)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> tuple[Network, Heads]:
        network, tensors = manifest.network(folder / WEIGHTS), load_tensors(folder / _HEADS)

        def head(name: str, shared: int) -> Network:
            made = new_head(network, shared, Options.parse(manifest.options, str(folder)))
            made.module.load_state_dict({k: tensors[f"{name}.{k}"] for k in made.snapshot()})
            return made

        try:
            if "encoder" not in tensors:
                return network, cls(head("own", 0))
            ids, encoder = json.loads((folder / _IDS).read_bytes()), tensors["encoder"].numpy()
            if len(ids) != len(encoder):
                raise ValueError(f"{_IDS} does not fit the encoder")
            return network, cls(head("own", 0), head("joint", encoder.shape[1]), ids, encoder)
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            message = f"the model in {folder} is damaged; restore it from a backup, or train again"
            raise FedloomError(message, detail=str(error)) from error

"""A party's trained network on disk: weights in safetensors, and the rest in model.json."""

import json
from pathlib import Path
from typing import Any

import safetensors
import torch
from pydantic import BaseModel, ConfigDict
from safetensors.torch import load_file, save_file

from fedloom_algorithms.blocks.parts import describe
from fedloom_algorithms.nn.architectures import Blueprint
from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.schema import Examples, Schema
from fedloom_algorithms.nn.source import Lazy, Source, read_source
from fedloom_core.arrays import Floats
from fedloom_core.data.reader import Ids
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.offered import for_scoring
from fedloom_core.runtime.seat import Part, Seat
from fedloom_core.spec.job import Party
from fedloom_core.spec.offer import Offer
from fedloom_core.spec.settings import Settings
from fedloom_core.store.files import check_format, replacing, write_private

FORMAT = 1
WEIGHTS = "model.safetensors"
_MANIFEST = "model.json"


def save_tensors(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    with replacing(path) as scratch:
        save_file(tensors, scratch, metadata={"fedloom_format": str(FORMAT)})


def load_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        return load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        message = f"{path.name} is missing or damaged; restore it from a backup, or train again"
        raise FedloomError(message, detail=str(error)) from error


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    job: str
    algorithm: str
    options: dict[str, Any]
    party: Party  # how its files are read
    blueprint: Blueprint
    layers: list[str] = []  # as torch prints them, for people
    data: Schema

    @classmethod
    def of(cls, seat: Seat, options: Settings, blueprint: Blueprint, network: Network) -> Manifest:
        return cls(
            job=seat.job_id,
            algorithm=seat.job.algorithm,
            options=options.model_dump(exclude_defaults=True),
            party=seat.party,
            blueprint=blueprint,
            data=network.schema,
        )

    def save(self, folder: Path, network: Network) -> None:
        described = self.model_copy(update={"layers": str(network.module).splitlines()})
        save_tensors(folder / WEIGHTS, network.snapshot())
        write_private(folder / _MANIFEST, described.model_dump_json(indent=1).encode())

    @classmethod
    def load(cls, folder: Path) -> Manifest:
        try:
            stored = json.loads((folder / _MANIFEST).read_bytes())
            check_format(stored["format"], FORMAT, str(folder / _MANIFEST))
            return cls.model_validate(stored)
        except (OSError, ValueError, KeyError, TypeError) as error:
            message = f"{folder} holds no readable model; name a party that has one, or train again"
            raise FedloomError(message, detail=str(error).partition("\n")[0]) from error

    def network(self, weights: Path) -> Network:
        network = self.blueprint.network(self.data, torch.device("cpu"))
        try:
            network.module.load_state_dict(load_tensors(weights))
        except RuntimeError as error:
            message = (
                "the stored weights do not fit the model; restore the code that it was trained with"
            )
            raise FedloomError(message, detail=str(error)) from error
        return network

    def read(self, offer: Offer, labelled: bool, ids: Ids = "optional") -> Source:
        """New rows, read as the training's were. Only the model's own columns must be there."""
        columns = [rule.name for rule in self.data.encoding.columns] if self.data.encoding else None
        label = self.party.label if labelled else None
        asked = {"label": label, "features": columns or self.party.features, "exclude": []}
        party, code = self.party.model_copy(update=asked), self.blueprint.code or Path()
        offer = for_scoring(party, offer)
        return read_source(party, offer, code, True, ids, columns[0] if columns else None)


def part_of(network: Network, ids: list[str], train: Examples, outputs: Floats, *more: str) -> Part:
    """`outputs` are those that later scores are compared with."""
    schema, arrays = network.schema, [train.y] if isinstance(train.x, Lazy) else [train.x, train.y]
    files, inputs = [_MANIFEST, WEIGHTS, *more], schema.encoding or schema.form.shape
    return describe(files, inputs, ids, arrays, schema.columns(outputs))

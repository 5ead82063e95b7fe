"""One party's part of a trained model, as it is stored."""

import json
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from fedloom_algorithms.regression.response import Response
from fedloom_core.arrays import Floats
from fedloom_core.data.encoding import Encoding
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST, HOST
from fedloom_core.store.files import check_format, write_private

FORMAT = 1
FILE = "model.json"


class Linear(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    encoding: Encoding
    weights: list[list[float]]  # a row for each encoded column, then one for the intercept

    def scores(self, x: Floats) -> Floats:
        return apply(np.array(self.weights), x)


class ModelPart(Linear):
    format: int = FORMAT
    job: str
    party: str
    guest: str
    hosts: list[str]
    # The guest's alone.
    alone: Linear | None = None  # its own model, for the ids that a host lacks
    response: Response | None = None
    host_gain: float = 1.0  # what the hosts' scores are multiplied by, after calibration

    @classmethod
    def of(cls, link: Link, job: str, encoding: Encoding, weights: Floats) -> "ModelPart":
        (guest,), hosts = link.members(GUEST), link.members(HOST)
        rows = weights.tolist()
        return cls(
            job=job, party=link.name, guest=guest, hosts=hosts, encoding=encoding, weights=rows
        )

    def scores_alone(self, table: Table) -> Floats:
        assert self.alone and self.response
        return self.alone.scores(self.alone.encoding.encode(table)) + self.response.offset(table)

    def save(self, folder: Path) -> None:
        write_private(folder / FILE, self.model_dump_json(indent=1).encode())

    @classmethod
    def load(cls, folder: Path) -> "ModelPart":
        try:
            stored = json.loads((folder / FILE).read_bytes())
            check_format(stored["format"], FORMAT, "its part of the model")
            return cls.model_validate(stored)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FedloomError(
                f"its part of the model of job {folder.name} is missing or damaged; "
                "restore it from a backup, or train again",
                detail=str(error).partition("\n")[0],
            ) from error


def apply(weights: Floats, x: Floats) -> Floats:
    scores: Floats = x @ weights[:-1] + weights[-1]
    return scores

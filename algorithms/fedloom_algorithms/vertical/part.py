"""One party's part of a vertical model: how it is stored, and how the parts score together.

Each party prepares its own columns, each host gives one answer, and the guest combines them.
"""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from google.protobuf.message import Message
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from fedloom_algorithms.vertical.response import Response
from fedloom_core.arrays import Floats
from fedloom_core.data.bins import Bins
from fedloom_core.data.encoding import Rule
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST, HOST, Step
from fedloom_core.store.files import check_format, write_private

FORMAT = 1
FILE = "model.json"


@dataclass(frozen=True)
class Verdict:
    z: Floats  # NaN where a host lacks the row
    reasons: Sequence[list[str]] | None = None  # for each row


class StoredPart(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
    ANSWER: ClassVar[Step[Any]]

    format: int = FORMAT
    job: str
    party: str
    guest: str
    hosts: list[str]
    response: Response | None = None  # the guest's alone

    @abstractmethod
    def inputs(self, fallback: bool = False) -> Sequence[Rule | Bins]:
        """The guest's own model, on which it falls back, may use more columns."""

    @abstractmethod
    def prepare(self, table: Table) -> NDArray[Any]:
        """An entry for each row."""

    @abstractmethod
    def answer(self, rows: NDArray[Any], known: list[bool], seeds: Mapping[str, bytes]) -> Message:
        """`rows` are those that are `known`. `seeds` are shared with each other host."""

    @abstractmethod
    def combine(self, own: NDArray[Any], answers: Mapping[str, Any]) -> Verdict: ...

    @abstractmethod
    def scores_alone(self, table: Table) -> Floats: ...

    @classmethod
    def of(cls, link: Link, job: str, **fields: Any) -> Self:
        (guest,), hosts = link.members(GUEST), link.members(HOST)
        return cls(job=job, party=link.name, guest=guest, hosts=hosts, **fields)

    def save(self, folder: Path) -> None:
        write_private(folder / FILE, self.model_dump_json(indent=1).encode())

    @classmethod
    def load(cls, folder: Path) -> Self:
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

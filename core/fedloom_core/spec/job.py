"""A job: which algorithm, on whose data."""

import json
import os
import re
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator

from fedloom_core.errors import FedloomError
from fedloom_core.spec.names import distinct_parties, job_id, model_name, party_name
from fedloom_core.spec.reading import Reading, id_columns, is_url, one_or_several
from fedloom_core.spec.settings import Settings

PartyName = Annotated[str, AfterValidator(party_name)]
Keyword = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
MOST_PARTIES = 1000
# A scorecard's bins for one column: upper edges, or groups of categories.
Override = Annotated[list[float | date] | list[list[str]], Field(min_length=1, max_length=255)]


def _lower(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


AnyCase = BeforeValidator(_lower)


class Party(Reading):
    data: str
    query: str | None = None  # only where the job runs on its owner's machine
    id: Annotated[str | list[str], BeforeValidator(one_or_several)] = "id"
    label: str | None = None
    positive: str | None = None
    exposure: str | None = None
    features: list[str] | None = None
    exclude: list[str] = Field(default_factory=list)
    validation_data: str | None = None
    bins: dict[str, Override] = Field(default_factory=dict)  # like `query`, on one machine only
    # For neural jobs; `task` is also for trees.
    task: Annotated[Literal["classes", "amounts"], AnyCase] | None = None
    model: dict[str, Any] = Field(default_factory=dict)

    @property
    def datasets(self) -> list[str]:
        return [self.data, *filter(None, [self.validation_data])]

    @property
    def id_columns(self) -> list[str]:
        return id_columns(self.id)

    @field_validator("data", "validation_data", mode="before")
    @classmethod
    def _path_as_text(cls, data: Any) -> Any:
        if hasattr(data, "columns"):
            raise ValueError("a node cannot read a frame; save it as a file that the node offers")
        return os.fspath(data) if isinstance(data, os.PathLike) else data

    @field_validator("positive", mode="before")
    @classmethod
    def _class_as_text(cls, label: Any) -> Any:
        if isinstance(label, str):  # The reader drops a full stop after a label.
            return re.sub(r"^([^.]*[^.\d\s])\.\s*$", r"\1", label)
        return str(label) if isinstance(label, int | float) else label


class Job(Settings):
    algorithm: Keyword
    parties: dict[PartyName, Party]
    name: Annotated[str, AfterValidator(model_name)] | None = None  # of the model
    options: dict[str, Any] = Field(default_factory=dict)
    model: dict[str, Any] = Field(default_factory=dict)
    # Commands set the rest. In a scoring job, `trained_by` is the job that trained the model.
    trained_by: Annotated[str, AfterValidator(job_id)] | None = None
    evaluate: bool = False
    fallback: bool = False

    @field_validator("parties")
    @classmethod
    def _a_federation(cls, parties: dict[str, Party]) -> dict[str, Party]:
        if not 2 <= len(parties) <= MOST_PARTIES:
            raise ValueError(f"a job has 2 to {MOST_PARTIES} parties, each under [parties.NAME]")
        distinct_parties(list(parties))
        return parties

    @classmethod
    def from_json(cls, text: str) -> Job:
        try:
            return cls.parse(json.loads(text), "the job").fit_to_send()
        except (ValueError, RecursionError) as error:
            raise FedloomError("the job is not valid JSON; submit it with fedloom") from error

    def to_json(self) -> str:
        return self.fit_to_send().model_dump_json(exclude_defaults=True)

    def fit_to_send(self) -> Job:
        """Every member sees a job's text, and no node runs SQL from one."""
        for name, party in self.parties.items():
            if party.query is not None or any(map(is_url, party.datasets)):
                raise FedloomError(
                    "a job that goes through nodes cannot hold a database's URL or a `query`; "
                    "have the owner put them in node.toml, and name that dataset in `data`",
                    party=name,
                )
            if party.bins:
                cure = "have the owner put them under its dataset in node.toml"
                raise FedloomError(
                    f"every member would see the `bins` in a job; {cure}", party=name
                )
        return self

    @property
    def labelled(self) -> list[str]:
        return [name for name, party in self.parties.items() if party.label is not None]

    @property
    def natural_submitter(self) -> str:
        return (self.labelled or list(self.parties))[0]

    def refuse_party_settings(self, *settings: str) -> None:
        for name, party in self.parties.items():
            for setting in filter(party.__getattribute__, settings):
                message = f"`{setting}` under a party is not for `{self.algorithm}` jobs; remove it"
                raise FedloomError(message, party=name)

    def on(self, data: dict[str, str]) -> Job:
        """The same job on other data."""
        parties = {
            name: party.model_copy(update={"data": data[name], "query": None})
            for name, party in self.parties.items()
        }
        return self.model_copy(update={"parties": parties})

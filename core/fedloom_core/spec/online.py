"""`[online]` in node.toml: the models that a node serves, and those that it answers for."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from fedloom_core.spec.federation import split_address
from fedloom_core.spec.job import AnyCase
from fedloom_core.spec.settings import Settings

LEAVE = "online-scoring"
PERIOD_SECONDS = {"minute": 60, "hour": 3600, "day": 86400}


def _address(address: str) -> str:
    split_address(address)
    return address


class Served(Settings):
    """A model that this party gets the scores of."""

    data: str | None = None  # where values that a request leaves out are looked up
    leave: list[str] = Field(default_factory=list)


class Hosted(Settings):
    """A model whose guest may ask this party about ids."""

    data: str
    quota: int = Field(10_000, ge=0)  # ids
    per: Annotated[Literal["minute", "hour", "day"], AnyCase] = "day"


class Online(Settings):
    address: Annotated[str, AfterValidator(_address)] = "127.0.0.1:7480"
    certificate: Path | None = None  # with `key`, for HTTPS
    key: Path | None = None
    console: bool = True
    names: list[str] = Field(default_factory=list)  # other host names that reach the console
    # How long rows from a database or a loader are used before they are read again.
    refresh_seconds: float = Field(300, ge=1)
    models: dict[str, Served] = Field(default_factory=dict)
    hosting: dict[str, Hosted] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("HTTPS needs both `certificate` and `key`; give both, or neither")
        return self

    @property
    def serves(self) -> bool:
        """A party that only answers for others' models opens no port."""
        given = self.model_fields_set
        wants_console = self.console and "console" in given
        return "hosting" not in given or wants_console or bool(given & {"address", "models"})

    @property
    def url(self) -> str:
        return f"{'https' if self.key else 'http'}://{self.address}"

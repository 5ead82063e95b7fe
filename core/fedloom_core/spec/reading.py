"""How a party's table is read, and where a database is."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from fedloom_core.spec.settings import Settings

DateOrder = Literal["day-first", "month-first"]
WHERE_TO_SET = "under this party's table in the job file, or under its dataset in node.toml"

_URL = re.compile(r"\s*[A-Za-z][\w+:.-]+://")


def is_url(data: object) -> bool:
    """It may then hold a password."""
    return isinstance(data, str) and bool(_URL.match(data))


class Reading(Settings):
    """A format ignores those that it has no use for, so they carry over from one to another."""

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: DateOrder | None = None
    columns: list[str] | None = Field(None, min_length=1)
    sheet: str | Annotated[int, Field(ge=1)] | None = None

    @field_validator("dates", mode="before")
    @classmethod
    def _in_any_spelling(cls, order: Any) -> Any:
        if not isinstance(order, str):
            return order
        return re.sub(r"[ _-]*first$", "-first", order.strip().lower())

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that are given."""
        settings = {name: getattr(self, name) for name in Reading.model_fields}
        return {name: value for name, value in settings.items() if value is not None}


def id_columns(id: str | list[str]) -> list[str]:
    return [id] if isinstance(id, str) else id


def one_or_several(id: Any) -> Any:
    if isinstance(id, str):
        return id
    if not (isinstance(id, list | tuple) and id and all(isinstance(name, str) for name in id)):
        raise ValueError("should be a column's name, or a list of names")
    return id[0] if len(id) == 1 else list(id)

"""What a scoring request may hold."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

MOST_ROWS = 1000
MOST_BYTES = 1 << 20
_Key = Annotated[str, StringConstraints(max_length=256)] | int
_STRICT = ConfigDict(frozen=True, extra="forbid", strict=True)


class Row(BaseModel):
    model_config = _STRICT

    id: _Key | Annotated[list[_Key], Field(max_length=16)] | None = Field(
        None, description="A list, where ids span several columns. Most networks need none."
    )
    values: dict[str, Any] | None = Field(
        None,
        description="Your own columns, by name: numbers, text, or null for a blank. "
        "Leave it out to have them looked up in the model's dataset.",
    )


class _Choices(BaseModel):
    model_config = _STRICT

    fallback: bool = Field(False, description="Use your own model for an id that a host lacks.")


class OneRow(_Choices, Row):
    pass


class Batch(_Choices):
    rows: list[Row] = Field(
        min_length=1, max_length=MOST_ROWS, description="Each has an `id` and `values`."
    )

"""Options that say which rows are held out to validate on."""

from datetime import date
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from fedloom_core.link.steps import Role
from fedloom_core.runtime.plan import Leave
from fedloom_core.spec.settings import Settings


class HoldOut(Settings):
    validation: float = Field(0.2, ge=0, lt=1)
    validation_column: str | None = None
    validation_from: float | date | None = None
    validation_values: list[str] | None = None

    @field_validator("validation_values", mode="before")
    @classmethod
    def _as_texts(cls, given: Any) -> Any:
        return (
            given if given is None else [*map(str, given if isinstance(given, list) else [given])]
        )

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        rules = (self.validation_from is not None) + (self.validation_values is not None)
        if rules != (self.validation_column is not None):
            raise ValueError(
                "`validation_column` goes with one of `validation_from` and `validation_values`"
            )
        if rules and self.validation != HoldOut.model_fields["validation"].default:
            raise ValueError("`validation` and `validation_column` both set the split; keep one")
        return self

    def leaves(self, owner: Role) -> tuple[Leave, ...]:
        because = "the job picks its rows by a column's value, which can single some out"
        return (Leave("split-by-column", owner, because),) if self.validation_column else ()

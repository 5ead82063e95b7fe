"""What kind of rows a party has, and the kind that most parties have."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from fedloom_algorithms.nn.source import Lazy, Source
from fedloom_core.data.names import fold
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError

LARGEST = 1e50  # squares of such numbers still fit a secure sum
_FEW_VALUES = 20  # a table's label with more different whole numbers is an amount
MOST_CLASSES = 1000
Task = Literal["classes", "amounts"]
Kind = Literal["number", "date", "text", "empty"]
_HOLDS = {"number": "numbers", "date": "dates", "text": "text"}


class Form(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, Kind] = {}
    shape: tuple[int, ...] = ()  # of one row of an array
    scaling: Literal["columns", "whole", "none"] = "columns"
    task: Task | None = None

    @classmethod
    def of(cls, source: Source, task: Task | None, scale: bool) -> Form:
        inputs, task = source.inputs, _task(source, task)
        if isinstance(inputs, Table):
            return cls(columns={name: _kind(inputs, name) for name in source.features}, task=task)
        if isinstance(inputs, Lazy):
            return cls(shape=inputs[:1].shape[1:], scaling="none", task=task)
        if inputs.dtype.kind == "f" and not float(np.abs(inputs).max(initial=0)) < LARGEST:
            raise FedloomError("its array holds NaN or infinite values; correct them")
        are_columns = inputs.ndim == 2 and inputs.dtype != np.uint8  # else pixels, on one scale
        scaling = ("columns" if are_columns else "whole") if scale else "none"
        return cls.model_validate({"shape": inputs.shape[1:], "scaling": scaling, "task": task})

    @classmethod
    def commonest(cls, forms: Sequence[Form]) -> Form:
        """The columns that at least half have. Labels are classes if they can be for all."""
        shape = Counter(form.shape for form in forms).most_common(1)[0][0]
        alike = [form for form in forms if form.shape == shape]
        kinds: dict[str, list[tuple[str, Kind]]] = {}
        for name, kind in (column for form in alike for column in form.columns.items()):
            kinds.setdefault(fold(name), []).append((name, kind))
        columns = {}
        for held in (held for held in kinds.values() if 2 * len(held) > len(alike)):
            if votes := Counter(kind for _, kind in held if kind != "empty"):
                columns[held[0][0]] = votes.most_common(1)[0][0]
        task: Task = "classes" if all(form.task == "classes" for form in alike) else "amounts"
        scaling = Counter(form.scaling for form in alike).most_common(1)[0][0]
        return cls(columns=columns, shape=shape, scaling=scaling, task=task)

    def misfit(self, agreed: Form) -> str:
        """Why rows of this form cannot be used in the agreed one."""
        if self.shape != agreed.shape:
            return f"its rows {self._looks}, and most parties' {agreed._looks}"
        own = {fold(name): kind for name, kind in self.columns.items()}
        for name, kind in agreed.columns.items():
            if fold(name) not in own:
                return f"it lacks the column `{name}`, which most parties have"
            if kind != "text" and (held := own[fold(name)]) not in (kind, "empty"):
                ours, theirs = _HOLDS[held], _HOLDS[kind]
                return f"its column `{name}` holds {ours}, and most parties' holds {theirs}"
        return ""

    def named(self, kind: Kind) -> list[str]:
        return [name for name, held in self.columns.items() if held == kind]

    @property
    def _looks(self) -> str:
        return f"have the shape {self.shape}" if self.shape else "are a table's"


def _kind(table: Table, name: str) -> Kind:
    if table.is_date(name):
        table.dates(name)  # A fault shows now, before the party is counted on.
        return "date"
    if not table.is_numeric(name):
        return "text"
    values = table.numbers(name)
    table.refuse(name, np.abs(values) >= LARGEST, f"has a value beyond {LARGEST:g}; correct it")
    return "empty" if np.isnan(values).all() else "number"


def _task(source: Source, asked: Task | None) -> Task | None:
    if (labels := source.labels) is None:
        return None
    if labels.dtype != object and not np.abs(labels).max(initial=0) < LARGEST:
        raise FedloomError("its labels hold infinite values; correct them")
    count = len(set(labels.tolist()))
    if labels.dtype == object and asked == "amounts":
        raise FedloomError("its labels are text, so they are not amounts; remove `task`")
    if labels.dtype == object or asked == "classes":
        if count > MOST_CLASSES:
            raise FedloomError(f"its label has over {MOST_CLASSES:,} classes; name another column")
        return "classes"
    most = MOST_CLASSES if labels.dtype.kind == "i" else _FEW_VALUES
    are_codes = bool(((labels % 1 == 0) & (np.abs(labels) <= MOST_CLASSES)).all())
    return asked or ("classes" if are_codes and count <= most else "amounts")

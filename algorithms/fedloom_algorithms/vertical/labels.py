"""The guest's label column, read as classes, amounts or counts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError

MOST_CLASSES = 100
_FEW_VALUES = 20  # a label with more different whole numbers is an amount
Kind = Literal["classes", "amounts", "counts"]


@dataclass(frozen=True)
class Sample:
    """Rows with their labels: amounts, or positions in `classes`. NaN stands for no label."""

    table: Table
    y: Floats
    classes: tuple[str, ...] = ()

    @classmethod
    def read(cls, table: Table, column: str, kind: Kind | None) -> Sample:
        if (kind or _likely_kind(table, column)) == "classes":
            return _read_classes(table, column)
        y = table.numbers(column)
        if kind == "counts":
            table.refuse(column, y < 0, 'has a negative count; correct it, or use "linear"')
        return cls(table, y)

    def take(self, rows: Integers) -> Sample:
        return Sample(self.table.take(rows), self.y[rows], self.classes)

    def labelled(self) -> Sample:
        return self.take(np.flatnonzero(~np.isnan(self.y)))

    def as_classes(self, classes: tuple[str, ...]) -> Sample:
        """With a model's classes in place of its own. Any other class becomes no label."""
        if not classes:
            return self
        position = {_bare(name): code for code, name in enumerate(classes)}
        codes = np.array([position.get(_bare(name), np.nan) for name in self.classes] + [np.nan])
        if len(classes) == 2 and np.isnan(codes[:-1]).any():
            raise FedloomError(
                "the label has a class that the model lacks; spell the classes as in training",
                detail=f"It has {', '.join(self.classes[:10])}; the model, {', '.join(classes)}.",
            )
        return Sample(self.table, codes[np.nan_to_num(self.y, nan=-1).astype(int)], classes)

    def with_classes_of(self, rows: Integers, positive: str | None) -> Sample:
        """Other classes become no label. Of two classes, the positive one comes last."""
        if len(present := np.unique(self.y[rows])) < 2:
            found = "only one class" if self.classes else "the same label"
            raise FedloomError(
                f"the matched rows have {found}, so there is nothing to learn; "
                "check that `label` names the right column, and that the shared ids cover all kinds"
            )
        if not self.classes:
            return self
        order = _positive_last([int(code) for code in present], self.classes, positive)
        y = np.full(len(self.y), np.nan)
        for position, code in enumerate(order):
            y[self.y == code] = position
        return Sample(self.table, y, tuple(self.classes[code] for code in order))


def _likely_kind(table: Table, column: str) -> Kind:
    if not table.is_numeric(column):
        return "classes"
    levels = np.unique((numbers := table.numbers(column))[~np.isnan(numbers)])
    return "classes" if len(levels) <= _FEW_VALUES and not (levels % 1).any() else "amounts"


def _read_classes(table: Table, column: str) -> Sample:
    """Classes are sorted, so of no/yes, false/true, 0/1 or −1/1 the second is the positive one."""
    if table.is_numeric(column):
        numbers = table.numbers(column)
        levels = np.unique(numbers[~np.isnan(numbers)])
        codes = np.where(np.isnan(numbers), np.nan, np.searchsorted(levels, numbers))
        classes = tuple(f"{level:.15g}" for level in levels)
    else:
        texts = table.texts(column)
        spelling = {text.casefold(): text for text in sorted({t for t in texts if t}, reverse=True)}
        position = {key: code for code, key in enumerate(sorted(spelling))}
        codes = np.array([position[text.casefold()] if text else np.nan for text in texts], float)
        classes = tuple(spelling[key] for key in position)
    if len(classes) > MOST_CLASSES:
        raise FedloomError(
            f"column `{column}` has over {MOST_CLASSES} different values, too many for classes; "
            'for amounts use algorithm = "linear", and for counts "poisson"'
        )
    return Sample(table, codes, classes)


def _positive_last(codes: list[int], classes: tuple[str, ...], positive: str | None) -> list[int]:
    if positive is None:
        return codes
    chosen = [code for code in codes if classes[code].casefold() == positive.strip().casefold()]
    if len(codes) != 2 or not chosen:
        raise FedloomError(
            "`positive` must name one of exactly two classes; correct it, or leave it out",
            detail=f"The classes are {', '.join(classes[code] for code in codes)}.",
        )
    return sorted(codes, key=chosen.count)


def _bare(label: str) -> str:
    return label.casefold().removesuffix(".")

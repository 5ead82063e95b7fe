"""A party's rows for a neural job, split into those to train on and those to validate on."""

from dataclasses import dataclass, replace

import numpy as np

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.blocks.column_split import held_by_column, without_split_column
from fedloom_algorithms.blocks.hold_out import HoldOut
from fedloom_algorithms.nn.schema import Schema
from fedloom_algorithms.nn.source import Source, read_source
from fedloom_core.data.names import fold
from fedloom_core.data.reader import Ids, NoRows
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import Seat


def read_own(seat: Seat, dataset: str, ids: Ids) -> Source:
    offer, by_owner = seat.offers.data[dataset], seat.submitter == seat.name
    return read_source(seat.party, offer, seat.offers.code, by_owner, ids)


def divide(rows: Source, share: float, seed: int | str) -> tuple[Source, Source]:
    """The rest, and about that share. Rows with one id stay on one side."""
    is_held = splits.lots(rows.ids, seed) < share
    return rows.take(np.flatnonzero(~is_held)), rows.take(np.flatnonzero(is_held))


def tell_unused_columns(seat: Seat, rows: Source, schema: Schema, why: str) -> None:
    used = {fold(rule.name) for rule in schema.encoding.columns} if schema.encoding else set()
    if unused := [f"`{name}`" for name in rows.features if fold(name) not in used]:
        seat.tell(f"Columns left out, being {why}: {', '.join(unused[:20])}.")


@dataclass(frozen=True)
class Holdings:
    train: Source
    held_out: Source
    unlabelled: list[Source]  # from each file

    @classmethod
    def read(cls, seat: Seat, ids: Ids, rule: HoldOut | float, seed: int | str) -> Holdings:
        rule = rule if isinstance(rule, HoldOut) else HoldOut.parse({"validation": rule}, "")
        files = [read_own(seat, dataset, ids) for dataset in seat.party.datasets]
        own, *given = map(_labelled, files)
        if given:
            train, held_out = own, given[0]
        elif rule.validation_column:
            train, held_out = _by_column(own, rule, seat.party.label)
        else:
            train, held_out = divide(own, rule.validation, seed)
        if not len(train):
            raise NoRows("it has no rows left to train on; lower `validation`")
        return cls(train, held_out, [replace(file.labelled(False), labels=None) for file in files])

    def tell_unlabelled(self, seat: Seat) -> None:
        if blank := sum(map(len, self.unlabelled)):
            seat.tell(f"Rows with no label are left out: {blank:,}.")


def _labelled(source: Source) -> Source:
    if source.labels is None:
        raise FedloomError(
            "its data has no labels; name them with `label`, or call their array `y`"
        )
    if not len(labelled := source.labelled()):
        raise NoRows("none of its rows has a label; check `label`")
    return labelled


def _by_column(rows: Source, rule: HoldOut, label: str | None) -> tuple[Source, Source]:
    if not isinstance(table := rows.inputs, Table):
        raise FedloomError("arrays have no column to split by; use `validation_data`")
    rows = replace(rows, features=without_split_column(table, rows.features, rule))
    is_held = held_by_column(table, rule, label)
    return rows.take(np.flatnonzero(~is_held)), rows.take(np.flatnonzero(is_held))

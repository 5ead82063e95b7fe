"""The guest's rows, made ready to train on. Nothing here is sent."""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks.column_split import (
    check_both_sides,
    held_by_column,
    without_split_column,
)
from fedloom_algorithms.blocks.label_guard import LabelGuard, check_size
from fedloom_algorithms.vertical.labels import Kind, Sample
from fedloom_algorithms.vertical.options import VerticalOptions
from fedloom_algorithms.vertical.response import Response
from fedloom_algorithms.vertical.split import Split, later_table
from fedloom_core.arrays import Integers
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.offered import feature_names
from fedloom_core.runtime.seat import Seat

_KINDS: dict[str, Kind] = {
    "logistic": "classes",
    "scorecard": "classes",
    "linear": "amounts",
    "poisson": "counts",
}


def labelled_rows(seat: Seat, table: Table, are_classes: bool | None = None) -> Sample:
    """`are_classes` says what the training made of a label that could be read either way."""
    settled: Kind | None = None if are_classes is None else "classes" if are_classes else "amounts"
    kind = _KINDS.get(seat.job.algorithm) or settled or seat.party.task
    assert seat.party.label is not None
    own = Sample.read(table, seat.party.label, kind).labelled()
    if not len(own.y):
        raise FedloomError(f"column `{seat.party.label}` is empty; name the one with the labels")
    if blank := len(table) - len(own.y):
        seat.tell(f"Rows with no label are left out: {blank:,}.")
    return own


@dataclass(frozen=True)
class GuestRows:
    names: list[str]
    own: Sample
    later: Sample | None  # to validate on, if not a share of `own`

    @classmethod
    def read(cls, seat: Seat, options: VerticalOptions) -> GuestRows:
        names, own = (
            feature_names(seat.table, seat.party, seat.offer),
            labelled_rows(seat, seat.table),
        )
        if options.validation_column:
            check_both_sides(is_held := held_by_column(own.table, options, seat.party.label))
            sides = (own.take(np.flatnonzero(side)) for side in (~is_held, is_held))
            return cls(without_split_column(own.table, names, options), *sides)
        if not seat.party.validation_data:
            return cls(names, own, None)
        return cls(names, own, labelled_rows(seat, later_table(seat), bool(own.classes)))


@dataclass(frozen=True)
class Matched:
    """The guest's rows, once it knows which of them all parties have."""

    names: list[str]
    rows: Integers  # among its own
    own_rows: int
    matched: Sample
    split: Split
    training: Sample
    alone: Sample  # what it could train on by itself: unmatched rows too
    later: Sample | None
    response: Response
    guard: LabelGuard

    @classmethod
    def of(cls, seat: Seat, given: GuestRows, rows: Integers, options: VerticalOptions) -> Matched:
        limits, split = seat.offer.guards, Split.of(given.own.table.take(rows).ids, options)
        check_size(limits, given.own.y[rows], split.batches)
        own = given.own.with_classes_of(rows, seat.party.positive)
        training = (matched := own.take(rows)).take(split.train)
        return cls(
            names=given.names,
            rows=rows,
            own_rows=len(own.y),
            matched=matched,
            split=split,
            training=training,
            alone=(known := own.labelled()).take(Split.of(known.table.ids, options).train),
            later=given.later and given.later.as_classes(own.classes).labelled(),
            response=Response.fit(seat.job.algorithm, training, seat.party.exposure),
            guard=LabelGuard(limits, own.classes),
        )

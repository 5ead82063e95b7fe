"""The guest's rows, made ready to train on. Nothing here is sent."""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks.column_split import (
    check_both_sides,
    held_by_column,
    without_split_column,
)
from fedloom_algorithms.blocks.label_guard import LabelGuard, check_size
from fedloom_algorithms.regression.labels import Sample
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.response import Response
from fedloom_algorithms.regression.split import Split, later_table
from fedloom_core.arrays import Integers
from fedloom_core.data.encoding import Encoding, fit_encoding
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.offered import feature_names
from fedloom_core.runtime.seat import Seat
from fedloom_protos.v1.regression_pb2 import Terms


def labelled_rows(seat: Seat, table: Table) -> Sample:
    assert seat.party.label is not None
    own = Sample.read(table, seat.party.label, seat.job.algorithm).labelled()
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
    def read(cls, seat: Seat, options: Options) -> "GuestRows":
        names, own = (
            feature_names(seat.table, seat.party, seat.offer),
            labelled_rows(seat, seat.table),
        )
        if options.validation_column:
            check_both_sides(is_held := held_by_column(own.table, options, seat.party.label))
            sides = (own.take(np.flatnonzero(side)) for side in (~is_held, is_held))
            return cls(without_split_column(own.table, names, options), *sides)
        has_file = seat.party.validation_data
        return cls(names, own, labelled_rows(seat, later_table(seat)) if has_file else None)


@dataclass(frozen=True)
class Prepared:
    own: Sample  # with the classes of the matched rows
    matched: Sample
    split: Split
    training: Sample
    response: Response
    encoding: Encoding
    notes: list[str]
    guard: LabelGuard
    terms: Terms

    @classmethod
    def of(cls, seat: Seat, given: GuestRows, rows: Integers, options: Options) -> "Prepared":
        limits, split = seat.offer.guards, Split.of(given.own.table.take(rows).ids, options)
        check_size(limits, given.own.y[rows], split.batches)
        own = given.own.with_classes_of(rows, seat.party.positive)
        if len(own.classes) > 2 and options.protocol != "exact":
            raise FedloomError(
                f"the label has more than two classes, which `{options.protocol}` cannot fit; "
                'set protocol = "exact" under [options], which needs an independent coordinator'
            )
        training = (matched := own.take(rows)).take(split.train)
        response = Response.fit(seat.job.algorithm, training, seat.party.exposure)
        encoding, notes = fit_encoding(
            training.table, given.names, min_category_rows=limits.min_category_rows
        )
        terms = Terms(
            family=response.kind,
            outputs=response.family.outputs,
            penalty=response.penalty(options.l2),
            min_category_rows=limits.min_category_rows,
            max_leverage=limits.max_leverage,
            guest_width=encoding.width,
        )
        guard = LabelGuard(limits, own.classes)
        return cls(own, matched, split, training, response, encoding, notes, guard, terms)

"""A party's rows for a neural job, split into those to train on and those to validate on."""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.nn.source import Source, read_source
from fedloom_core.data.reader import Ids, NoRows
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import Seat


def read_own(seat: Seat, dataset: str, ids: Ids) -> Source:
    offer, by_owner = seat.offers.data[dataset], seat.submitter == seat.name
    return read_source(seat.party, offer, seat.offers.code, by_owner, ids)


@dataclass(frozen=True)
class Holdings:
    train: Source
    held_out: Source

    @classmethod
    def read(cls, seat: Seat, ids: Ids, validation: float, seed: str) -> "Holdings":
        """Rows with one id stay on one side."""
        own, *given = (_labelled(seat, dataset, ids) for dataset in seat.party.datasets)
        if given:
            return cls(own, given[0])
        is_held = splits.lots(own.ids, seed) < validation
        if is_held.all():
            raise NoRows("it has no rows left to train on; lower `validation`")
        return cls(own.take(np.flatnonzero(~is_held)), own.take(np.flatnonzero(is_held)))


def _labelled(seat: Seat, dataset: str, ids: Ids) -> Source:
    source = read_own(seat, dataset, ids)
    if source.labels is None:
        raise FedloomError(
            "its data has no labels; name them with `label`, or call their array `y`"
        )
    labelled = source.labelled()
    if not len(labelled):
        raise NoRows("none of its rows has a label; check `label`")
    if blank := len(source) - len(labelled):
        seat.tell(f"Rows with no label are left out: {blank:,}.")
    return labelled

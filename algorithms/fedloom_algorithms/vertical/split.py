"""Which matched rows are trained on, and which are held out."""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.vertical.options import VerticalOptions
from fedloom_core.arrays import Integers
from fedloom_core.data.table import Table
from fedloom_core.runtime.offered import read_offered
from fedloom_core.runtime.seat import Seat


@dataclass(frozen=True)
class Split:
    train: Integers
    held_out: Integers
    batches: list[Integers]  # positions among the training rows

    @classmethod
    def of(cls, ids: list[str], options: VerticalOptions) -> Split:
        lots = splits.lots(ids, options.seed)
        train, held_out = (np.flatnonzero((lots < options.validation) == h) for h in (False, True))
        return cls(train, held_out, splits.batches(lots[train], options.rows_per_batch))


def later_table(seat: Seat) -> Table:
    """Where this party's rows for a second alignment are."""
    if not (dataset := seat.party.validation_data):
        return seat.table
    return read_offered(seat.party, seat.offers.data[dataset], seat.submitter == seat.name)

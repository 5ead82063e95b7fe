"""The guest's guards on which rows it trains on.

A gradient gives a host a linear equation in the labels for each of its columns. With too few rows
for each equation, or too few rows of a class, the labels can be solved for.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from fedloom_algorithms.regression.disclosures import SIMILAR_ROWS
from fedloom_algorithms.regression.history import TrainingRecord
from fedloom_core.arrays import Floats, Integers
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import Seat
from fedloom_core.spec.offer import Guards

MOST_ROWS = 2_000_000  # a message of one ciphertext a row stays under protobuf's 2 GiB


@dataclass(frozen=True)
class LabelGuard:
    limits: Guards
    classes: tuple[str, ...]
    counts: bool  # whether the labels are counts

    def shortfall(self, y: Floats, width: int) -> str:
        """What these labels lack, if a host with `width` columns is to see a gradient over them."""
        rows = max(self.limits.min_rows, math.ceil(self.limits.rows_per_column * width))
        of_each = math.ceil(self.limits.class_rows_per_column * width)
        if len(y) < rows:
            return f"at least {rows:,} rows"
        if min(self._class_sizes(y), default=of_each) < of_each:
            return f"at least {of_each:,} rows of every class"
        if self.counts and np.count_nonzero(y) < of_each:
            return f"at least {of_each:,} rows with a count above zero"
        return ""

    def check_batches(self, y: Floats, batches: list[Integers], width: int = 0) -> None:
        if len(y) > MOST_ROWS:
            raise FedloomError(f"training takes at most {MOST_ROWS:,} rows; train on a sample")
        for rows in batches:
            if needed := self.shortfall(y[rows], width):
                raise self._refusal(y[rows], needed, width, in_batches=len(batches) > 1)

    def check_history(
        self, seat: Seat, ids: list[str], y: Floats, widths: Mapping[str, int]
    ) -> None:
        """The rows go on record first, so that two jobs at once cannot both slip through."""
        spelt = [self.classes[int(v)] if self.classes else f"{v:.15g}" for v in y.tolist()]
        records = {host: TrainingRecord(seat.node_folder, host, ids, y, spelt) for host in widths}
        new = {host: record for host, record in records.items() if record.enter()}
        try:
            for host, record in new.items():
                if any(map(partial(self.shortfall, width=widths[host]), record.differences())):
                    seat.require(SIMILAR_ROWS)
        except FedloomError:
            for record in new.values():
                record.withdraw()
            raise

    def _class_sizes(self, y: Floats) -> list[int]:
        return [int(np.count_nonzero(y == code)) for code in range(len(self.classes))]

    def _refusal(self, y: Floats, needed: str, width: int, in_batches: bool) -> FedloomError:
        cures = ["Raise `batch_size`" if in_batches else "Match more rows, or lower `validation`"]
        if width:
            needed += f" against a host with {width} encoded columns"
            cures.append("have the host use fewer columns")
        sizes = zip(self._class_sizes(y), self.classes, strict=True)
        return FedloomError(
            f"{'each batch' if in_batches else 'training'} needs {needed}, or the gradients would "
            f"show the labels. {', or '.join(cures)}. Only the labels' owner can lower this guard, "
            "in its node.toml",
            detail=", ".join([f"It has {len(y):,} rows", *(f"{n:,} of `{c}`" for n, c in sizes)]),
        )

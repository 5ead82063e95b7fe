"""The guest's guards on which rows it trains on.

A gradient gives a host a linear equation in the labels for each of its columns. With too few rows
for each equation, or too few rows of a class, the labels can be solved for.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.blocks import history
from fedloom_algorithms.blocks.declaration import SIMILAR_ROWS
from fedloom_algorithms.blocks.history import Training
from fedloom_algorithms.blocks.splits import fingerprints
from fedloom_core.arrays import Floats, Integers
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import Seat
from fedloom_core.spec.offer import LOWERING_A_GUARD, Guards

MOST_ROWS = 2_000_000  # a party's own columns are in memory


def check_size(limits: Guards, matched_labels: Floats, batches: list[Integers]) -> None:
    """This comes first: on a handful of rows, a refusal that depends on labels would show them."""
    if sum(map(len, batches)) > MOST_ROWS:
        raise FedloomError(f"training takes at most {MOST_ROWS:,} rows; train on a sample")
    if (rows := min(map(len, batches))) < limits.min_rows:
        alike = ", and only one class or value of the label" * bool(np.ptp(matched_labels) == 0)
        needed = f"at least {limits.min_rows:,} rows"
        raise _refusal(needed, 0, batches, detail=f"It has {rows:,} rows{alike}")


@dataclass(frozen=True)
class LabelGuard:
    limits: Guards
    classes: tuple[str, ...]

    def shortfall(self, y: Floats, width: int) -> str:
        """What these labels lack, if a host with `width` columns is to see a gradient over them."""
        rows = max(self.limits.min_rows, math.ceil(self.limits.rows_per_column * width))
        of_each = math.ceil(self.limits.class_rows_per_column * width)
        if len(y) < rows:
            return f"at least {rows:,} rows"
        if min(self._class_sizes(y), default=of_each) < of_each:
            return f"at least {of_each:,} rows of every class"
        if len(y) - np.unique(y, return_counts=True)[1].max() < of_each:
            return f"at least {of_each:,} rows whose label is not the commonest"
        return ""

    def check_batches(self, y: Floats, batches: list[Integers], width: int) -> None:
        for labels in (y[rows] for rows in batches):
            if needed := self.shortfall(labels, width):
                sizes = zip(self._class_sizes(labels), self.classes, strict=True)
                has = [f"It has {len(labels):,} rows", *(f"{n:,} of `{c}`" for n, c in sizes)]
                raise _refusal(needed, width, batches, detail=", ".join(has))

    def check_history(
        self,
        seat: Seat,
        ids: list[str],
        y: Floats,
        batches: list[Integers],
        widths: Mapping[str, int],
        options: str = "",
    ) -> None:
        """`options` are the job's that shape a host's columns. A changed label is another row."""
        spelt = [self.classes[int(v)] if self.classes else f"{v:.15g}" for v in y]
        rows, new = fingerprints([f"{v}:{i}" for i, v in zip(ids, spelt, strict=True)]), {}
        for host, width in widths.items():
            settings = seat.job.parties[host].model_dump_json(exclude_defaults=True) + options
            new[host] = Training.of(rows, y, batches, settings, width)
        with history.locked(seat.node_folder):
            for host, training in new.items():
                if self._adds_too_much(training, history.beside(seat.node_folder, host, training)):
                    seat.require(SIMILAR_ROWS)
            for host, training in new.items():
                history.record(seat.node_folder, host, training)

    def _adds_too_much(self, new: Training, earlier: list[Training]) -> bool:
        """Equations about the same rows add up, and a difference is a batch of its own."""
        equations = sum(training.equations for training in (new, *earlier))
        differences = (new.difference(training) for training in earlier)
        return bool(earlier) and (
            bool(self.shortfall(new.y, equations))
            or any(self.shortfall(y, new.equations) for y in differences if len(y))
        )

    def _class_sizes(self, y: Floats) -> list[int]:
        return [int(np.count_nonzero(y == code)) for code in range(len(self.classes))]


def _refusal(needed: str, width: int, batches: list[Integers], detail: str) -> FedloomError:
    in_batches = len(batches) > 1
    cures = ["Raise `batch_size`" if in_batches else "Match more rows, or lower `validation`"]
    if width:
        needed += f" against a host with {width} encoded columns"
        cures.append("have the host use fewer columns")
    return FedloomError(
        f"{'each batch' if in_batches else 'training'} needs {needed}, or the gradients would "
        f"show the labels. {', or '.join(cures)}. {LOWERING_A_GUARD}",
        detail=detail,
    )

"""The guest's record of the rows that it has trained on with each host.

Two trainings on nearly the same rows are as bad as one on the few rows that differ: the host can
subtract one Xᵀy from the other.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fedloom_algorithms.blocks.splits import fingerprints
from fedloom_core.arrays import Floats, Words
from fedloom_core.store.files import check_format, replacing

FORMAT = 1


class TrainingRecord:
    def __init__(self, node_folder: Path, host: str, ids: list[str], y: Floats, names: list[str]):
        """`names` spell the labels, so that a row whose label has changed counts as another."""
        self._rows: Words = fingerprints([f"{n}:{i}" for i, n in zip(ids, names, strict=True)])
        self._y = y
        digest = hashlib.sha256(np.sort(self._rows).tobytes()).hexdigest()[:32]
        self._path = node_folder / "trainings" / host / f"{digest}.npz"

    def enter(self) -> bool:
        """False if these very rows were on record already."""
        if self._path.exists():
            return False
        with replacing(self._path) as scratch, scratch.open("wb") as file:
            np.savez(file, format=FORMAT, rows=self._rows, y=self._y)
        return True

    def withdraw(self) -> None:
        self._path.unlink()

    def differences(self) -> Iterator[Floats]:
        """For each other training that shares rows with this one, the labels of the rest."""
        for path in set(self._path.parent.glob("[!.]*.npz")) - {self._path}:
            with np.load(path) as earlier:
                check_format(int(earlier["format"]), FORMAT, "its record of trainings")
                rows, y = earlier["rows"], earlier["y"]
            gone, new = ~np.isin(rows, self._rows), ~np.isin(self._rows, rows)
            if not new.all():
                yield np.concatenate([y[gone], self._y[new]])

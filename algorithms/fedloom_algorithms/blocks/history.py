"""The guest's record of what each host has been shown of its labels.

Two trainings on nearly the same rows are as bad as one on the few rows that differ: the host can
subtract one Xᵀy from the other. And many trainings on other columns are as bad as one on them all.
"""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fedloom_core.arrays import Floats, Integers, Words
from fedloom_core.store.files import check_format, replacing

FORMAT = 1
_FOLDER = "trainings"


@dataclass(frozen=True)
class Training:
    name: str  # the same for the same batches, labels and host's settings: the same equations
    rows: Words
    y: Floats
    equations: int

    @classmethod
    def of(
        cls, rows: Words, y: Floats, batches: list[Integers], settings: str, width: int
    ) -> Training:
        """`settings` are all that decides the host's columns."""
        digest = hashlib.sha256(f"{width} {settings}".encode())
        for batch in batches:
            digest.update(rows[batch].tobytes() + b"/")
        return cls(digest.hexdigest()[:32], rows, y, width * len(batches))

    def difference(self, other: Training) -> Floats:
        """The labels of the rows that only one of the two has."""
        gone, new = ~np.isin(other.rows, self.rows), ~np.isin(self.rows, other.rows)
        return np.concatenate([other.y[gone], self.y[new]])


@contextmanager
def locked(node_folder: Path) -> Iterator[None]:
    """So that two jobs at once cannot both slip through."""
    (node_folder / _FOLDER).mkdir(exist_ok=True)
    with (node_folder / _FOLDER / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def beside(node_folder: Path, host: str, new: Training) -> list[Training]:
    """The host's earlier trainings that share rows with this; none, if this repeats one."""
    if _path(node_folder, host, new).exists():
        return []
    earlier = map(_load, (node_folder / _FOLDER / host).glob("[!.]*.npz"))
    return [training for training in earlier if np.isin(training.rows, new.rows).any()]


def record(node_folder: Path, host: str, new: Training) -> None:
    with replacing(_path(node_folder, host, new)) as scratch, scratch.open("wb") as file:
        np.savez(file, format=FORMAT, rows=new.rows, y=new.y, equations=new.equations)


def _path(node_folder: Path, host: str, training: Training) -> Path:
    return node_folder / _FOLDER / host / f"{training.name}.npz"


def _load(path: Path) -> Training:
    with np.load(path) as stored:
        check_format(int(stored["format"]), FORMAT, "its record of trainings")
        return Training(path.stem, stored["rows"], stored["y"], int(stored["equations"]))

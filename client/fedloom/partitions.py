"""Ways to deal rows out. Each gives every row's party."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fedloom_core.arrays import Integers
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import MOST_PARTIES

_FEWEST_ROWS, _DRAWS = 10, 1000


def at_random(count: int, parties: int, rng: Generator) -> Integers:
    return np.asarray(rng.permutation(count) % parties, np.int64)


def by_value(values: NDArray[Any], parties: int | None, rng: Generator) -> Integers:
    """A party for each value or, with fewer parties, the values dealt out among them."""
    codes = _codes(values)
    if parties:
        return at_random(int(codes.max()) + 1, parties, rng)[codes]
    if not 0 < codes.max() < MOST_PARTIES:
        raise FedloomError(f"that column must have 2 to {MOST_PARTIES} values; or give --parties")
    return codes


def by_label(labels: NDArray[Any], parties: int, each: int | None, rng: Generator) -> Integers:
    """Parties take classes in turn, and those that share a class share its rows evenly."""
    codes = _codes(labels)
    classes = int(codes.max()) + 1
    turns = np.arange(parties * min(each, classes) if each else max(classes, parties))
    if len(turns) < classes:
        raise FedloomError("some class would have no party; raise --classes-per-party")
    holders = turns * parties // len(turns)
    owners = np.empty(len(codes), np.int64)
    for turn, code in enumerate(rng.permutation(classes)):
        rows, held_by = np.flatnonzero(codes == code), holders[turn::classes]
        owners[rows] = held_by[at_random(len(rows), len(held_by), rng)]
    return owners


def dirichlet(labels: NDArray[Any], parties: int, alpha: float, rng: Generator) -> Integers:
    """Each class is shared out in proportions from Dir(α), drawn again if a party is left short."""
    codes = _codes(labels)
    sizes = np.bincount(codes)
    for _ in range(_DRAWS):
        counts = rng.multinomial(sizes, rng.dirichlet([alpha] * parties, len(sizes)))
        if counts.sum(axis=0).min() >= _FEWEST_ROWS:
            owners = np.empty(len(codes), np.int64)
            for code, of_class in enumerate(counts):
                owners[codes == code] = rng.permutation(np.repeat(range(parties), of_class))
            return owners
    raise FedloomError(
        f"no draw gave every party {_FEWEST_ROWS} rows; raise --alpha, or use fewer parties"
    )


def _codes(values: NDArray[Any]) -> Integers:
    spelt = np.char.lower(values.astype(str)) if values.dtype == object else values
    levels, codes = np.unique(spelt.reshape(len(values), -1)[:, 0], return_inverse=True)
    if len(levels) > max(MOST_PARTIES, len(values) // 2):
        raise FedloomError("that column differs on most rows; name one with classes or groups")
    return np.asarray(codes, np.int64)

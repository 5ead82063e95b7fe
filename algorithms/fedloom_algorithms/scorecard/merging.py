"""Merging one column's fine bins into a scorecard's, from their counts alone.

    weight of evidence    ln(share of the negatives ÷ share of the positives), in a group
    information value     Σ (share of the negatives − share of the positives) · weight

Every group has enough rows, and rows of both classes: one that had not would show their labels.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from fedloom_core.arrays import Integers


@dataclass(frozen=True)
class Counted:
    """For each bin, and last the blanks."""

    rows: Integers
    positives: Integers
    is_ordered: bool
    is_fixed: bool  # by the owner: only a guard may merge its bins


@dataclass(frozen=True)
class Grouping:
    groups: list[int]  # for each bin and then the blanks; −1 if there are none of those
    weights: list[float]
    information: float


@dataclass(frozen=True)
class _Group:
    bins: tuple[int, ...]
    rows: int
    positives: int

    @property
    def rate(self) -> float:
        return self.positives / max(self.rows, 1)

    def is_sound(self, fewest: int) -> bool:
        return self.rows >= fewest and 0 < self.positives < self.rows

    def __add__(self, other: _Group) -> _Group:
        return _Group(
            self.bins + other.bins, self.rows + other.rows, self.positives + other.positives
        )


def merge(counted: Counted, guard_rows: int, least_share: float) -> Grouping:
    pairs = enumerate(zip(counted.rows.tolist(), counted.positives.tolist(), strict=True))
    *groups, blank = [_Group((code,), rows, positives) for code, (rows, positives) in pairs]
    apart = (
        [blank]
        if blank.is_sound(guard_rows) and sum(groups[1:], groups[0]).is_sound(guard_rows)
        else []
    )
    if blank.rows and not apart:
        groups[max(range(len(groups)), key=lambda k: groups[k].rows)] += blank
    wanted = 0 if counted.is_fixed else math.ceil(least_share * counted.rows.sum())
    if not counted.is_ordered:
        ways = [sorted(groups, key=lambda group: group.rate)]
    else:
        ways = [groups] if counted.is_fixed else [_monotonic(groups, s) for s in (1, -1)]
    found = [
        _weighed(_sound(way, max(guard_rows, wanted)) + apart, len(counted.rows)) for way in ways
    ]
    return max(found, key=lambda grouping: grouping.information)


def _monotonic(groups: list[_Group], sign: int) -> list[_Group]:
    """Pool adjacent violators, until the rate only rises (or with −1, only falls)."""
    pooled: list[_Group] = []
    for group in groups:
        while pooled and sign * group.rate <= sign * pooled[-1].rate:
            group = pooled.pop() + group
        pooled.append(group)
    return pooled


def _sound(groups: list[_Group], fewest: int) -> list[_Group]:
    """The smallest unsound group joins its likest neighbour, which keeps rates in order."""
    groups = list(groups)
    while len(groups) > 1 and (weak := [k for k, g in enumerate(groups) if not g.is_sound(fewest)]):
        smallest = min(weak, key=lambda k: groups[k].rows)
        gaps = [abs(a.rate - b.rate) for a, b in pairwise(groups)]
        k = min((k for k in (smallest - 1, smallest) if 0 <= k < len(gaps)), key=gaps.__getitem__)
        groups[k : k + 2] = [groups[k] + groups[k + 1]]
    return groups


def _weighed(groups: list[_Group], bins: int) -> Grouping:
    place = {code: number for number, group in enumerate(groups) for code in group.bins}
    whole, weights, information = sum(groups[1:], groups[0]), [], 0.0
    for group in groups:
        negative = (group.rows - group.positives) / (whole.rows - whole.positives)
        positive = group.positives / whole.positives
        weights.append(math.log(negative / positive))
        information += (negative - positive) * weights[-1]
    return Grouping([place.get(code, -1) for code in range(bins)], weights, information)

"""The ways in which one party's columns can divide a node."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fedloom_algorithms.blocks.histograms import Binned
from fedloom_algorithms.trees.options import Options
from fedloom_core.arrays import Flags, Integers


class Cut(NamedTuple):
    """The column's bins from `low` up to but not `high` go left; so may its blanks."""

    column: int
    low: int
    high: int
    blank: bool

    def goes_left(self, binned: Binned, rows: Integers) -> Flags:
        codes, size = binned.codes[rows, self.column], binned.bins[self.column].size
        return np.where(codes == size, self.blank, (self.low <= codes) & (codes < self.high))


@dataclass(frozen=True)
class Limits:
    leaf_rows: int  # on each side of a cut
    bin_rows: int  # by which two cuts of a column differ, so that no sum is of fewer


def draw_columns(count: int, options: Options, tree: int, party: str) -> Integers:
    rng = np.random.default_rng([options.seed % 2**64, tree, *party.encode()])
    return np.sort(rng.permutation(count)[: math.ceil(options.column_share * count)])


def candidates(binned: Binned, counts: Integers, columns: Integers, limits: Limits) -> list[Cut]:
    """`counts` has the node's rows in each bin."""
    found, starts, listed = list[Cut](), binned.starts.tolist(), counts.tolist()
    for column in columns.tolist():
        *bins, blanks = listed[starts[column] : starts[column + 1]]
        total, least = sum(bins) + blanks, max(limits.leaf_rows, limits.bin_rows)
        is_ordered = binned.bins[column].kind != "categorical"
        for low, high, left in (_ranges if is_ordered else _singles)(bins, limits.bin_rows):
            # Too few blanks to learn from follow the most rows, as later ones will.
            ways = (False, True) if blanks >= limits.bin_rows else (2 * left >= total - blanks,)
            for blank in ways:
                if least <= left + blanks * blank <= total - least:
                    found.append(Cut(column, low, high, blank))
    return found


def _ranges(bins: list[int], fewest: int) -> Iterator[tuple[int, int, int]]:
    """The last takes every bin, and so can part the blanks from the rest."""
    left, before, total = 0, 0, sum(bins)
    for high, rows in enumerate(bins, 1):
        left += rows
        if left - before >= fewest and total - left >= fewest:
            yield 0, high, (before := left)
    yield 0, len(bins), total


def _singles(bins: list[int], fewest: int) -> Iterator[tuple[int, int, int]]:
    """One category against the rest. Small ones together must not be all that is left over."""
    large = [code for code, rows in enumerate(bins) if rows >= fewest]
    if large and 0 < sum(bins) - sum(bins[code] for code in large) < fewest:
        large.remove(min(large, key=bins.__getitem__))
    return ((code, code + 1, bins[code]) for code in large)


def bins_left_of(cuts: list[Cut], starts: Integers) -> tuple[Integers, Integers]:
    """For each cut, its bins by their numbers among all: one list, and its bounds."""
    column, low, high, blank = np.array(cuts, np.int64).reshape(-1, 4).T
    bounds = np.append(0, (sizes := high - low + blank).cumsum())
    members = np.arange(bounds[-1]) + np.repeat(starts[column] + low - bounds[:-1], sizes)
    members[bounds[1:][blank == 1] - 1] = starts[column[blank == 1] + 1] - 1
    return members, bounds

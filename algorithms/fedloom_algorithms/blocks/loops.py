"""The loops over rows and columns that histograms take. Callers vouch for every index."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fedloom_core.arrays import Integers

Codes = NDArray[np.uint16]  # each row's bin, in each column


@njit(nogil=True, cache=True)
def add_up(
    out: Integers, codes: Codes, columns: Integers, starts: Integers, slots: Integers, x: Integers
) -> None:
    """out[slots[i], starts[c] + codes[i, c]] += x[i], for the rows with a slot."""
    for row in range(len(codes)):
        if slots[row] >= 0:
            for column in columns:
                for k in range(x.shape[1]):
                    out[slots[row], starts[column] + codes[row, column], k] += x[row, k]


@njit(nogil=True, cache=True)
def list_members(
    out: Integers, codes: Codes, columns: Integers, starts: Integers, slots: Integers, at: Integers
) -> None:
    """Write each row's number where its bin's list goes on: at[slot, bin], which moves along."""
    for row in range(len(codes)):
        if slots[row] >= 0:
            for column in columns:
                place = starts[column] + codes[row, column]
                out[at[slots[row], place]] = row
                at[slots[row], place] += 1

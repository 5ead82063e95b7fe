"""What a party adds to a round's sum: its share of the rows times its update, and then a tally."""

from typing import NamedTuple

import numpy as np

from fedloom_core.arrays import Integers, Singles

_FRACTION_BITS = 40
_LARGEST_SUM = 2.0 ** (62 - _FRACTION_BITS)


class Tally(NamedTuple):
    """Rows are counted as shares of all training rows, which keeps them in range."""

    share: float
    train_loss: float  # times the share
    validation_rows: float
    validation_loss: float  # summed
    validation_right: float


FIGURES = len(Tally._fields)


def objection(vector: Singles, parties: int) -> str:
    """Why a vector cannot be added, if it cannot. Nothing is ever clipped to fit."""
    largest = max(float(vector.max()), -float(vector.min()))
    if not np.isfinite(largest):
        return "its update holds NaN or infinite values; check its data, or lower `learning_rate`"
    if largest >= _LARGEST_SUM / parties:
        return "its update or loss is too large to add; check its data, or lower `learning_rate`"
    return ""


def quantise(values: Singles) -> Integers:
    return np.asarray(np.rint(values * np.float32(2**_FRACTION_BITS)), np.int64)


def dequantise(words: Integers) -> Singles:
    values = words.astype(np.float32)
    values *= 2.0**-_FRACTION_BITS
    return values

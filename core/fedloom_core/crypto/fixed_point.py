"""Real numbers as integers at a public scale."""

import numpy as np

from fedloom_core.arrays import Floats, Integers
from fedloom_core.errors import FedloomError


def encode(values: Floats, fraction_bits: int, total_bits: int = 62) -> Integers:
    """round(values · 2^fraction_bits), which must lie strictly within ±2^total_bits."""
    scaled = np.rint(values * 2.0**fraction_bits)
    if not np.all(np.abs(scaled) < 2.0**total_bits):
        raise FedloomError(
            "training diverged: a value outgrew its fixed-point range; "
            "raise `l2`, or lower `learning_rate` if it is set"
        )
    return scaled.astype(np.int64)

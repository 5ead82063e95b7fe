"""The options of any vertical training."""

from typing import Literal

from fedloom_algorithms.blocks.declaration import AlignmentOptions
from fedloom_algorithms.blocks.hold_out import HoldOut


class VerticalOptions(HoldOut, AlignmentOptions):
    seed: int = 0
    key_bits: Literal[2048, 3072, 4096] = 2048

    @property
    def rows_per_batch(self) -> int | None:
        return None

"""The `[options]` of a transfer job."""

from typing import Literal

from pydantic import Field

from fedloom_algorithms.blocks.declaration import AlignmentOptions
from fedloom_algorithms.nn.settings import LocalTraining


class Options(LocalTraining, AlignmentOptions):
    rounds: int = Field(25, ge=1, le=1000)
    dimensions: int = Field(4, ge=1, le=16)  # a vector fills one plaintext at most
    columns: int = Field(64, ge=2, le=256)
    gamma: float = Field(0.05, ge=0, le=10)
    l2: float = Field(1.0, ge=0, le=1e6)
    key_bits: Literal[2048, 3072, 4096] = 2048

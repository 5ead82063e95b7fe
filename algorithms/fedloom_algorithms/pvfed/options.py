"""The `[options]` of a pvFed job."""

from typing import Annotated, Literal

from pydantic import Field

from fedloom_algorithms.blocks.declaration import AlignmentOptions
from fedloom_algorithms.nn.settings import LocalTraining
from fedloom_core.spec.job import AnyCase


class Options(LocalTraining, AlignmentOptions):
    aggregation: Annotated[Literal["pca", "autoencoder", "mean"], AnyCase] = "pca"
    dimensions: int = Field(32, ge=1, le=1024)
    head: int = Field(64, ge=0, le=4096)
    rounds: int = Field(10, ge=1, le=1000)

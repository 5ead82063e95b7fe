"""What a party brings to a protocol."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from fedloom_algorithms.regression.block import Block
from fedloom_algorithms.regression.trainer import Point
from fedloom_algorithms.vertical.families import Family, Targets
from fedloom_core.compute.executor import Executor
from fedloom_core.runtime.checkpoints import Checkpoints


@dataclass(frozen=True)
class Task:
    family: Family
    block: Block
    targets: Targets  # zeros at a host, so that both can run the same lines
    key_bits: int
    checkpoints: Checkpoints
    executor: Executor
    points: AsyncIterator[Point]

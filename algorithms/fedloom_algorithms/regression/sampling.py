"""The fixed sample of a long table, on which most passes run. No label enters those passes."""

from dataclasses import replace

from fedloom_algorithms.blocks.axes import leverages
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.vertical.families import Targets
from fedloom_core.arrays import Floats
from fedloom_core.crypto.randomness import Stream

SAMPLE_ROWS = 65_536
_WORTH_IT = 3  # times as many rows


def sample_size(rows: int, options: Options) -> int:
    is_usual = options.protocol == "exact" and options.epochs is None
    return SAMPLE_ROWS if is_usual and rows >= _WORTH_IT * SAMPLE_ROWS else 0


def shuffled(x: Floats, targets: Targets, seed: int) -> tuple[Floats, Targets]:
    """Alike for all parties, so that the first rows are a fair sample."""
    order = Stream(bytes(32), f"sample {seed}").permutation(len(x))
    return x[order], replace(targets, t=targets.t[order], offset=targets.offset[order])


def has_loner(x: Floats, size: int, max_leverage: float) -> bool:
    """Whether a row stands alone in the sample, or in the rest: a gradient would show its score."""
    sides = (side - side.mean(axis=0) for side in (x[:size], x[size:]))
    return max_leverage < 1 and any(leverages(side)[0].max() > max_leverage for side in sides)

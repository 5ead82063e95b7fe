"""From networks' outputs to the section of a report that judges them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.blocks.performance import Trial, performance
from fedloom_algorithms.nn.schema import Schema
from fedloom_core.arrays import Floats
from fedloom_core.report.exhibits import Section


def judge(
    schema: Schema, y: NDArray[Any], outputs: Mapping[str, Floats], held_out: bool
) -> Section:
    """Amounts are shown in the label's own unit."""
    truth = y if schema.classes else schema.predictions(y.astype(np.float64))
    predictions = {name: schema.predictions(given) for name, given in outputs.items()}
    return performance(Trial(truth, predictions, schema.classes, held_out))

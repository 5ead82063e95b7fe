"""What the reports of a transfer's source and target show."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fedloom_algorithms.blocks.overview import course
from fedloom_algorithms.transfer.objective import Layer
from fedloom_core.arrays import Floats
from fedloom_core.report.exhibits import Axis, Chart, Curve, Section

_BINS = 20


@dataclass
class Course:
    """How far each round moves a party's own layer. No party learns the loss."""

    layer: Layer
    progress: Callable[[str], None]
    moves: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._last = self.layer.w.copy()

    def end_round(self, text: str) -> None:
        self.moves.append(float(np.linalg.norm(self.layer.w - self._last)))
        self._last = self.layer.w.copy()
        self.progress(text)

    def section(self) -> Section:
        caption = "The length of each round's step. It falls towards 0 as training settles."
        chart = course("Steps", "Round", "Change in weights", {"Its layer": self.moves}, caption)
        return Section("Training", [chart], "The loss is never opened, so no party can show it.")


def spread(scores: dict[str, Floats], positive: str) -> Section:
    """The target has no labels, but can see whether its other rows score like the shared ones."""
    middles = ((np.arange(_BINS) + 0.5) / _BINS).tolist()
    curves = [
        Curve(name, middles, (np.histogram(values, _BINS, (0, 1))[0] / len(values)).tolist())
        for name, values in scores.items()
        if len(values)
    ]
    caption = "Where its other rows score unlike the matched ones, the model is on new ground."
    chart = Chart("Spread", Axis("Score", "share"), Axis("Rows", "share"), curves, caption)
    return Section("Scores", [chart], f"A score is the probability of “{positive}”.")

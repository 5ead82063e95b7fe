"""From rows as they are stored to a network's inputs and targets, and from its outputs back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from fedloom_algorithms.blocks import metrics
from fedloom_algorithms.nn.form import Form
from fedloom_algorithms.nn.source import Lazy, Source
from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.encoding import Encoding
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError

_MOST_CHANNELS = 4


@dataclass(frozen=True)
class Examples:
    x: NDArray[Any] | Lazy
    y: NDArray[Any]  # positions among the classes, or standardised amounts

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers) -> Examples:
        return Examples(self.x[rows], self.y[rows])


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    form: Form
    rows: int  # that it was fitted on
    encoding: Encoding | None = None  # for a table
    # For arrays: (x − mean)/scale, by column or as a whole.
    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    classes: tuple[str, ...] = ()
    class_rows: tuple[int, ...] = ()
    # For amounts: (y − shift)/unit.
    shift: float = 0.0
    unit: float = 1.0

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one input. Images with their channels last are turned round."""
        shape = (self.encoding.width,) if self.encoding else self.form.shape
        return (shape[2], *shape[:2]) if self._has_channels_last else shape

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    def inputs(self, source: Source) -> NDArray[Any] | Lazy:
        x = source.inputs
        if self.encoding and isinstance(x, Table):
            return self.encoding.encode(x).astype(np.float32)
        if self.encoding or isinstance(x, Table) or (len(x) and x[:1].shape[1:] != self.form.shape):
            wanted = "a table" if self.encoding else f"arrays with rows of shape {self.form.shape}"
            raise FedloomError(f"the model takes {wanted}; give it data like its training data")
        if self.form.scaling == "none":
            return x
        # Pixels go straight to 32 bits; other numbers are centred first, lest they lose digits.
        kind = np.float32 if x[:0].dtype.itemsize <= 2 else np.float64
        scaled = (x[:] - np.array(self.mean, kind)) / np.array(self.scale, kind)
        turned = np.moveaxis(scaled, 3, 1) if self._has_channels_last else scaled
        return np.ascontiguousarray(turned, np.float32)

    def targets(self, source: Source) -> tuple[Integers, NDArray[Any]]:
        """The rows that have a label, of a class that it knows, and their targets."""
        assert source.labels is not None
        if not self.classes:
            if source.labels.dtype == object:
                raise FedloomError("its labels are text, and the model's are amounts; correct them")
            known = np.flatnonzero(~np.isnan(source.labels))
            return known, ((source.labels[known] - self.shift) / self.unit).astype(np.float32)
        position = {name.casefold(): code for code, name in enumerate(self.classes)}
        spelt = source.spelt_labels()
        codes = np.array([position.get((text or "").casefold(), -1) for text in spelt], int)
        return np.flatnonzero(codes >= 0), codes[codes >= 0]

    def examples(self, source: Source) -> Examples:
        known, y = self.targets(source)
        return Examples(self.inputs(source if len(known) == len(source) else source.take(known)), y)

    def predictions(self, outputs: Floats) -> Floats:
        if not self.classes:
            return self.shift + self.unit * outputs
        weights = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def columns(self, outputs: Floats) -> dict[str, Floats]:
        predicted = self.predictions(outputs)
        if len(self.classes) <= 2:
            return {"score": predicted[:, -1]}
        return {f"score_{name}": predicted[:, k] for k, name in enumerate(self.classes)}

    def measure(self, y: NDArray[Any], outputs: Floats) -> dict[str, float]:
        if self.classes:
            return metrics.for_classes(y, self.predictions(outputs))
        truth = self.shift + self.unit * y.astype(np.float64)
        return metrics.for_amounts(truth, self.predictions(outputs)[:, 0])

    @property
    def _has_channels_last(self) -> bool:
        shape = self.form.shape
        is_image = len(shape) == 3 and self.form.scaling == "whole"
        return is_image and shape[2] <= _MOST_CHANNELS < shape[0]

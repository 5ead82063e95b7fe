"""Describing a party's part of a model, for its manifest."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.blocks.drift import deciles
from fedloom_algorithms.blocks.splits import fingerprints
from fedloom_core.arrays import Floats
from fedloom_core.data.bins import Bins
from fedloom_core.data.encoding import Encoding, Rule
from fedloom_core.runtime.seat import Part


def describe(
    files: list[str],
    inputs: Encoding | list[Rule | Bins] | tuple[int, ...],
    ids: list[str],
    arrays: list[NDArray[Any]],
    scores: Mapping[str, Floats] = {},
) -> Part:
    """The fingerprint is of the training rows' ids, and of their `arrays`: inputs and labels."""
    if isinstance(inputs, tuple):
        columns = {"x": f"array of {' × '.join(map(str, inputs))}"}
    else:
        rules = inputs.columns if isinstance(inputs, Encoding) else inputs
        columns = {rule.name: str(rule.kind) for rule in rules}
    fingerprint = hashlib.sha256(fingerprints(ids).tobytes())
    for array in arrays:
        fingerprint.update(np.ascontiguousarray(array).data)
    return Part(files, columns, fingerprint.hexdigest(), deciles(scores))

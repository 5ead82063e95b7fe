"""Scoring with a party's own network, which needs no other member."""

from pathlib import Path

import numpy as np

from fedloom_algorithms.nn.stored import WEIGHTS, Manifest
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.spec.offer import Offer


def predict(folder: Path, offer: Offer, out: Path) -> int:
    manifest = Manifest.load(folder)
    source = manifest.read(offer, labelled=False)
    outputs = manifest.network(folder / WEIGHTS).outputs(manifest.data.inputs(source))
    if not np.isfinite(outputs).all():
        raise FedloomError("some rows hold NaN or infinite values, and have no score; correct them")
    write_csv(out, {"id": source.ids, **manifest.data.columns(outputs)})
    return len(source)

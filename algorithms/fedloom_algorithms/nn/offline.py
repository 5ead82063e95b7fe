"""Scoring with a party's own network, which needs no other member."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fedloom_algorithms.nn.source import Source
from fedloom_algorithms.nn.stored import WEIGHTS, Manifest
from fedloom_core.arrays import Floats
from fedloom_core.data.reader import Ids
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.spec.offer import Offer

Notes = list[str | None]  # for each row, or none at all


@dataclass(frozen=True)
class Scorer:
    manifest: Manifest
    outputs: Callable[[Source], tuple[Floats, Notes]]
    ids: Ids = "optional"

    def predict(self, offer: Offer, out: Path) -> int:
        source = self.manifest.read(offer, labelled=False, ids=self.ids)
        outputs, notes = self.outputs(source)
        if not np.isfinite(outputs).all():
            raise FedloomError(
                "some rows hold NaN or infinite values, and have no score; correct them"
            )
        noted = {"note": notes} if any(notes) else {}
        write_csv(out, {"id": source.ids, **self.manifest.data.columns(outputs), **noted})
        return len(source)


def scorer(folder: Path, manifest: Manifest) -> Scorer:
    network = manifest.network(folder / WEIGHTS)
    return Scorer(manifest, lambda rows: (network.outputs(manifest.data.inputs(rows)), []))

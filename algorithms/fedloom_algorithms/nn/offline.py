"""Using a party's own network, which needs no other member."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fedloom_algorithms.blocks.drift import Deciles, stability_index
from fedloom_algorithms.nn.source import Source
from fedloom_algorithms.nn.stored import WEIGHTS, Manifest
from fedloom_core.arrays import Floats
from fedloom_core.data.reader import Ids
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import Report
from fedloom_core.spec.offer import Offer

Notes = list[str | None]  # for each row, or none at all


@dataclass(frozen=True)
class Scorer:
    manifest: Manifest
    outputs: Callable[[Source], tuple[Floats, Notes]]
    ids: Ids = "optional"

    def predict(self, offer: Offer, out: Path, reference: Deciles) -> Report:
        source = self.manifest.read(offer, labelled=False, ids=self.ids)
        outputs, notes = self._finite(source)
        scores, noted = self.manifest.data.columns(outputs), {"note": notes} if any(notes) else {}
        write_csv(out, {"id": source.ids, **scores, **noted})
        return Report(len(source), facts={"drift": stability_index(reference, scores)})

    def evaluate(self, offer: Offer, label: str | None, reference: Deciles) -> Report:
        schema, party = self.manifest.data, self.manifest.party
        party = party.model_copy(update={"label": label or party.label})
        source = self.manifest.model_copy(update={"party": party}).read(offer, True, self.ids)
        if source.labels is None:
            raise FedloomError("measuring a model needs labels; name their column with --label")
        known, y = schema.targets(source := source.labelled())
        lost = len(source) - len(known)
        if not len(known) or (lost and len(schema.classes) == 2):
            raise FedloomError(
                "the label is empty, or has a class that the model lacks; correct it"
            )
        outputs = self._finite(source.take(known))[0]
        facts = {"drift": stability_index(reference, schema.columns(outputs)), "unknown_rows": lost}
        return Report(len(known), {"validation": schema.measure(y, outputs)}, {**facts})

    def _finite(self, source: Source) -> tuple[Floats, Notes]:
        outputs, notes = self.outputs(source)
        if not np.isfinite(outputs).all():
            raise FedloomError(
                "some rows hold NaN or infinite values, and have no score; correct them"
            )
        return outputs, notes


def scorer(folder: Path, manifest: Manifest) -> Scorer:
    network = manifest.network(folder / WEIGHTS)
    return Scorer(manifest, lambda rows: (network.outputs(manifest.data.inputs(rows)), []))

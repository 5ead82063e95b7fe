"""Scoring with a stored pvFed model."""

from pathlib import Path

from fedloom_algorithms.nn.offline import Notes, Scorer
from fedloom_algorithms.nn.source import Source
from fedloom_algorithms.nn.stored import Manifest
from fedloom_algorithms.pvfed.model import Heads
from fedloom_core.arrays import Floats

_UNKNOWN = "own model: not all parties had this id"


def scorer(folder: Path, manifest: Manifest) -> Scorer:
    network, heads = Heads.load(folder, manifest)

    def outputs(rows: Source) -> tuple[Floats, Notes]:
        found, unknown = heads.outputs(network.extract(manifest.data.inputs(rows)), rows.ids)
        return found, [_UNKNOWN if lacking else None for lacking in unknown]

    return Scorer(manifest, outputs, "repeated" if heads.joint else "optional")

"""Parties with the same columns for different people."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file

import fedloom


@dataclass
class Sites:
    folder: Path
    arrays: dict[str, dict[str, np.ndarray]]
    model: dict = field(default_factory=dict)

    def job(self, algorithm="fedavg", **options):
        parties = {}
        for name, arrays in self.arrays.items():
            np.savez(self.folder / f"{name}.npz", **arrays)
            parties[name] = {"data": str(self.folder / f"{name}.npz")}
        options = {"alone": False} | options
        return {"algorithm": algorithm, "parties": parties, "model": self.model, "options": options}

    def run(self, algorithm="fedavg", in_process=True, **options):
        self.out = self.folder / f"out-{len(list(self.folder.glob('out-*')))}"
        return fedloom.run(self.job(algorithm, **options), self.out, in_process=in_process)

    def weights(self, party="a", file="model"):
        return load_file(self.out / party / f"{file}.safetensors")

    def history(self):
        return pl.read_csv(self.out / "history.csv")

    def pooled(self, names=None):
        chosen = [self.arrays[name] for name in names or self.arrays]
        return (np.concatenate([arrays[key] for arrays in chosen]) for key in "xy")


def made_up(folder, rows=(40, 60, 80, 100), width=5, **model):
    """Parties a, b, c and so on, with three classes."""
    rng = np.random.default_rng(0)
    truth, arrays = rng.normal(size=(width, 3)), {}
    for name, count in zip("abcdefgh", rows, strict=False):
        x = rng.normal(size=(count, width)) + rng.normal(size=width) / 2
        arrays[name] = {"x": 100 + 10 * x, "y": (x @ truth).argmax(axis=1)}
    return Sites(folder, arrays, model)


def distance(a, b):
    assert a.keys() == b.keys()
    return max(np.abs(a[name].astype(float) - b[name]).max() for name in a)

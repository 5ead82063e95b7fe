"""pvFed's table (Nishikawa, Sakuma, Okuda and Nishi, 2024): alone, mean, autoencoder and PCA.

Every job has the default options. A figure is the mean over parties, on held-out rows, of the model
with the global vectors. In the control, the global vectors are shuffled among the ids.
"""

import argparse
import statistics
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import tomli_w

import fedloom
from measuring import FEDLOOM, SHARED, machine, measure
from mnist import run_all

SEEDS = (0, 1, 2)
WAYS = ("mean", "autoencoder", "pca", "shuffled")


def fraud(folder: Path, seed: int, rows: int = 40_000) -> dict:
    """V1 to V28 dealt to four parties, each of which predicts its seventh from the other six."""
    file = SHARED / "data" / "creditcard_fraud" / "creditcard_40k.csv.gz"
    table = pl.read_csv(file, infer_schema_length=None).select(pl.selectors.starts_with("V"))
    table = table.select((pl.all() - pl.all().mean()) / pl.all().std()).head(rows)
    parties = {}
    for k, names in enumerate(np.random.default_rng(seed).permutation(table.columns).reshape(4, 7)):
        table.select(names.tolist()).with_row_index("id").write_csv(folder / f"{k}.csv")
        parties[f"party-{k}"] = {"data": str(folder / f"{k}.csv"), "label": str(names[-1])}
    return parties


def femnist(folder: Path, seed: int) -> dict:
    """Ten parties with six or seven classes each. A fifth of the images are held out."""
    with np.load(SHARED / "data" / "femnist" / "femnist.npz") as data:
        arrays = {"x": data["images"], "y": data["labels"], "id": data["writer"]}
    rng, parties = np.random.default_rng(seed), {}
    is_held = rng.random(len(arrays["y"])) < 0.2
    for k, classes in enumerate(np.array_split(rng.permutation(62), 10)):
        files = {setting: f"{folder}/{k}-{setting}.npz" for setting in ("data", "validation_data")}
        for file, part in zip(files.values(), (~is_held, is_held), strict=True):
            rows = np.isin(arrays["y"], classes) & part
            np.savez(file, **{name: array[rows] for name, array in arrays.items()})
        parties[f"party-{k}"] = files
    return parties


def errors(folder: Path, data: str, way: str, seed: int) -> dict:
    """Mean squared errors, or percentages of wrong classes."""
    import torch

    from fedloom_algorithms.pvfed import coordinator

    torch.set_num_threads(1)
    options = {"aggregation": way.replace("shuffled", "pca"), "seed": seed}
    parties = (fraud if data == "fraud" else femnist)(folder, seed)
    scaled, rng = coordinator.scaled, np.random.default_rng(seed)
    control = (lambda vectors: rng.permutation(scaled(vectors))) if way == "shuffled" else scaled
    with mock.patch.object(coordinator, "scaled", control):
        job = {"algorithm": "pvfed", "parties": parties, "options": options}
        result = fedloom.run(job, folder / "out", in_process=True)

    def error(figures: dict) -> float:
        return figures["rmse"] ** 2 if data == "fraud" else 100 * (1 - figures["accuracy"])

    found = {
        model: round(statistics.mean(error(own[model]) for own in result.metrics.values()), 4)
        for model in ("alone", "pvfed")
    }
    return found | {"rounds": result.summary["rounds"], "ids": result.rows}


def table(data: str) -> None:
    results = run_all(errors, [(data, way, seed) for seed in SEEDS for way in WAYS])
    for way in WAYS:
        alone, ours = ([results[data, way, s][m] for s in SEEDS] for m in ("alone", "pvfed"))
        fewer = [100 * (1 - a / b) for a, b in zip(ours, alone, strict=True)]
        print(
            f"{data}, {way}: {statistics.mean(alone):.3f} alone, {statistics.mean(ours):.3f} with "
            f"pvFed: {statistics.mean(fewer):.0f}% ± {statistics.stdev(fewer):.0f} lower"
        )


def cost() -> None:
    for rows in (10_000, 40_000):
        with tempfile.TemporaryDirectory() as scratch:
            job = {"algorithm": "pvfed", "parties": fraud(Path(scratch), 0, rows)}
            (file := Path(scratch) / "job.toml").write_text(tomli_w.dumps(job))
            whole = measure([*FEDLOOM, "run", file, "--out", Path(scratch) / "out"])
        print(f"fraud, {rows:,} ids: {whole.seconds:.0f} s, {whole.largest_mib:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["cost", "fraud", "femnist"])
    print(machine())
    for case in parser.parse_args().cases:
        cost() if case == "cost" else table(case)


if __name__ == "__main__":
    main()

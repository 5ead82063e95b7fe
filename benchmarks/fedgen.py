"""FedGen against FedAvg on MNIST, in the setting of Zhu, Hong and Zhou (2021).

Both get the paper's settings, and nothing is tuned. The figure is the final model's accuracy on the
standard test set. Where only the head is shared, each party has its own model: `all digits` is the
mean over those, and `own digits` tests each on the digits that it has, as the authors' code does.
"""

from pathlib import Path

import numpy as np
import polars as pl

import fedloom
from fedloom import partitions
from mnist import mnist, run_all, spread, train

PARTIES, IMAGES, SEEDS = 20, 15_000, (0, 1, 2)
SETTINGS = [(0.05, "all"), (0.1, "all"), (1.0, "all"), (0.1, "head")]
MODEL = {"kind": "cnn", "channels": [6, 16], "hidden": [32], "batch_norm": True}
OPTIONS = {"rounds": 200, "parties_per_round": 10, "steps": 20, "learning_rate": 0.01}


def accuracy(folder: Path, algorithm: str, alpha: float, share: str, seed: int, **changes) -> dict:
    (images, labels, is_test), rng = mnist(), np.random.default_rng(seed)
    rows = rng.choice(np.flatnonzero(~is_test), IMAGES, replace=False)
    owners = partitions.dirichlet(labels[rows], PARTIES, alpha, rng)
    options = OPTIONS | {"seed": seed, "validation": 0}
    if share == "head":  # the baseline is the same job with the generator unheeded
        options |= {"share": share} | ({"generator_weight": 0} if algorithm == "fedavg" else {})
        algorithm = "fedgen"
    job = {"algorithm": algorithm, "model": MODEL, "options": options | changes}
    train(folder, [rows[owners == party] for party in range(PARTIES)], None, job)
    np.savez(folder / "test.npz", x=images[is_test])
    right, own = [], []
    for party in range(PARTIES if share == "head" else 1):
        data = {f"party-{party + 1}": folder / "test.npz"}
        fedloom.predict(folder / "out", data=data, out=folder / "scores.csv")
        scores = pl.read_csv(folder / "scores.csv").drop("id").to_numpy()
        right.append(scores.argmax(axis=1) == labels[is_test])
        own.append(right[-1][np.isin(labels[is_test], labels[rows[owners == party]])])
    found = {"all digits": right} | ({"own digits": own} if share == "head" else {})
    return {name: round(100 * np.concatenate(hits).mean(), 2) for name, hits in found.items()}


def main() -> None:
    algorithms = ("fedavg", "fedgen")
    cases = [(a, *setting, seed) for seed in SEEDS for setting in SETTINGS for a in algorithms]
    results = run_all(accuracy, cases)
    for setting in SETTINGS:
        for test in results["fedgen", *setting, 0]:
            figures = [[results[a, *setting, seed][test] for seed in SEEDS] for a in algorithms]
            print(
                f"α = {setting[0]}, {setting[1]} shared, {test}:", " → ".join(map(spread, figures))
            )


if __name__ == "__main__":
    main()

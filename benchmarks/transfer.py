"""Transfer on MNIST, odd against even: left halves at the source, and right halves at the target.

Each has 10,000 images, and 600 are shared. The figure is the target's AUC on its unshared rows. The
baseline is handed all 600 labels in the clear, and its penalty is the best of four on those rows.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from measuring import FEDLOOM, machine, measure
from mnist import mnist

ROWS, SHARED_ROWS, SEEDS = 10_000, 600, (0, 1, 2)


def trial(folder: Path, seed: int) -> None:
    images, digits, _ = mnist()
    drawn = np.random.default_rng(seed).choice(len(digits), 2 * ROWS - SHARED_ROWS, replace=False)
    source, target, y = drawn[:ROWS], drawn[-ROWS:], digits % 2
    np.savez(folder / "source.npz", x=images[source, :, :14], y=y[source], id=source)
    np.savez(folder / "target.npz", x=images[target, :, 14:], id=target)
    parties = {name: {"data": f"{name}.npz"} for name in ("source", "target")}
    job = {"algorithm": "transfer", "parties": parties, "options": {"seed": seed}}
    (folder / "job.toml").write_text(tomli_w.dumps(job))
    whole = measure([*FEDLOOM, "run", folder / "job.toml", "--out", folder / "out"])

    scores = pl.read_csv(folder / "out" / "target" / "scores.csv")["score"][SHARED_ROWS:]
    x, y = images[target, :, 14:].reshape(ROWS, -1) / 255, y[target]
    models = [LogisticRegression(alpha=penalty, max_iter=1000) for penalty in (100, 10, 1, 0.1)]
    fitted = [model.fit(x[:SHARED_ROWS], y[:SHARED_ROWS]) for model in models]
    baseline = max(
        roc_auc_score(y[SHARED_ROWS:], model.decision_function(x[SHARED_ROWS:])) for model in fitted
    )
    print(
        f"seed {seed}: AUC {roc_auc_score(y[SHARED_ROWS:], scores):.3f}, baseline {baseline:.3f}; "
        f"{whole.seconds:.0f} s, {whole.largest_mib:.0f} MiB"
    )


def main() -> None:
    print(machine())
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            trial(Path(scratch), seed)


if __name__ == "__main__":
    main()

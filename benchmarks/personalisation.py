"""Per-FedAvg and FedPer against their baselines, on skewed splits of MNIST.

The figure is the mean over parties of the final model's accuracy on test images of the party's own
mix. Every method's rates are chosen from one grid, on another seed and on unused training images.
"""

import itertools
import statistics
from pathlib import Path

import numpy as np

from mnist import mnist, run_all, spread, train

SEEDS, TUNING_SEED = (0, 1, 2), 100
NETWORK = {"kind": "mlp", "hidden": [80, 60], "activation": "elu"}


def fallah_counts(a: int) -> np.ndarray:
    """25 parties have a of each of 0 to 4; 25 have a/2 of one of those, and 2a of one of 5 to 9."""
    counts = np.zeros((50, 10), int)
    counts[:25, :5] = a
    for party, (few, many) in enumerate(itertools.product(range(5), range(5, 10)), 25):
        counts[party, [few, many]] = a // 2, 2 * a
    return counts


def few_rows_counts(each: int) -> np.ndarray:
    """20 parties with four digits each."""
    return np.array([np.roll([each, each, 0, each, 0, 0, each, 0, 0, 0], k) for k in range(20)])


def deal(counts: np.ndarray, test_counts: np.ndarray, seed: int) -> tuple[list, list]:
    (_, labels, is_test), rng = mnist(), np.random.default_rng(seed)
    own, held_out = [[] for _ in counts], [[] for _ in counts]
    for digit in range(10):
        pool = rng.permutation(np.flatnonzero((labels == digit) & ~is_test))
        *parts, unused = np.split(pool, counts[:, digit].cumsum())
        tests = unused if seed == TUNING_SEED else np.flatnonzero((labels == digit) & is_test)
        for party, part in enumerate(parts):
            own[party] += part.tolist()
            held_out[party] += rng.choice(tests, test_counts[party, digit], replace=False).tolist()
    return own, held_out


def accuracy(folder: Path, split: str, method: str, rate: float, alpha: float, seed: int) -> dict:
    options = {"learning_rate": rate, "seed": seed, "patience": 0, "alone": method == "alone"}
    if split == "few rows":
        rows = deal(few_rows_counts(15), few_rows_counts(100), seed)
        options |= {"rounds": 50, "steps": 10}
    else:
        rows = deal(fallah_counts(140), fallah_counts(50), seed)
        options |= {"parties_per_round": 10, "steps": 10, "batch_size": 40}
        options |= {
            "rounds": 1000 if split == "paper" else 200,
            "adapt_steps": 1,
            "adapt_rate": alpha,
        }
    job = {"algorithm": method.replace("alone", "fedavg"), "model": NETWORK, "options": options}
    figures = train(folder, *rows, job).metrics.values()
    kind = "alone" if method == "alone" else "validation"
    return {"accuracy": round(100 * statistics.mean(f[kind]["accuracy"] for f in figures), 2)}


def main() -> None:
    grids = {
        "paper": (["fedavg", "per-fedavg"], [(0.001, 0.01)]),
        "tuned": (["fedavg", "per-fedavg"], [(0.03, 0.03), (0.1, 0.03), (0.1, 0.1)]),
        "few rows": (["alone", "fedavg", "fedper"], [(0.03, 0), (0.1, 0), (0.3, 0)]),
    }
    for split, (methods, grid) in grids.items():
        trials = [(split, method, *rates, TUNING_SEED) for method in methods for rates in grid]
        tried = run_all(accuracy, trials) if len(grid) > 1 else {c: {"accuracy": 0} for c in trials}
        best = [
            max((case for case in trials if case[1] == method), key=lambda c: tried[c]["accuracy"])[
                :-1
            ]
            for method in methods
        ]
        results = run_all(accuracy, [(*case, seed) for case in best for seed in SEEDS])
        for case in best:
            print(*case, spread([results[*case, seed]["accuracy"] for seed in SEEDS]), flush=True)


if __name__ == "__main__":
    main()

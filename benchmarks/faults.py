"""Kill a random member at a random moment, in many jobs, and compare with the undisturbed result.

A quarter are horizontal. All three of their parties are needed, so a round that loses one
changes nothing, and the model after k good rounds is that of an undisturbed job of k rounds.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from measuring import ROOT, machine

sys.path.append(str(ROOT / "tests"))
from support import sites, tables
from support.deployment import Deployment
from support.faults import Trials

ROUNDS = {"rounds": 40, "steps": 1, "batch_size": 0, "validation": 0, "learning_rate": 0.3}


def vertical(folder: Path) -> tuple[dict, dict]:
    return tables.made_up(folder).job(), {}


def horizontal(folder: Path) -> tuple[dict, dict]:
    job = sites.made_up(folder, rows=(40, 60, 80)).job("fedavg", **ROUNDS)
    return job, {"figures": lambda done: done.history()["train_loss"].drop_nulls()}


def wrong_results(kind, seeds: range) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        job, settings = kind(folder := Path(scratch))
        with Deployment(folder / "federation", list(job["parties"])) as federation:
            trials, wrong = Trials(federation.start(), job, folder, **settings), 0
            for seed in seeds:
                figures, fault = trials.disturbed(seed)
                gap = np.abs(figures - trials.expected[: len(figures)]).max()
                wrong += not gap < 1e-5
                print(f"{kind.__name__} {seed}: {fault}; differs by {gap:.0e}", flush=True)
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int, nargs="?", default=100)
    trials = parser.parse_args().trials
    print(machine())
    wrong = wrong_results(vertical, range(trials // 4, trials))
    wrong += wrong_results(horizontal, range(trials // 4))
    print(f"{trials - wrong} of {trials} jobs gave the undisturbed result")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()

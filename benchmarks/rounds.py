"""What a horizontal round costs beyond training: four parties that take no steps, beside Flower."""

import argparse
import csv
import os
import re
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import tomli_w

from measuring import FEDLOOM, SHARED, machine, measure, peer_python, peer_results

PARTIES = 4
FLOWER_SECAGG_SECONDS = 35  # at a million parameters; nearly all of it is waiting between polls


def ours(aggregation: str, size: int, rounds: int) -> tuple[float, float]:
    """The median round after the first, and the peak of both of the coordinator's processes."""
    options = {"aggregation": aggregation, "rounds": rounds, "steps": 0, "validation": 0}
    parties = {f"party-{k}": {"data": "rows.npz"} for k in range(PARTIES)}
    job = {"algorithm": "fedavg", "parties": parties, "options": options}
    os.environ.update(BALLAST=str(size), PYTHONPATH=str(Path(__file__).parent))
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(Path(scratch) / "rows.npz", x=np.eye(2), y=[0, 1])
        (file := Path(scratch) / "job.toml").write_text(tomli_w.dumps(job))
        whole = measure(
            [*FEDLOOM, "run", file, "--out", scratch, "--set", "model.kind=ballast:Ballast"]
        )
        with (Path(scratch) / "history.csv").open() as history:
            seconds = [float(row["seconds"]) for row in csv.DictReader(history)]
    memory = sum(mib for module, mib in whole.peak_mib.items() if "coordinator" in module)
    return statistics.median(seconds[1:]), memory


def flower(size: int) -> tuple[float, float]:
    if not (python := peer_python("flwr")):
        raise SystemExit("Flower is not installed; run `make peers`")
    with closing(peer_results([python, SHARED / "peers" / "flower_rounds.py", str(size)])) as lines:
        seconds, memory = re.findall(r"[\d.]+", next(lines))
    return float(seconds), float(memory)


def beside_flower(size: int) -> None:
    (seconds, memory), (theirs, their_memory) = (
        ours("plain", size, 21 if size <= 10**6 else 6),
        flower(size),
    )
    print(
        f"plain, {size:,}: {seconds:.3f} s and {memory:.0f} MiB; Flower {theirs:.3f} s and "
        f"{their_memory:.0f} MiB: {theirs / seconds:.2f}× as fast, "
        f"{memory / their_memory:.2f} of the memory"
    )


def masked(size: int = 10**6) -> None:
    seconds, _ = ours("masked", size, 11)
    print(f"masked, {size:,}: {seconds:.3f} s; {FLOWER_SECAGG_SECONDS / seconds:.0f}× SecAgg+")


def paillier(size: int = 100_000) -> None:
    """phe would encrypt each party's value, and decrypt their sum. It is given every core."""
    seconds, _ = ours("paillier", size, 3)
    line = next(
        peer_results([sys.executable, SHARED / "peers" / "paillier_prims.py", "phe", "200"])
    )
    phe = {operation: float(wall) for operation, wall in re.findall(r"(\w+)=([\d.]+)\(", line)}
    theirs = (
        PARTIES * phe["enc"] / min(PARTIES, os.cpu_count()) + phe["dec"] / os.cpu_count()
    ) / 1e6
    print(
        f"paillier, {size:,}: {seconds:.2f} s, {seconds / size * 1e6:.0f} µs a value; "
        f"phe {theirs * 1e6:.0f} µs: {theirs * size / seconds:.0f}×"
    )


def main() -> None:
    cases = {
        "1m": lambda: beside_flower(10**6),
        "25m": lambda: beside_flower(25 * 10**6),
        "masked": masked,
        "paillier": paillier,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    print(machine())
    for case in parser.parse_args().cases:
        cases[case]()


if __name__ == "__main__":
    main()

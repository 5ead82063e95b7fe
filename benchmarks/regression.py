"""Whole `fedloom run` jobs on default_credit, beside one epoch of FATE on the same rows."""

import argparse
import json
import re
import tempfile
from contextlib import closing
from pathlib import Path

import tomli_w

from measuring import FEDLOOM, SHARED, machine, measure, peer_python, peer_results

DATA = SHARED / "data" / "default_credit"
ROWS = 30_000
SSHE_ROWS = 3_000  # FATE's time is in step with the rows, and all of them would take minutes


def fate_epoch(algorithm: str, rows: int) -> float:
    """The faster of two epochs, scaled to all rows. Alignment and start-up are not counted."""
    python = peer_python("fate")
    if not python:
        raise SystemExit("FATE is not installed; run `make peers`, or give --without-fate")
    parties = ["guest:9999", "host:10000", *(["arbiter:10001"] if algorithm == "lr" else [])]
    with tempfile.TemporaryDirectory() as scratch:
        command = [python, SHARED / "peers" / "fate_e2e.py", "--parties", *parties]
        command += ["--data_dir", scratch, "--log_level", "INFO"]
        with closing(peer_results(command, ALGO=algorithm, ROWS=str(rows), ITERS="2")) as lines:
            epochs = (re.search(r"iter=\d seconds=([\d.]+)", line) for line in lines)
            seconds = (float(epoch[1]) for epoch in epochs if epoch)
            return min(next(seconds), next(seconds)) * ROWS / rows


def run(protocol: str, fate: float | None) -> None:
    job = {
        "algorithm": "logistic",
        "parties": {
            "guest": {"data": str(DATA / "guest.csv.gz"), "label": "y"},
            "host": {"data": str(DATA / "host.csv.gz")},
        },
        "options": {"protocol": protocol, "validation": 0},  # FATE trains on every row too
    }
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch) / "job.toml").write_text(tomli_w.dumps(job))
        whole = measure([*FEDLOOM, "run", file, "--out", scratch])
        summary = json.loads((Path(scratch) / "summary.json").read_text())
    passes = len(summary["losses"])
    epoch = summary["seconds"]["train"] / passes
    print(
        f"{protocol}: {whole.seconds:.1f} s in all, {passes} passes of {epoch:.2f} s, "
        f"{sum(summary['bytes'].values()) / 1e6:.0f} MB sent, "
        f"largest process {whole.largest_mib:.0f} MiB, "
        f"AUC {summary['metrics']['guest']['train']['auc']:.4f}, stages {summary['seconds']}"
    )
    if fate:
        print(
            f"  FATE's epoch takes {fate:.1f} s: our pass is {fate / epoch:.1f}× as fast, "
            f"and our whole job takes {whole.seconds / fate:.2f} of it"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocols", nargs="*", default=["exact", "coordinated", "two-party"])
    parser.add_argument("--without-fate", action="store_true")
    asked = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for state in ("first", "second"):  # the first may have to compile the kernel
            demo = measure([*FEDLOOM, "demo", "--out", scratch])
            print(f"demo, {state} run: {demo.seconds:.1f} s")
    peers = {"exact": ("lr", ROWS), "coordinated": ("lr", ROWS), "two-party": ("sshe", SSHE_ROWS)}
    needed = set() if asked.without_fate else {peers[protocol] for protocol in asked.protocols}
    epochs = {peer: fate_epoch(*peer) for peer in needed}
    for protocol in asked.protocols:
        run(protocol, epochs.get(peers[protocol]))


if __name__ == "__main__":
    main()

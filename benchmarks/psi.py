"""Alignment beside the peers: `python benchmarks/psi.py --diffie-hellman N --assisted N`.

Two lists of N ids, half of them shared. A peer is one call, with all its parties in one process and
no start-up, and ours is timed in the same way. Then it is timed as a whole `fedloom run`, with
daemons, workers and TLS; "aligning" is that job's stage.
"""

import argparse
import json
import os
import re
import resource
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

from fedloom_core.crypto import multibuffer
from measuring import FEDLOOM, machine, measure, peer_python, peer_results

SCRIPT = Path(__file__).with_name("psi_call.py")
# By our mode: each peer's environment, and its protocol. RR22 needs no third party; assisted does.
PEERS = {
    "diffie-hellman": [("spu", "FourQ"), ("spu", "Curve25519"), ("openmined", "P-256")],
    "assisted": [("spu", "RR22")],
}
JOB = """algorithm = "psi"
parties = {{bank = {{data = "0.csv"}}, telco = {{data = "1.csv"}}}}
options = {{psi = "{mode}"}}
"""


def spelt(numbers: np.ndarray) -> pl.DataFrame:
    return pl.select(id="id-" + pl.lit(pl.Series(numbers)).cast(pl.String).str.zfill(12))


def write_lists(folder: Path, size: int) -> None:
    for rank, start in enumerate((0, size // 2)):
        numbers = start + np.random.default_rng(rank).permutation(size)
        spelt(numbers).write_csv(folder / f"{rank}.csv")


def cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def whole_job(folder: Path, size: int) -> str:
    before, out = cpu_of_children(), folder / "out"
    measured = measure([*FEDLOOM, "run", folder / "job.toml", "--out", out])
    cpu, summary = cpu_of_children() - before, json.loads((out / "summary.json").read_text())
    for party in ("bank", "telco"):
        found = pl.read_csv(out / party / "intersection.csv").sort("id")
        assert found.equals(spelt(np.arange(size // 2, size)))
    return (
        f"{measured.seconds:.2f} | {summary['seconds']['align']:.2f} | {cpu:.1f} | "
        f"{measured.largest_mib:,.0f} | {summary['bytes']['align'] / 2**20:,.1f}"
    )


def one_call(folder: Path, size: int, python: Path | None, protocol: str) -> str:
    if not python:
        return "not installed | | | |"
    line = next(peer_results([python, SCRIPT, protocol, folder]), "")
    if not (told := dict(re.findall(r"(\w+)=([\d.]+)", line))):
        return "failed | | | |"
    assert int(told["found"]) == size - size // 2
    return f"{told['wall']} | | {told['cpu']} | {float(told['mib']):,.0f} |"


def compare(size: int, mode: str, peers: list[str]) -> None:
    libraries = {"": {}}
    if mode != "assisted":
        libraries = {", Intel's library": {}} if multibuffer.is_usable() else {}
        libraries[", libsodium"] = {"FEDLOOM_X25519": "libsodium"}
    with tempfile.TemporaryDirectory() as scratch:
        write_lists(folder := Path(scratch), size)
        (folder / "job.toml").write_text(JOB.format(mode=mode))
        for library, environment in libraries.items():
            with mock.patch.dict(os.environ, environment):
                who = f"fedloom {mode}{library}"
                show(size, who, one_call(folder, size, Path(sys.executable), "fedloom"))
                show(size, f"{who}, whole job", whole_job(folder, size))
        for peer, protocol in PEERS[mode]:
            if protocol in peers:
                show(
                    size, f"{peer} {protocol}", one_call(folder, size, peer_python(peer), protocol)
                )


def show(size: int, who: str, figures: str) -> None:
    print(f"| {size:,} | {who} | {figures} |", flush=True)


def main(arguments: list[str] | None = None) -> None:
    protocols = [protocol for peers in PEERS.values() for _, protocol in peers]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--diffie-hellman", type=int, nargs="*", default=[100_000], metavar="N")
    parser.add_argument("--assisted", type=int, nargs="*", default=[1_000_000], metavar="N")
    parser.add_argument("--peers", nargs="*", choices=protocols, default=protocols)
    asked = parser.parse_args(arguments)
    print(machine())
    print("| Ids | Who | Seconds | Aligning, s | CPU, s | Largest process, MiB | Sent, MiB |")
    print("| --- " * 7 + "|")
    for mode, sizes in (("diffie-hellman", asked.diffie_hellman), ("assisted", asked.assisted)):
        for size in sizes:
            compare(size, mode, asked.peers)


if __name__ == "__main__":
    main()

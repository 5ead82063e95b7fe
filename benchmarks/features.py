"""Each kind of job, whole, by the command and from Python, on a small and a large made-up input."""

import argparse
import statistics
import tempfile
from pathlib import Path

import polars as pl

from measuring import FEDLOOM, machine, measure
from workloads import score, train, write_tables

INTERFACES = ("CLI", "Python")


def jobs(folder: Path, rows: int) -> dict[str, dict]:
    parties = write_tables(folder, rows, 10)
    guest, host = parties.values()
    for number, part in enumerate(pl.read_csv(guest["data"]).iter_slices(rows // 4)):
        part.write_csv(folder / f"site-{number}.csv")
    return {
        "psi": {"parties": {"guest": {"data": guest["data"]}, "host": host}},
        "logistic": {"parties": parties},
        "scorecard": {"parties": parties},
        "trees": {"parties": parties, "options": {"trees": 20}},
        "fedavg": {
            "parties": {"site": {"data": str(folder / "site-*.csv"), "label": "y"}},
            "options": {"rounds": 20},
        },
        "pvfed": {"parties": {"guest": guest, "host": host | {"label": "x0"}}},
        "transfer": {"parties": parties},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[1_000, 10_000])
    sizes = parser.parse_args().rows
    print(machine())
    helps = [measure([*FEDLOOM, "--help"]).seconds for _ in range(9)]
    print(f"--help: {statistics.median(helps):.2f} s")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            for algorithm, job in jobs(folder := Path(scratch), rows).items():
                job["algorithm"] = algorithm
                timed = [f"{way} {train(folder, job, way)}" for way in INTERFACES]
                print(f"{algorithm}, {rows:,} rows:", "; ".join(timed), flush=True)
                if algorithm in ("logistic", "trees"):
                    timed = [f"{way} {score(folder, way)}" for way in INTERFACES]
                    print("  scoring them:", "; ".join(timed), flush=True)


if __name__ == "__main__":
    main()

"""Vertical jobs that are long, wide or under longer keys, each beside what `check` foresaw."""

import argparse
import tempfile
from pathlib import Path

import fedloom
from measuring import machine
from regression import ROWS, fate_epoch
from workloads import Timed, score, train, write_tables

MILLION = 10**6


def run(folder: Path, title: str, parties: dict, algorithm: str = "logistic", **options) -> Timed:
    timed = train(folder, job := {"algorithm": algorithm, "parties": parties, "options": options})
    foreseen = fedloom.check(job)
    print(
        f"{title}: {timed}, {len(timed.summary['losses'])} passes or trees; foreseen "
        f"{foreseen.seconds:.0f} s and {foreseen.bytes / 1e6:,.0f} MB; {timed.summary['seconds']}",
        flush=True,
    )
    return timed


def growth(folder: Path) -> None:
    small, large = (
        run(folder, f"{n:,} rows", write_tables(folder, n, 20)) for n in (20_000, 200_000)
    )
    print(f"  ten times the rows take {large.seconds / small.seconds:.1f} times as long")


def million(folder: Path) -> None:
    ours = run(folder, "a million rows", write_tables(folder, MILLION, 20)).seconds
    print(f"  scoring them: {score(folder)}", flush=True)
    epoch = fate_epoch("lr", ROWS // 3) * MILLION / ROWS
    print(f"  FATE's epoch, scaled: {epoch:,.0f} s. Our whole job takes {ours / epoch:.3f} of it")


def trees(folder: Path) -> None:
    run(folder, "5 trees on a million rows", write_tables(folder, MILLION, 20), "trees", trees=5)


def wide(folder: Path) -> None:
    run(folder, "12,000 rows by 500 + 500 columns", write_tables(folder, 12_000, 500), validation=0)


def keys(folder: Path) -> None:
    run(folder, "20,000 rows, 3072 bits", write_tables(folder, 20_000, 20), key_bits=3072)


def main() -> None:
    cases = {case.__name__: case for case in (growth, wide, keys, million, trees)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    print(machine())
    for name in parser.parse_args().cases:
        with tempfile.TemporaryDirectory() as scratch:
            cases[name](Path(scratch))


if __name__ == "__main__":
    main()

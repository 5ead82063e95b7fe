"""A vertical and a horizontal job between three network namespaces, on five kinds of network.

It needs root, iproute2 and tinyproxy. The vertical job is on default_credit.
"""

import argparse
import contextlib
import sys
import tempfile
import time
from pathlib import Path

import psutil

import fedloom
from measuring import ROOT, SHARED, machine

sys.path.append(str(ROOT / "tests"))
from support.namespaces import Apart, can_make_namespaces
from support.sites import made_up

DATA = SHARED / "data" / "default_credit"
PARTITION_SECONDS = 20
NETWORKS = {
    "direct": {},
    "delay": {},
    "partition": {},
    "proxy": {"proxy": True},
    "mapped": {"mapped": True},
}


def jobs(root: Path) -> dict[str, dict]:
    parties = {
        "a": {"data": str(DATA / "guest.csv.gz"), "label": "y"},
        "b": {"data": str(DATA / "host.csv.gz")},
    }
    return {
        "vertical": {"algorithm": "logistic", "parties": parties, "options": {"validation": 0}},
        "horizontal": made_up(root, rows=(400, 600)).job(rounds=10),
    }


def run(federation: Apart, job: dict, partitioned: bool) -> str:
    """A partition begins at the third report of training."""
    reports = 0

    def listener(update) -> None:
        nonlocal reports
        if partitioned and update.stage == "train" and (reports := reports + 1) == 3:
            with federation.partition():
                time.sleep(PARTITION_SECONDS)

    leave = {"leave": ["two-parties"]}
    offered, started = federation.job_for(job, a=leave, b=leave), time.perf_counter()
    result = fedloom.submit(offered, node=federation.folders["a"], listener=listener)
    seconds = time.perf_counter() - started
    assert reports >= 3 or not partitioned
    return f"{seconds:.1f} s, log loss {result.metrics['a']['train']['log_loss']:.6f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS), help=", ".join(NETWORKS))
    parser.add_argument("--only", choices=["vertical", "horizontal"])
    parser.add_argument("--delay", type=float, default=0.05, help="seconds each way, for `delay`")
    asked = parser.parse_args()
    if not can_make_namespaces():
        sys.exit("cannot make a network namespace; install iproute2, and run this as root")
    print(machine())
    for network in asked.networks:
        with contextlib.ExitStack() as stack:
            root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            delay = asked.delay if network == "delay" else 0
            federation = stack.enter_context(Apart(root, ["a", "b"], delay, **NETWORKS[network]))
            federation.start()
            for kind, job in jobs(root).items():
                if asked.only in (None, kind):
                    outcome = run(federation, job, network == "partition")
                    load = psutil.getloadavg()[0]
                    print(f"{network}, {kind}: {outcome} (load {load:.1f})", flush=True)


if __name__ == "__main__":
    main()

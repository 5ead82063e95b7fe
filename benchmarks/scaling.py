"""Work that is bound by Paillier: on one core, on two, and on a Ray cluster on the same two.

The work is a party's in regression: encrypt its rows, hold them, and raise them to shares in each
pass. Each setting runs in a process of its own, and is timed after one small round that starts the
workers and builds their tables. CPU time includes the cluster's own processes.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time

import numpy as np
import psutil

from measuring import ROOT, machine

sys.path.append(str(ROOT / "tests"))
from support.cluster import LocalCluster

ROWS, COLUMNS, PASSES = int(os.environ.get("SCALING_ROWS", 4 << 16)), 20, 6
REPEATS = 3  # by turns; the best time of each setting counts


def cpu_seconds() -> float:
    """Of the benchmark and all that it started."""
    total, top = 0.0, psutil.Process().parent()
    for process in [top, *top.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


async def timed(setting: str) -> dict[str, tuple[float, float]]:
    """Seconds, and CPU seconds, by stage."""
    # Not at the top: the kernel counts its cores when it is imported.
    from fedloom_algorithms.blocks.encrypted_rows import MESSAGE_ROWS, EncryptedRows, encrypted
    from fedloom_core.compute.executor import Executor
    from fedloom_core.crypto.encryptor import Encryptor
    from fedloom_core.crypto.packing import Packing
    from fedloom_core.crypto.paillier import PrivateKey
    from fedloom_core.crypto.randomness import Stream
    from fedloom_core.crypto.shares import Share
    from fedloom_core.runtime.heap import tune_heap

    tune_heap()
    key, executor, figures = PrivateKey.generate(), Executor.named(setting, None), {}
    encryptor, packing = Encryptor(key, ROWS), Packing.holding(2**70, key.public_key.n)
    x = np.random.default_rng(0).integers(-(2**22), 2**22, (ROWS, COLUMNS))
    share = Share.random(Stream.private(), (ROWS, 1), 4)

    async def hold(rows: int) -> EncryptedRows:
        messages = encrypted(executor, encryptor, packing, x[:rows])
        return await EncryptedRows.collect(executor, key.public_key, messages, rows)

    @contextlib.contextmanager
    def stage(name: str):
        cpu, started = cpu_seconds(), time.perf_counter()
        yield
        figures[name] = time.perf_counter() - started, cpu_seconds() - cpu

    with stage("start"):
        await (await hold(4 * MESSAGE_ROWS)).dot(Share(share.words[:100]))
    with stage("encrypt"):
        rows = await hold(ROWS)
    with stage("passes"):
        products = [await rows.dot(share) for _ in range(PASSES)]
    expected = packing.pack(share.dot(x)[0]) % key.public_key.n
    assert key.open(products[-1].rerandomised()) == [expected]
    return figures


def measured(title: str, setting: str, cores: list[int]) -> np.ndarray:
    """Seconds and CPU seconds, after the start."""
    os.sched_setaffinity(0, cores)
    figures = json.loads(subprocess.check_output([sys.executable, __file__, setting]))
    print(f"{title:<20}" + "".join(f"{a:>10.2f} ({b:5.2f})" for a, b in figures.values()))
    return np.add(figures["encrypt"], figures["passes"])


def side_by_side(cores: list[int]) -> np.ndarray:
    """Two one-core runs at once. They share nothing, so this is the machine's limit."""
    runs = []
    for core in cores:
        os.sched_setaffinity(0, [core])
        runs.append(subprocess.Popen([sys.executable, __file__, "threads"], stdout=subprocess.PIPE))
    figures = [json.loads(run.communicate()[0]) for run in runs]
    return np.mean([np.add(stages["encrypt"], stages["passes"]) for stages in figures], axis=0)


def each_setting(cores: list[int]) -> list[np.ndarray]:
    figures = [measured("threads, one core", "threads", cores[:1]), side_by_side(cores)]
    figures.append(measured("threads, two cores", "threads", cores))
    with LocalCluster() as cluster:
        return [*figures, measured("Ray, two cores", cluster.start().address, cores)]


def main() -> None:
    print(machine())
    if len(cores := sorted(os.sched_getaffinity(0))[:2]) < 2:
        sys.exit("this benchmark needs two cores")
    print(f"{ROWS:,} rows by {COLUMNS} columns, {PASSES} passes; seconds (CPU seconds)")
    print(" " * 20 + "".join(f"{stage:>18}" for stage in ("start", "encrypt", "passes")))
    one, apart, two, ray = np.min([each_setting(cores) for _ in range(REPEATS)], axis=0)
    print(f"Two cores give {one[0] / two[0]:.2f} times one, for {two[1] / one[1] - 1:+.0%} CPU.")
    print(f"Two separate processes give {2 * one[0] / apart[0]:.2f} times one.")
    print("Ray takes {:+.0%} time and {:+.0%} CPU, against threads.".format(*ray / two - 1))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(asyncio.run(timed(sys.argv[1]))))
    else:
        main()

"""Many nodes, many jobs at once, and what a long run of small jobs leaves behind.

    python benchmarks/capacity.py [--nodes 200] [--at-once 20] [--jobs 200]

The coordinator and the two nodes that run jobs are daemons, started as users start them. The other
nodes share one process, each with its own certificate, connection and heartbeat.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import os
import resource
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import psutil

import fedloom
from fedloom.node_client import NodeClient
from fedloom_core.identity.credentials import Credentials
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.job import Job
from fedloom_protos.v1.jobs_pb2 import RUNNING, SUCCEEDED
from fedloom_server.admission import Admission
from fedloom_server.attendance import Attendance
from measuring import FEDLOOM, machine

BUSY = ["bank", "telco"]
JOB = Job.parse({"algorithm": "psi", "parties": {name: {"data": "ids"} for name in BUSY}}, "")
LONGER = JOB.on(dict.fromkeys(BUSY, "more"))  # the first must not end before the last begins
ROWS = {"ids": 100, "more": 5000}
TIMED_STARTS, READINGS = 5, 4


def stand_by(folders: list[Path], connected: Synchronized) -> None:
    async def attend() -> None:
        nodes = []
        for folder in folders:
            admission = Admission(folder.name, folder, Federation.load(folder), {})
            nodes.append(Attendance(admission, Credentials.load(folder)))
        async with asyncio.TaskGroup() as tasks:
            for node in nodes:
                tasks.create_task(node.keep(lambda _: None))
            while True:
                connected.value = sum(node.connected.is_set() for node in nodes)
                await asyncio.sleep(0.5)

    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    asyncio.run(attend())


@contextlib.contextmanager
def daemon(kind: str, folder: Path) -> Iterator[psutil.Popen]:
    with folder.with_suffix(".log").open("w") as log:
        process = psutil.Popen([*FEDLOOM, kind, folder], stdout=subprocess.DEVNULL, stderr=log)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def follow(node: NodeClient, job_id: str) -> float:
    """Waits for its success. Returns when its protocol began: files read, and keys exchanged."""
    began = 0.0
    for event in node.watch(job_id):
        if event.HasField("progress") and not began:
            began = time.perf_counter()
    if event.ended.state != SUCCEEDED:
        raise SystemExit(f"job {job_id} failed: {event.ended.failure}")
    return began


def time_starts(node: NodeClient) -> None:
    waits = []
    for _ in range(TIMED_STARTS):
        asked = time.perf_counter()
        waits.append(follow(node, node.submit(JOB).id) - asked)
    spread = f"median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s"
    print(f"from submit to the first step: {spread} (load {os.getloadavg()[0]:.1f})")


def run_at_once(node: NodeClient, count: int) -> None:
    started, most = time.perf_counter(), 0
    with ThreadPoolExecutor(count) as threads:
        ids = [job.id for job in threads.map(node.submit, [LONGER] * count)]
    while unended := [job for job in node.jobs() if not job.ended]:
        most = max(most, sum(job.state == RUNNING for job in unended))
        time.sleep(0.2)
    for job_id in ids:
        follow(node, job_id)
    print(f"{count} jobs succeeded in {time.perf_counter() - started:.0f} s; {most} ran at once")


def reading(process: psutil.Process, folder: Path) -> str:
    sizes = {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}
    results = sum(size for path, size in sizes.items() if folder / "results" in path.parents)
    rest = sum(sizes.values()) - results
    return (
        f"{folder.name:<12}{process.memory_info().rss / 2**20:6.1f} MiB{process.num_fds():5} files"
        f"{process.num_threads():4} threads{len(process.children()):3} workers"
        f"{results / 1024:7.0f} KiB of results{rest / 1024:7.0f} KiB else"
    )


def run_many(node: NodeClient, count: int, daemons: dict[Path, psutil.Popen]) -> None:
    with ThreadPoolExecutor(4) as threads:
        for part in range(READINGS + 1):
            batch = range(count // READINGS if part else 0)
            list(threads.map(lambda _: follow(node, node.submit(JOB).id), batch))
            time.sleep(2)  # for the last workers to go
            print(f"after {part * (count // READINGS)} jobs")
            for folder, process in daemons.items():
                print(f"  {reading(process, folder)}")


def found(root: Path, nodes: int, at_once: int) -> dict[str, Path]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    idle = [f"site{number}" for number in range(nodes - len(BUSY))]
    folders = fedloom.init(root, address=address, parties=[*BUSY, *idle])
    offers = [f"max_jobs = {max(at_once, 4)}"]
    for dataset, rows in ROWS.items():
        (root / f"{dataset}.csv").write_text("\n".join(["id", *map(str, range(rows))]))
        offers.append(f'data.{dataset}.path = "../{dataset}.csv"')
    for name in BUSY:
        (folders[name] / "node.toml").write_text("\n".join(offers))
    return folders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in (("--nodes", 200), ("--at-once", 20), ("--jobs", 200)):
        parser.add_argument(flag, type=int, default=default)
    given, spawning = parser.parse_args(), multiprocessing.get_context("spawn")
    print(machine())
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        idle = found(root, given.nodes, given.at_once)
        kinds = {idle.pop("coordinator"): "coordinator"} | {idle.pop(n): "node" for n in BUSY}
        daemons = {path: stack.enter_context(daemon(kind, path)) for path, kind in kinds.items()}
        bank, telco = (stack.enter_context(NodeClient.at(root / name)) for name in BUSY)
        if not (bank.is_ready(60) and telco.is_ready(60)):
            raise SystemExit((root / "bank.log").read_text())
        connected = spawning.Value("i", 0)
        crowd = spawning.Process(target=stand_by, args=(list(idle.values()), connected))
        crowd.start()
        stack.callback(crowd.kill)
        while crowd.is_alive() and connected.value < len(idle):
            time.sleep(0.2)
        time_starts(bank)
        run_at_once(bank, given.at_once)
        run_many(bank, given.jobs, daemons)
        drops = (root / "coordinator.log").read_text().count("disconnected")
        print(
            f"{connected.value + len(BUSY)} nodes are connected; {drops} connections were dropped"
        )


if __name__ == "__main__":
    main()

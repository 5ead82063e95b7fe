"""Online scoring through real daemons on loopback: `python benchmarks/online.py [SECONDS]`.

The guest has ten columns, four of them text, and so has the host. The load comes from this process,
on the same cores.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil

import fedloom
from measuring import ROOT, machine

sys.path.append(str(ROOT / "tests"))
from support.deployment import Deployment
from support.network import free_address
from support.online import Service, install
from support.tables import Vertical, made_up

LEAVE = ["online-scoring"]


def trained(folder: Path) -> Vertical:
    case, rng = made_up(folder, rows=2000, widths=(6, 6)), np.random.default_rng(0)
    for party in case.tables:
        case.change(party, **{f"c{j}": rng.choice(list("abcd"), 2000) for j in range(4)})
    fedloom.run(case.job() | {"name": "risk"}, case.out, in_process=True)
    return case


async def caller(service: Service, bodies: Iterator[bytes], until: float) -> list[float]:
    """One kept connection, with one request after another."""
    reader, writer = await asyncio.open_connection(*service.address.split(":"))
    head = f"POST /v1/models/risk/score HTTP/1.1\r\nHost: {service.address}\r\n"
    head += f"Authorization: Bearer {service.token}\r\nContent-Length: %d\r\n\r\n"
    seconds = []
    while (started := time.perf_counter()) < until:
        writer.write(head.encode() % len(body := next(bodies)) + body)
        headers = (await reader.readuntil(b"\r\n\r\n")).lower()
        reply = await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
        assert headers.startswith(b"http/1.1 200") and b'"score":null' not in reply, reply
        seconds.append(time.perf_counter() - started)
    writer.close()
    return seconds


async def load(
    federation: Deployment, service: Service, bodies: list[dict], callers: int, seconds: float
) -> str:
    processes = federation.daemons | {"callers": psutil.Process()}
    before = {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}
    encoded, started = cycle([json.dumps(body).encode() for body in bodies]), time.perf_counter()
    each = [caller(service, encoded, started + seconds) for _ in range(callers)]
    taken = [one for some in await asyncio.gather(*each) for one in some]
    rate = len(taken) / (time.perf_counter() - started)
    cpu = ", ".join(
        f"{name} {(sum(process.cpu_times()[:2]) - before[name]) / len(taken) * 1e3:.2f}"
        for name, process in processes.items()
    )
    median, worst = statistics.median(taken) * 1e3, np.quantile(taken, 0.99) * 1e3
    return f"median {median:.1f} ms, p99 {worst:.1f} ms, {rate:.0f}/s; CPU ms a request: {cpu}"


def time_to_refuse(service: Service, row: dict) -> str:
    started, reply = time.perf_counter(), service.score("risk", **row)
    return f"{reply.status} naming {reply['party']} after {time.perf_counter() - started:.3f} s"


def main(folder: Path, seconds: float) -> None:
    case, address = trained(folder), free_address()
    rows = [{"id": r.pop("id"), "values": r} for r in case.tables["bank"].drop("y").to_dicts()]
    with Deployment(folder / "federation", list(case.tables)) as federation:
        install(case.out, federation.folders)
        served = {"address": address, "models": {"risk": {"data": "own", "leave": LEAVE}}}
        federation.offer("bank", served, own={"path": folder / "bank.csv"})
        hosted = {"hosting": {"risk": {"data": "own", "quota": 10**9}}}
        federation.offer("telco", hosted, own={"path": folder / "telco.csv", "leave": LEAVE})
        federation.start()
        service = Service(address, (federation.folders["bank"] / "http.token").read_text().strip())
        service.settled("risk", id=rows[0]["id"])
        print(f"{machine()}; load average {psutil.getloadavg()[0]:.1f}")
        for title, bodies, callers in (
            ("one row with values", rows, 1),
            ("one row with values", rows, 16),
            ("one id, looked up", [{"id": row["id"]} for row in rows], 1),
            ("one id, looked up", [{"id": row["id"]} for row in rows], 16),
            ("1,000 rows with values", [{"rows": rows[:1000]}], 1),
        ):
            figures = asyncio.run(load(federation, service, bodies, callers, seconds))
            print(f"{title}, {callers} at once: {figures}", flush=True)
        federation.daemons["telco"].suspend()
        print(f"frozen host: {time_to_refuse(service, rows[0])}")
        federation.daemons["telco"].kill()
        federation.daemons["telco"].wait()
        print(f"dead host: {time_to_refuse(service, rows[0])}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 5)

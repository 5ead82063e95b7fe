"""A daemon's Prometheus metrics. Labels hold only words from our own code, never from data."""

import asyncio
import contextlib
import logging
import shutil
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from wsgiref.simple_server import WSGIServer

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    start_http_server,
)
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from fedloom_core.errors import FedloomError
from fedloom_core.spec.federation import split_address
from fedloom_core.store.jobs import JobStore
from fedloom_protos.v1.jobs_pb2 import CANCELLED, FAILED, SUCCEEDED, JobState
from fedloom_protos.v1.node_pb2 import Event

_STAGE_SECONDS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000)
_ANSWER_SECONDS = 5
_STATES = {number: name.lower() for name, number in JobState.items() if number}
_HELP = {
    "certificate_expiry_timestamp_seconds": "When this member's certificate expires.",
    "disk_free_bytes": "Free space on the disk that holds the daemon's folder.",
    "connected": "1 while this node is connected to the coordinator.",
    "members": "Parties in the federation.",
    "members_connected": "Nodes that are connected.",
}
log = logging.getLogger(__name__)


class Metrics(Collector):
    def __init__(
        self,
        folder: Path,
        store: JobStore,
        expires: datetime,
        connections: Callable[[], Mapping[str, int]],
    ) -> None:
        self._folder, self._store, self._connections = folder, store, connections
        self._expires = expires
        self._loop, self._registry = asyncio.get_running_loop(), CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._ended = self._counter("jobs_ended", "Jobs that have ended.", "state")
        self._sent = self._counter("sent_bytes", "Bytes that this member's roles sent.", "stage")
        self._paillier = self._counter("paillier_operations", "Paillier operations.", "operation")
        self._stages = Histogram(
            "fedloom_stage_seconds",
            "The time that a job's stage took here.",
            ["stage"],
            buckets=_STAGE_SECONDS,
            registry=self._registry,
        )
        for state in (SUCCEEDED, FAILED, CANCELLED):
            self._ended.labels(_STATES[state])  # from zero, or `increase` would miss the first

    def observe(self, event: Event) -> None:
        if event.HasField("ended"):
            self._ended.labels(_STATES[event.ended.state]).inc()
        for stage, size in event.finished.outcome.bytes_by_stage.items():
            self._sent.labels(stage).inc(size)
        for operation, count in event.finished.operations.items():
            self._paillier.labels(operation).inc(count)
        for stage, seconds in event.finished.seconds.items():
            self._stages.labels(stage).observe(seconds)

    def collect(self) -> Iterable[Gauge]:
        """In the daemon's loop, which owns the store. So a daemon that is stuck shows as down."""
        return asyncio.run_coroutine_threadsafe(self._gauges(), self._loop).result(_ANSWER_SECONDS)

    @contextlib.asynccontextmanager
    async def served(self, address: str | None, usual_port: int) -> AsyncIterator[None]:
        server = self._listen_at(address) if address else self._listen_on_loopback(usual_port)
        log.info("metrics at http://%s/metrics", address or f"127.0.0.1:{server.server_port}")
        try:
            yield
        finally:
            await asyncio.to_thread(server.shutdown)
            server.server_close()

    async def _gauges(self) -> list[Gauge]:
        jobs = Gauge("fedloom_jobs", "Jobs on record.", labels=["state"])
        counts = self._store.counts()
        for state, name in _STATES.items():
            jobs.add_metric([name], counts.get(state, 0))
        readings = {
            "certificate_expiry_timestamp_seconds": self._expires.timestamp(),
            "disk_free_bytes": shutil.disk_usage(self._folder).free,
            **self._connections(),
        }
        return [jobs, *(Gauge(f"fedloom_{n}", _HELP[n], value) for n, value in readings.items())]

    def _counter(self, name: str, meaning: str, label: str) -> Counter:
        return Counter(f"fedloom_{name}", meaning, [label], registry=self._registry)

    def _listen_at(self, address: str) -> WSGIServer:
        try:
            host, port = split_address(address)
            return start_http_server(port, host, self._registry)[0]
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "it is not HOST:PORT"
            raise FedloomError(
                f"cannot serve metrics on {address}: {cause}; give --metrics-address another "
                "address, or `off`"
            ) from error

    def _listen_on_loopback(self, usual_port: int) -> WSGIServer:
        """On any port, if another daemon on this machine has the usual one."""
        try:
            return start_http_server(usual_port, "127.0.0.1", self._registry)[0]
        except OSError:
            return start_http_server(0, "127.0.0.1", self._registry)[0]

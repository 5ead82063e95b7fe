"""What both daemons do beside their work, so that an operator can see how they are."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from fedloom_core.identity.credentials import Credentials
from fedloom_core.identity.expiry import warn_daily
from fedloom_core.runtime.daemon import NO_METRICS
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.store.jobs import JobStore
from fedloom_core.transport.health import Health
from fedloom_protos.v1.node_pb2 import Event

_COORDINATOR_PORT, _NODE_PORT = 7490, 7491


@dataclass(frozen=True)
class Monitor:
    folder: Path
    credentials: Credentials
    store: JobStore
    observers: list[Callable[[Event], None]]
    health: Health
    connections: Callable[[], Mapping[str, int]]  # the gauges in which the two daemons differ

    @contextlib.asynccontextmanager
    async def running(self, metrics_address: str | None) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            if metrics_address != NO_METRICS:
                await stack.enter_async_context(self._metrics(metrics_address))
            for duty in (self.health.keep_current(), warn_daily(self.credentials)):
                stack.callback(asyncio.create_task(duty).cancel)
            yield

    def _metrics(self, address: str | None) -> contextlib.AbstractAsyncContextManager[None]:
        from fedloom_core.runtime.metrics import Metrics  # `fedloom run` need not load it

        metrics = Metrics(self.folder, self.store, self.credentials.expires, self.connections)
        self.observers.append(metrics.observe)
        is_coordinator = self.credentials.name == COORDINATOR
        return metrics.served(address, _COORDINATOR_PORT if is_coordinator else _NODE_PORT)

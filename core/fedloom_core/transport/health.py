"""The standard gRPC health service, and the socket that a daemon's owner reaches it by."""

import asyncio
from collections.abc import Callable
from pathlib import Path

import grpc
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server

from fedloom_core.transport.local_socket import SOCKET_FOLDER, socket_address

ALIVE = ""  # the daemon answers
READY = "ready"  # and it can take a job: a node is connected
_POLL_SECONDS = 0.25


class Health:
    def __init__(self, is_ready: Callable[[], bool]) -> None:
        self._is_ready, self._servicer = is_ready, health.aio.HealthServicer()

    def add_to(self, server: grpc.aio.Server) -> None:
        add_HealthServicer_to_server(self._servicer, server)

    async def keep_current(self) -> None:
        while True:
            ready = self._is_ready()
            status = HealthCheckResponse.SERVING if ready else HealthCheckResponse.NOT_SERVING
            await self._servicer.set(READY, status)
            while self._is_ready() == ready:
                await asyncio.sleep(_POLL_SECONDS)


async def start_for_owner(server: grpc.aio.Server, folder: Path) -> None:
    private = folder / SOCKET_FOLDER
    private.mkdir(exist_ok=True)
    private.chmod(0o700)  # the only check on who the owner is
    with socket_address(folder) as address:
        server.add_insecure_port(address)
        await server.start()

"""All members in one process and one event loop."""

import asyncio
from collections import defaultdict

from fedloom_protos.v1.relay_pb2 import Envelope

_ENVELOPES_IN_FLIGHT = 16


class MemoryNetwork:
    def __init__(self) -> None:
        self.queues: dict[str, asyncio.Queue[Envelope]] = defaultdict(
            lambda: asyncio.Queue(_ENVELOPES_IN_FLIGHT)
        )


class MemoryTransport:
    def __init__(self, network: MemoryNetwork, name: str) -> None:
        self._queues, self._name = network.queues, name

    async def put(self, envelope: Envelope) -> None:
        await self._queues[envelope.header.receiver].put(envelope)

    async def get(self) -> Envelope:
        return await self._queues[self._name].get()

    def away(self, name: str) -> float:
        return 0.0

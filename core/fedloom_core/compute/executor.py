"""Work on runs of rows, spread over whatever this party has."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from pathlib import Path
from typing import Any

from fedloom_core.arrays import Octets
from fedloom_core.compute.cluster import Cluster
from fedloom_core.compute.threads import Threads
from fedloom_core.compute.workers import Held, Workers
from fedloom_core.spec.offer import THREADS


class Executor:
    def __init__(self, workers: Workers | None = None) -> None:
        self._workers = workers or Threads()

    @classmethod
    def named(cls, setting: str, folder: Path | None) -> Executor:
        """From the owner's `executor`. What does not fit in memory goes in `folder`."""
        return cls(Threads(folder) if setting == THREADS else Cluster(setting))

    async def map[Result](
        self, work: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
    ) -> AsyncIterator[Result]:
        """`work(*arguments)` for each call, in order. A few run ahead of the one that is read.

        `work` is a module's own function, and its arguments are plain data: they may travel, and a
        call may be made twice. An argument that is `Held` arrives as its bytes, to be read only.
        """
        ahead: deque[asyncio.Future[Result]] = deque()
        appetite = await self._workers.appetite()
        try:
            for arguments in calls:
                ahead.append(self._workers.start(work, arguments))
                if len(ahead) >= appetite:
                    yield await ahead.popleft()
            while ahead:
                yield await ahead.popleft()
        finally:
            for unwanted in ahead:
                unwanted.cancel()

    async def hold(self, data: Octets, copy: Path | None = None) -> Held:
        """For a flat array that many calls will read. `copy` is a file that already has it."""
        return await self._workers.hold(data, copy)

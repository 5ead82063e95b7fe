"""This machine's cores, with held data in memory up to a budget and then on disk."""

import asyncio
import os
import tempfile
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from fedloom_core.arrays import Octets
from fedloom_core.compute.workers import Held, with_data
from fedloom_core.crypto.kernel.threads import CORES, occupying_a_core

MEMORY_BUDGET = 256 << 20
_pool = ThreadPoolExecutor(CORES, thread_name_prefix="rows")


class Threads:
    def __init__(self, folder: Path | None = None, budget: int | None = None) -> None:
        self._folder = folder
        self._budget = MEMORY_BUDGET if budget is None else budget
        self._in_memory: weakref.WeakKeyDictionary[Held, int] = weakref.WeakKeyDictionary()

    async def appetite(self) -> int:
        return CORES + 1

    def start[Result](
        self, work: Callable[..., Result], arguments: Sequence[Any]
    ) -> asyncio.Future[Result]:
        def call() -> Result:
            with occupying_a_core():
                return work(*with_data(arguments, _read))

        return asyncio.wrap_future(_pool.submit(call))

    async def hold(self, data: Octets, copy: Path | None) -> Held:
        if sum(self._in_memory.values()) + data.nbytes <= self._budget:
            self._in_memory[held := Held(data)] = data.nbytes
            return held
        return Held(copy) if copy else await asyncio.to_thread(self._spill, data)

    def _spill(self, data: Octets) -> Held:
        """What a crash leaves behind goes with the job's folder."""
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=self._folder, prefix="held-")
        weakref.finalize(held := Held(Path(name)), Path(name).unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as file:
            file.write(data.data)
        return held


def mapped(file: Path) -> Octets:
    """It takes memory only while it is in use, and the system can take that back."""
    return np.asarray(np.memmap(file, np.uint8, "r"))


def _read(place: Octets | Path) -> Octets:
    return mapped(place) if isinstance(place, Path) else place

"""A party's own Ray cluster, through Ray Client.

Ray runs a lost task again, and remakes lost data from the copy on its head. But it would wait
for ever on a cluster that is frozen or has no cores left, so no wait here is left to it.
"""

import asyncio
import contextlib
import importlib.util
import logging
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from fedloom_core.arrays import Octets
from fedloom_core.compute import errands
from fedloom_core.compute.workers import Held
from fedloom_core.errors import Setback
from fedloom_core.spec.offer import NODE_FILE

PATIENCE_SECONDS = 60.0
_RETRIES = 8  # of one task, for workers that are lost while they run it or hold its result
_connecting = threading.Lock()


class Cluster:
    def __init__(self, address: str, patience: float = PATIENCE_SECONDS) -> None:
        if not importlib.util.find_spec("ray"):
            raise Setback(
                f"its {NODE_FILE} names a Ray cluster, but Ray is not installed; "
                "install fedloom[ray] there, or remove `executor`"
            )
        self._address, self._patience = address, patience
        self._ray: Any = None

    async def appetite(self) -> int:
        return 2 * await self._cores()  # one call travels while another is worked on

    def start[Result](
        self, work: Callable[..., Result], arguments: Sequence[Any]
    ) -> asyncio.Future[Result]:
        def call() -> Any:
            errand = errands.pack(work, arguments)
            with self._blamed():
                reply = self._ray.get(self._perform.remote(*errand))
            return errands.unpack(reply)

        return asyncio.ensure_future(self._watched(call))

    async def hold(self, data: Octets, copy: Path | None) -> Held:
        def call() -> Held:
            with self._blamed():
                self._connect()
                self._ray.wait([place := self._keep.remote(data)], fetch_local=False)
            return Held(place)

        return await self._watched(call)

    async def _watched[Result](self, call: Callable[[], Result]) -> Result:
        """A call may take any time, so long as the cluster answers and has cores."""
        answer = _in_thread(call)
        try:
            while not (await asyncio.wait([answer], timeout=self._patience / 4))[0]:
                await self._cores()
            return answer.result()
        finally:
            answer.cancel()

    async def _cores(self) -> int:
        def count() -> int:
            with self._blamed():
                self._connect()
                return int(self._ray.cluster_resources().get("CPU", 0))

        try:
            async with asyncio.timeout(self._patience):
                while not (cores := await _in_thread(count)):
                    await asyncio.sleep(1)
        except TimeoutError:
            raise self._failure(f"gave no answer, or no core, for {self._patience:g} s") from None
        return cores

    def _connect(self) -> None:
        with _connecting:
            if self._ray:
                return
            os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # or, cut off, it starts a local cluster
            warnings.filterwarnings("ignore", "More than 10MB of messages")  # in all, not a task
            import ray

            if not ray.is_initialized():
                ray.init(self._address, logging_level=logging.ERROR, log_to_driver=False)
            self._perform: Any = ray.remote(max_retries=_RETRIES)(errands.perform)
            spread = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")
            self._keep: Any = spread(errands.keep)
            self._ray = ray

    @contextlib.contextmanager
    def _blamed(self) -> Iterator[None]:
        """Ray Client raises gRPC's errors and bare exceptions, beside its own."""
        try:
            yield
        except Exception as error:
            raise self._failure("could not be reached, or failed", error) from None

    def _failure(self, what: str, error: object = "") -> Setback:
        return Setback(
            f"its Ray cluster {what}; check that the cluster is up, with the node's token and "
            f"versions of Python, Ray and fedloom, or remove `executor` from {NODE_FILE}",
            detail=f"{self._address} {error}".strip(),
        )


def _in_thread[Result](call: Callable[[], Result]) -> asyncio.Future[Result]:
    """Not in a pool: a call that never returns must hold up neither the others nor the exit."""
    answer: Future[Result] = Future()

    def run() -> None:
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(call())
            except Exception as error:
                answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(answer)

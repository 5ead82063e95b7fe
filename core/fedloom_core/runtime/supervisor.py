"""A daemon's hold on a worker process.

Roles run outside the daemon, so that a busy role does not stop the heartbeat, a cancel is prompt,
and a job that runs out of memory does not take the daemon with it.
"""

import asyncio
import contextlib
import logging
import os
import signal
import sys
from collections.abc import Callable

from google.protobuf.message import Message

from fedloom_protos.v1.jobs_pb2 import Failure, Outcome
from fedloom_protos.v1.node_pb2 import Assignment, Event, Finished

LENGTH_BYTES = 4
_FROZEN_SECONDS = 50  # a worker's own thread beats every second, however busy its role is
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # idle BLAS threads spin on the cores that the kernel needs
    "OMP_WAIT_POLICY": "PASSIVE",  # and so do torch's
}


def framed(message: Message) -> bytes:
    encoded = message.SerializeToString()
    return len(encoded).to_bytes(LENGTH_BYTES) + encoded


class Worker:
    """A worker that ends before it is stopped has failed: even a finished one may owe bytes."""

    def __init__(self, module: str, assignment: Assignment, report: Callable[[Event], None]):
        self._assignment, self._report = assignment, report
        self._process: asyncio.subprocess.Process | None = None
        self._stopped = False
        self._task = asyncio.create_task(self._supervise(module))

    def kill(self) -> None:
        self._stopped = True
        self._kill()

    async def stop(self) -> None:
        """Events that the worker had already written are still reported."""
        self.kill()
        await self._task

    async def _supervise(self, module: str) -> None:
        try:
            await self._start(module)
            await self._forward_events()
        except TimeoutError:
            cause = f"its worker process froze for {_FROZEN_SECONDS} s"
        except asyncio.IncompleteReadError, ConnectionError:
            assert self._process
            status = await self._process.wait()
            cause = f"its worker process ended with status {status}"
            if status == -signal.SIGKILL:
                cause = "its worker process was killed, perhaps for lack of memory"
        except OSError as error:
            cause = f"it could not start a worker process ({error.strerror})"
        self._kill()
        if self._process and self._process.stdin and self._process.stdout:
            self._process.stdin.close()
            await self._process.stdout.read()
            await self._process.wait()
            await self._logging
        if not self._stopped:
            job = self._assignment.job
            failure = Failure(message=f"{cause}; check that machine", passing=True, resumable=True)
            outcome = Outcome(job=job.id, attempt=job.attempt, failure=failure)
            self._report(Event(finished=Finished(outcome=outcome)))

    async def _start(self, module: str) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", module),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=_TUNING | os.environ,
            start_new_session=True,  # Ctrl-C is for the daemon to handle
        )
        assert self._process.stdin and self._process.stderr
        self._logging = asyncio.create_task(self._log_prints(self._process.stderr))
        self._process.stdin.write(framed(self._assignment))
        if self._stopped:
            self._kill()

    async def _forward_events(self) -> None:
        assert self._process and self._process.stdout
        while True:
            async with asyncio.timeout(_FROZEN_SECONDS):
                length = int.from_bytes(await self._process.stdout.readexactly(LENGTH_BYTES))
                event = Event.FromString(await self._process.stdout.readexactly(length))
            if not event.HasField("heartbeat"):
                self._report(event)

    async def _log_prints(self, prints: asyncio.StreamReader) -> None:
        """A library's warning, or an owner's own code, may print ids and values."""
        extra = {"job": self._assignment.job.id, "private": True}
        while printed := await prints.read(1 << 16):
            logging.getLogger(__name__).warning(
                "%s", printed.decode(errors="replace").rstrip(), extra=extra
            )

    def _kill(self) -> None:
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGKILL)

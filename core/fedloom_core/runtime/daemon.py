"""The life of a daemon's process."""

import asyncio
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.logs import log_to_standard_error

Service = Coroutine[Any, Any, None]
NO_METRICS = "off"  # in place of their address


def run_until_stopped(service: Service, with_parent: bool = False) -> None:
    """Until SIGINT or SIGTERM or, `with_parent`, until standard input closes."""
    log_to_standard_error()

    async def serve() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(service)

        def stop() -> None:
            if with_parent:
                loop.remove_reader(sys.stdin)
            if not task.cancelling():
                task.cancel()

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                loop.add_signal_handler(number, stop)
        if with_parent:
            loop.add_reader(sys.stdin, stop)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    asyncio.run(serve())


def run_as_child(start: Callable[[], Service]) -> None:
    """For a local federation's daemons, which must not outlive it even if it is killed."""
    try:
        run_until_stopped(start(), with_parent=True)
    except FedloomError as error:
        sys.exit(error.message)
    os._exit(0)  # all is closed; unloading the interpreter would only keep the user waiting

"""Work on runs of rows, spread over whatever this party has."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fedloom_core.crypto.kernel.threads import CORES

Result = TypeVar("Result")
_pool = ThreadPoolExecutor(CORES, thread_name_prefix="rows")


class Executor:
    async def map(
        self, work: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
    ) -> AsyncIterator[Result]:
        """`work(*arguments)` for each call, in order. A few run ahead of the one that is read.

        `work` is a module's own function, and its arguments are plain data: they may travel.
        """
        ahead: deque[asyncio.Future[Result]] = deque()
        for arguments in calls:
            ahead.append(asyncio.wrap_future(_pool.submit(work, *arguments)))
            if len(ahead) > CORES:
                yield await ahead.popleft()
        while ahead:
            yield await ahead.popleft()

"""Spreading kernel calls, which release the GIL, over this process's cores."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise

CORES = os.process_cpu_count() or 1
_PRODUCTS_PER_TASK = 4096  # about a millisecond: less is not worth waking a thread for
_pool = ThreadPoolExecutor(CORES, thread_name_prefix="kernel")
_alone = threading.local()
_occupiers: set[int] = set()


def keep_to_one_core() -> None:
    """For a thread that has been given one core of a machine whose others are spoken for."""
    _alone.is_set = True


@contextmanager
def occupying_a_core() -> Iterator[None]:
    """While every core has such a thread, splitting a call would only move data between caches."""
    _occupiers.add(thread := threading.get_ident())
    try:
        yield
    finally:
        _occupiers.discard(thread)


def in_parts(work: Callable[[slice], None], count: int, products: int, step: int = 1) -> None:
    """Call `work` on slices that cover range(count), which takes `products` products in all."""
    steps = -(-count // step)
    parts = min(steps, products // _PRODUCTS_PER_TASK, 2 * CORES)
    if parts < 2 or max(len(_occupiers), 1) >= CORES or hasattr(_alone, "is_set"):
        work(slice(0, count))
        return
    edges = [min(steps * part // parts * step, count) for part in range(parts + 1)]
    list(_pool.map(work, [slice(*pair) for pair in pairwise(edges)]))

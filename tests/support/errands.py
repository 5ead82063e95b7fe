"""Work for executors. A cluster's workers import it by name."""

import os
import signal

from fedloom_core.link.decoding import Malformed


def total(data, plus=0):
    return int(data.sum()) + plus


def refuse():
    raise Malformed("a list", "telco")


def die_once(mark):
    if not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "again"


async def results(executor, work, *calls):
    return [result async for result in executor.map(work, calls)]


def machines_of(places):
    import ray

    found = ray.experimental.get_object_locations(places)
    return {node for place in found.values() for node in place["node_ids"]}

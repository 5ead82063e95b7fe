"""One call, as it travels to a party's own cluster and back.

It is pickled here, so that the cluster's head sees only bytes: it would otherwise unpickle every
key, and load the kernel to do so. Nothing from another member is ever unpickled.
"""

import importlib.metadata
import pickle
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from fedloom_core.arrays import Octets
from fedloom_core.compute.workers import Held, with_data
from fedloom_core.crypto.kernel.threads import keep_to_one_core
from fedloom_core.crypto.tally import OPERATIONS
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.heap import tune_heap


def pack(work: Callable[..., Any], arguments: Sequence[Any]) -> list[Any]:
    """The arguments for `perform`. Held data goes by reference, so that the call can go to it."""
    places = [given.place for given in arguments if isinstance(given, Held)]
    numbered = (Held(number) for number in range(len(places)))
    bare = [next(numbered) if isinstance(given, Held) else given for given in arguments]
    return [_version(), pickle.dumps((work, bare), pickle.HIGHEST_PROTOCOL), *places]


def perform(version: str, call: bytes, *held: Octets) -> bytes:
    """On a worker. The work's own error is an answer, so that any other is the cluster's."""
    if version != _version():
        raise ImportError(f"the node has fedloom {version}, and a worker has {_version()}")
    tune_heap()
    keep_to_one_core()
    OPERATIONS.clear()
    work, arguments = pickle.loads(call)
    try:
        answer = work(*with_data(arguments, held.__getitem__))
    except FedloomError as error:  # its subclasses are not all rebuilt from their messages
        answer = FedloomError(error.message, detail=error.detail, party=error.party)
    except Exception as error:
        answer = error
    return pickle.dumps((answer, OPERATIONS), pickle.HIGHEST_PROTOCOL)


def unpack(reply: bytes) -> Any:
    answer, operations = pickle.loads(reply)
    OPERATIONS.update(operations)
    if isinstance(answer, Exception):
        raise answer
    return answer


def keep(data: Octets) -> Octets:
    """A task's result stays on the machine that made it, and is made again if that is lost."""
    return data


@cache
def _version() -> str:
    return importlib.metadata.version("fedloom")

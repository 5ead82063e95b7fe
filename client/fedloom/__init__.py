"""Federated learning: the model that pooled data would give, without pooling it.

Each function here does what the command of the same name does. They load on first use, so that
importing this package, and `fedloom --help`, stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fedloom_core.errors import FedloomError

if TYPE_CHECKING:
    from fedloom.commands import cancel, jobs, predict, run, submit
    from fedloom.daemons import coordinator, node
    from fedloom.explanation import explain
    from fedloom.founding import init
    from fedloom.result import Result
    from fedloom.sample import demo

__all__ = [
    "FedloomError",
    "Result",
    "cancel",
    "coordinator",
    "demo",
    "explain",
    "init",
    "jobs",
    "node",
    "predict",
    "run",
    "submit",
]

_HOMES = {
    "Result": "result",
    "coordinator": "daemons",
    "node": "daemons",
    "demo": "sample",
    "explain": "explanation",
    "init": "founding",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fedloom' has no attribute {name!r}")
    return getattr(import_module(f"fedloom.{_HOMES.get(name, 'commands')}"), name)

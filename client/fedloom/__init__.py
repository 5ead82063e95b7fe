"""Federated learning: the model that pooled data would give, without pooling it.

Each function here does what the command of the same name does. They load on first use, so that
importing this package, and `fedloom --help`, stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fedloom_core.errors import FedloomError as FedloomError

if TYPE_CHECKING:
    from fedloom import models as models
    from fedloom.checking import check as check
    from fedloom.consenting import approvals as approvals
    from fedloom.consenting import approve as approve
    from fedloom.consenting import audit as audit
    from fedloom.consenting import reject as reject
    from fedloom.daemons import coordinator as coordinator
    from fedloom.daemons import node as node
    from fedloom.demonstration import demo as demo
    from fedloom.diagnosis import doctor as doctor
    from fedloom.enrolling import invite as invite
    from fedloom.enrolling import join as join
    from fedloom.enrolling import renew as renew
    from fedloom.explanation import explain as explain
    from fedloom.founding import init as init
    from fedloom.listing import cancel as cancel
    from fedloom.listing import jobs as jobs
    from fedloom.log_reading import logs as logs
    from fedloom.partners import datasets as datasets
    from fedloom.probing import health as health
    from fedloom.result import Result as Result
    from fedloom.running import resume as resume
    from fedloom.running import run as run
    from fedloom.running import submit as submit
    from fedloom.splitting import split as split
    from fedloom.trusting import members as members
    from fedloom.trusting import remove as remove
    from fedloom.trusting import trust as trust
    from fedloom.using import adapt as adapt
    from fedloom.using import evaluate as evaluate
    from fedloom.using import predict as predict

_EXPORTS = {
    "checking": ["check"],
    "consenting": ["approvals", "approve", "audit", "reject"],
    "daemons": ["coordinator", "node"],
    "demonstration": ["demo"],
    "diagnosis": ["doctor"],
    "enrolling": ["invite", "join", "renew"],
    "explanation": ["explain"],
    "founding": ["init"],
    "listing": ["cancel", "jobs"],
    "log_reading": ["logs"],
    "partners": ["datasets"],
    "probing": ["health"],
    "result": ["Result"],
    "running": ["resume", "run", "submit"],
    "splitting": ["split"],
    "trusting": ["members", "remove", "trust"],
    "using": ["adapt", "evaluate", "predict"],
}


def __getattr__(name: str) -> Any:
    if name == "models":
        return import_module("fedloom.models")
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"fedloom.{module}"), name)
    raise AttributeError(f"module 'fedloom' has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["FedloomError", "models", *(name for names in _EXPORTS.values() for name in names)]

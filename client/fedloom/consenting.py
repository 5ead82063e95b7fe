"""An owner's say over the jobs that want its data, and the record of what they used."""

from dataclasses import dataclass
from pathlib import Path

from fedloom.inputs import PathLike
from fedloom.node_client import NodeClient
from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.store.audit import Entry, verified
from fedloom_protos.v1 import node_pb2 as wire

_SHORTEST_HASH = 16


@dataclass(frozen=True)
class Request:
    job: str
    submitter: str
    title: str
    data: str  # which of your datasets and columns
    leaves: dict[str, str]  # why each is needed, by name
    learns: dict[str, list[str]]  # by member

    @classmethod
    def of(cls, asked: wire.Request) -> Request:
        job, learns = asked.job, {each.member: list(each.facts) for each in asked.learners}
        return cls(job.id, job.submitter, asked.title, asked.data, dict(asked.leaves), learns)


def approvals(*, node: PathLike) -> list[Request]:
    """The jobs that wait for you."""
    with NodeClient.at(Path(node)) as client:
        return [Request.of(asked) for asked in client.approvals()]


def approve(job_id: str, *, node: PathLike) -> Request:
    """For this job alone, and only the leaves that it has asked for so far."""
    return _decide(node, wire.Decision(job=job_id, approved=True))


def reject(job_id: str, *, node: PathLike, reason: str = "") -> Request:
    """Every member of the job sees the reason."""
    return _decide(node, wire.Decision(job=job_id, reason=reason))


def audit(*, node: PathLike, through: str | None = None) -> list[Entry]:
    """The whole log, verified. `through` is a hash noted earlier, which it must still contain."""
    name, entries = Credentials.load(Path(node)).name, list(verified(Path(node)))
    if through is not None:
        if len(noted := through.strip().lower()) < _SHORTEST_HASH:
            raise FedloomError(f"give at least the first {_SHORTEST_HASH} digits of the hash")
        if not any(entry.hash.startswith(noted) for entry in entries):
            cause = "its audit log has no entry with that hash, so it was cut short or rewritten"
            raise FedloomError(f"{cause}; compare it with a backup", party=name)
    return entries


def _decide(node: PathLike, decision: wire.Decision) -> Request:
    with NodeClient.at(Path(node)) as client:
        return Request.of(client.decide(decision))

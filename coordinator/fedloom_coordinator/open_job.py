"""A job that has not ended, and what keeps it waiting."""

import time
from collections import Counter
from dataclasses import dataclass, field

from fedloom_coordinator.membership import Membership
from fedloom_core.runtime.plan import Plan
from fedloom_core.runtime.supervisor import Worker
from fedloom_protos.v1 import jobs_pb2 as wire

ARRIVAL_SECONDS = 3  # longer than a node waits between attempts to connect


@dataclass
class OpenJob:
    """One attempt at it."""

    status: wire.JobStatus
    plan: Plan
    since: float = field(default_factory=time.time)
    answers: dict[str, wire.Readiness] = field(default_factory=dict)
    declined: set[str] = field(default_factory=set)  # an open house goes on without them
    unfinished: set[str] = field(default_factory=set)
    essential: set[str] = field(default_factory=set)  # their failure is the job's
    worker: Worker | None = None

    @property
    def parties(self) -> list[str]:
        return list(self.plan.job.parties)

    @property
    def quorum(self) -> int:
        return self.plan.open_house.quorum if self.plan.open_house else len(self.parties)

    @property
    def is_running(self) -> bool:
        return self.status.state == wire.RUNNING

    def present(self, membership: Membership, silence_limit: float) -> list[str]:
        here = set(membership.names) - self.declined
        return [p for p in self.parties if p in here and membership.silence(p) <= silence_limit]

    def has_answers(self, present: list[str], membership: Membership) -> bool:
        """From all who can be expected to give one, and none of them holds the job up."""
        others = set(self.parties) - self.declined - set(present)
        return (
            len(present) >= self.quorum
            and all(p in self.answers and not self.answers[p].needs_approval for p in present)
            and all(membership.silence(p) > ARRIVAL_SECONDS for p in others)
        )

    def hindrances(self, present: list[str], load: Counter[str]) -> dict[str, str]:
        """By party. `load` counts the jobs on each node that come before this one."""
        found = {}
        if len(present) < self.quorum:
            found = {p: "its node is not connected" for p in self.parties if p not in present}
        for party in filter(self.answers.__contains__, present):
            if self.answers[party].needs_approval:
                found[party] = "its owner has yet to approve"
            elif not self.is_running and load[party] >= self.answers[party].max_jobs:
                found[party] = "its node is busy with other jobs"
        return found

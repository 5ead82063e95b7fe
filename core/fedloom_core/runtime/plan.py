"""What an algorithm declares about a job before it runs."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedloom_core.link.steps import PARTY, Role, Step
from fedloom_core.spec.job import Job
from fedloom_core.spec.names import COORDINATOR
from fedloom_protos.v1.bodies_pb2 import Seed

if TYPE_CHECKING:  # daemons plan jobs without loading what running one takes
    from fedloom_core.link.hub import Hub
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat

# The last step of a training whose parts score only together.
PART_DIGEST = Step("part-digest", PARTY, PARTY, Seed, "a salted hash of its part", opaque=True)


@dataclass(frozen=True)
class Disclosure:
    """A role learns a fact: through these steps or, with none, from the traffic's shape."""

    learner: Role
    fact: str
    through: tuple[Step[Any], ...] = ()


@dataclass(frozen=True)
class Leave:
    """An exposure that offering a dataset does not cover: its owner must allow it by name."""

    name: str
    owner: Role
    because: str


@dataclass(frozen=True)
class Circumstances:
    submitter: str
    independent_coordinator: bool


@dataclass(frozen=True)
class OpenHouse:
    """For a job that goes on while parties come and go. They speak only to the coordinator."""

    quorum: int
    # Given the hub, a folder that outlasts a restart, and how long to wait for a quorum. It
    # returns the parties that the job ends without.
    coordinator: Callable[[Hub, Path, float], Coroutine[Any, Any, list[str]]]


@dataclass(frozen=True)
class Plan:
    job: Job  # with every choice that depends on circumstances written out
    title: str
    roles: Mapping[str, Role]  # with the coordinator, if it does more than relay
    steps: tuple[Step[Any], ...]  # in order; then come `loop`, many times, and `last`
    disclosures: tuple[Disclosure, ...]
    party: Callable[[Link, Seat, Any], Awaitable[Report]]  # the last is what `read` gave
    coordinator: Callable[[Link], Awaitable[None]] | None = None
    open_house: OpenHouse | None = None
    trusts_coordinator: bool = False  # not to collude with a party
    uses_partial_matches: bool = False  # ids that only some parties have, if they can be found
    # Runs before anything is sent, so that a bad file stops the job there.
    read: Callable[[Seat], object] = lambda seat: seat.table
    # For `fedloom check`: from the files of some or all of the parties, with nothing sent.
    foresee: Callable[[Seats], Forecast] | None = None
    leaves: tuple[Leave, ...] = ()
    loop: tuple[Step[Any], ...] = ()
    last: tuple[Step[Any], ...] = ()

    @property
    def learns(self) -> dict[str, list[str]]:
        """By member. The coordinator is one, even where it only relays."""
        roles = {**self.roles, COORDINATOR: Role.COORDINATOR}
        return {
            name: [d.fact for d in self.disclosures if role in d.learner]
            for name, role in roles.items()
        }

    def leaves_from(self, party: str) -> list[Leave]:
        return [leave for leave in self.leaves if self.roles[party] in leave.owner]


Planner = Callable[[Job, Circumstances], Plan]

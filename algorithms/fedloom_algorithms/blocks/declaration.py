"""What every vertical job declares: its roles, and the steps and disclosures of alignment."""

from collections.abc import Mapping
from typing import Annotated, Literal

from fedloom_core.errors import FedloomError
from fedloom_core.link.steps import COORDINATOR, GUEST, HOST, PARTY, Role, Step
from fedloom_core.runtime.plan import Disclosure, Leave
from fedloom_core.spec.job import AnyCase, Job
from fedloom_core.spec.settings import Settings
from fedloom_protos.v1.bodies_pb2 import Points, Seed, Signal, Tensor, Turn

MOST_HOSTS = 32

GUEST_POINTS = Step("guest-points", GUEST, HOST, Points, "a·H(id), shuffled")
HOST_POINTS = Step("host-points", HOST, GUEST, Points, "b·H(id), shuffled")
GUEST_TAGS = Step("guest-tags", HOST, GUEST, Points, "b·a·H(id), cut to 16 bytes")
POSITIONS = Step("positions", GUEST, HOST, Tensor, "which of the host's points all parties have")
# With `psi = "assisted"`, in place of those four.
MATCHING = Step("matching", GUEST, COORDINATOR, Turn, "an alignment, or the end", opaque=True)
TAG_KEY = Step("tag-key", GUEST, HOST, Seed, "a fresh key k", opaque=True)
TAGS = Step("tags", PARTY, COORDINATOR, Points, "F(k, id), in the order of the tags")
MATCHES = Step("matches", COORDINATOR, PARTY, Tensor, "which of its tags are shared")
# Sent only when no id is shared.
OWNER_TOLD = Step("owner-told", PARTY, PARTY, Signal, "the sender has told its owner", opaque=True)

SEAL = Step("seal", PARTY, PARTY, Seed, "a hash of the model's parts", opaque=True)

ALIGNMENT_STEPS = (GUEST_POINTS, HOST_POINTS, GUEST_TAGS, POSITIONS)

PAIRWISE_MATCHES = Leave(
    "pairwise-matches",
    HOST,
    "with several hosts, the guest learns which of its ids each single host has",
)
ASSISTED_PSI = Leave(
    "assisted-psi",
    PARTY,
    "the coordinator gets a keyed tag of each id, and if it colluded with another party it could "
    "test any guessed id against this party's whole list",
)
SIMILAR_ROWS = Leave(
    "similar-rows",
    GUEST,
    "a host has trained before on nearly the same rows, and those trainings together with this "
    "one could show it the labels",
)


class AlignmentOptions(Settings):
    psi: Annotated[Literal["diffie-hellman", "assisted"], AnyCase] = "diffie-hellman"

    @property
    def is_assisted(self) -> bool:
        return self.psi == "assisted"


def is_assisted(job: Job) -> bool:
    given = {key: value for key, value in job.options.items() if key.strip().lower() == "psi"}
    return AlignmentOptions.parse(given, "options").is_assisted


def vertical_roles(job: Job, guest: str) -> dict[str, Role]:
    if len(job.parties) > MOST_HOSTS + 1:
        raise FedloomError(f"a vertical job has at most {MOST_HOSTS} hosts; leave some out")
    return {name: GUEST if name == guest else HOST for name in job.parties}


def has_several_hosts(roles: Mapping[str, Role]) -> bool:
    return list(roles.values()).count(HOST) > 1


def alignment_leaves(roles: Mapping[str, Role]) -> tuple[Leave, ...]:
    return (PAIRWISE_MATCHES,) if has_several_hosts(roles) else ()


def alignment_disclosures(roles: Mapping[str, Role]) -> tuple[Disclosure, ...]:
    matches = "each single host has" if has_several_hosts(roles) else "the host has too"
    return (
        Disclosure(GUEST, f"which of its ids {matches}", (HOST_POINTS, GUEST_TAGS)),
        Disclosure(GUEST, "how many ids each host has", (HOST_POINTS,)),
        Disclosure(HOST, "which of its ids all parties have", (POSITIONS,)),
        Disclosure(HOST, "how many ids the guest has", (GUEST_POINTS,)),
        Disclosure(
            COORDINATOR,
            "the job's text, and each message's step, size and time: so the number of ids, "
            "matched rows and passes, and roughly the number of columns",
        ),
    )

"""The plan of a trees job: to train a model, or to score with one."""

from typing import TYPE_CHECKING, Any

from fedloom_algorithms.blocks.declaration import ALIGNMENT_STEPS
from fedloom_algorithms.trees import steps as s
from fedloom_algorithms.trees.options import Options
from fedloom_algorithms.vertical.declaration import Training, scoring_plan
from fedloom_core.link.steps import GUEST, HOST
from fedloom_core.runtime.plan import PART_DIGEST, Circumstances, Disclosure, Leave, Plan
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_algorithms.vertical.part import StoredPart
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat

_LEAVES = (
    Leave(
        "shared-nodes",
        GUEST,
        "hosts learn which rows share a node, and rows that do tend to share a label",
    ),
    Leave(
        "split-sides",
        HOST,
        "the guest learns on which side of this party's cuts each row falls, in training and "
        "whenever it scores, and many cuts together rank the rows by an unnamed column",
    ),
)
_TOP_ROWS = Leave(
    "gradient-sampling",
    GUEST,
    "hosts see which rows are sampled: mostly those that the model gets most wrong, which with "
    "uneven classes are the rarer class",
)
_SCORING = Disclosure(
    GUEST,
    "for each scored row, its side of every cut that a host has in the model, on its path or not; "
    "never the cut's column or threshold",
    (s.ALL_SIDES,),
)
_TRAINING = (
    Disclosure(HOST, "how many classes there are, and the guest's smallest leaf", (s.TERMS,)),
    Disclosure(HOST, "how many trees are grown, and which rows each samples", (s.TURN, s.SAMPLE)),
    Disclosure(
        HOST,
        "which rows share each node above the leaves. That hints at their labels, and shows how "
        "the guest's and other hosts' unnamed columns divide them",
        (s.NODES,),
    ),
    Disclosure(
        HOST,
        "which of its own cuts win, and so which of its columns predict the label",
        (s.CHOICES, s.KEPT),
    ),
    Disclosure(
        GUEST,
        "for each node, the sums of gradients left of each of a host's candidate cuts, shuffled "
        "and unnamed. In a small node it may work out which rows those are",
        (s.CANDIDATES,),
    ),
    Disclosure(
        GUEST,
        "at each cut that a host wins, the side that each row in that node takes; never the "
        "column or threshold. Over many trees, that ranks the rows by the host's best columns",
        (s.SIDES,),
    ),
)


def plan(job: Job, circumstances: Circumstances) -> Plan:
    if job.trained_by:
        return scoring_plan(job, circumstances.submitter, _SCORING, _stored)
    training = Training.of(job, Options.parse(job.options, "options"), circumstances.submitter)
    options = training.options

    def foresee(seats: Seats) -> Forecast:
        from fedloom_algorithms.trees.forecast import foresee

        return foresee(seats, training)

    async def party(link: Link, seat: Seat, rows: Any) -> Report:
        from fedloom_algorithms.trees.guest import guest
        from fedloom_algorithms.trees.host import host

        return await (guest if link.role is GUEST else host)(link, seat, rows, options)

    return Plan(
        job=training.job,
        title="boosted trees",
        roles=training.roles,
        steps=(*ALIGNMENT_STEPS, s.TERMS, s.READY, s.KEY),
        loop=(s.TURN, s.SAMPLE, s.GRADIENTS, s.NODES, s.CANDIDATES, s.CHOICES, s.SIDES),
        last=(s.KEPT, PART_DIGEST),
        disclosures=(*training.disclosures, *_TRAINING, *[_SCORING] * training.rematches),
        leaves=(*training.leaves, *_LEAVES, *[_TOP_ROWS] * bool(options.top_share)),
        party=party,
        read=training.read,
        foresee=foresee,
    )


def _stored() -> type[StoredPart]:
    from fedloom_algorithms.trees.model import TreesPart

    return TreesPart

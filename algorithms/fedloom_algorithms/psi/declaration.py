"""The plan of a `psi` job."""

from typing import TYPE_CHECKING

from fedloom_algorithms.blocks.declaration import (
    ALIGNMENT_STEPS,
    AlignmentOptions,
    alignment_disclosures,
    alignment_leaves,
    vertical_roles,
)
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Circumstances, Plan
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat


def plan(job: Job, circumstances: Circumstances) -> Plan:
    if job.trained_by:
        raise FedloomError("a `psi` job makes no model; score with a job that trained one")
    AlignmentOptions.parse(job.options, "options")
    guest = job.labelled[0] if len(job.labelled) == 1 else circumstances.submitter
    roles = vertical_roles(job, guest)
    return Plan(
        job=job,
        title="private set intersection",
        roles=roles,
        steps=ALIGNMENT_STEPS,
        disclosures=alignment_disclosures(roles),
        leaves=alignment_leaves(roles),
        party=_party,
        foresee=_foresee,
    )


async def _party(link: Link, seat: Seat, _: object) -> Report:
    from fedloom_algorithms.psi.roles import party

    return await party(link, seat)


def _foresee(seats: Seats) -> Forecast:
    from fedloom_algorithms.psi.forecast import foresee

    return foresee(seats)

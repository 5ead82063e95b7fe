"""The plan of a pvFed job, and who learns what from one."""

from typing import TYPE_CHECKING, Any

from fedloom_algorithms.blocks.declaration import (
    ALIGNMENT_STEPS,
    TAG_KEY,
    alignment_disclosures,
    alignment_leaves,
    vertical_roles,
)
from fedloom_algorithms.nn.settings import ModelSettings, refuse_scoring_job, require_torch
from fedloom_algorithms.pvfed import steps as s
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.link.steps import COORDINATOR, PARTY
from fedloom_core.runtime.plan import Circumstances, Disclosure, Leave, Plan
from fedloom_core.spec import names
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat

SHARED_VECTORS = Leave(
    "shared-vectors",
    PARTY,
    "every member gets a vector for each shared id, from which this party's columns and labels "
    "can be inferred",
)
_DISCLOSURES = (
    Disclosure(
        COORDINATOR,
        "each party's own vector for each shared id, though not the id. The party's columns and "
        "labels can be inferred from them",
        (s.LOCAL_ENCODER,),
    ),
    Disclosure(COORDINATOR, "which parties gained in each round", (s.GAINED,)),
    Disclosure(
        PARTY,
        "a combined vector for each shared id, from which the others' columns and labels can be "
        "inferred. It keeps them with its model",
        (s.GLOBAL_ENCODER,),
    ),
    Disclosure(PARTY, "whether any party gained in a round", (s.TURN,)),
)
_OF_PARTIAL_MATCHES = (
    Disclosure(
        COORDINATOR,
        "which parties' vectors are of the same id, and so who has each unnamed id",
        (s.ROW_TAGS,),
    ),
    Disclosure(
        PARTY,
        "from the combined vector of one of its ids, perhaps which others have that id; it gets "
        "no vector for an id that it lacks",
        (s.GLOBAL_ENCODER,),
    ),
)


def plan(job: Job, circumstances: Circumstances) -> Plan:
    """There is no guest, but the submitter takes a guest's part in alignment."""
    refuse_scoring_job(job)
    job.refuse_party_settings("positive", "exposure")
    options = Options.parse(job.options, "options")
    models = {name: ModelSettings.of_party(job, name) for name in job.parties}
    roles = vertical_roles(job, circumstances.submitter)

    def read(seat: Seat) -> object:
        require_torch()
        from fedloom_algorithms.pvfed.party import read

        return read(seat, options, models[seat.name])

    async def party(link: Link, seat: Seat, own: Any) -> Report:
        from fedloom_algorithms.pvfed.party import party

        return await party(link, seat, own, options)

    async def coordinator(link: Link) -> None:
        from fedloom_algorithms.pvfed.coordinator import coordinator

        await coordinator(link.scope("train"), options)

    def foresee(seats: Seats) -> Forecast:
        require_torch()
        from fedloom_algorithms.pvfed.forecast import foresee

        return foresee(seats, options, models)

    return Plan(
        job=job,
        title=f"pvFed with {options.aggregation} aggregation",
        roles=roles | {names.COORDINATOR: COORDINATOR},
        steps=(*ALIGNMENT_STEPS, s.CLEARED, *(TAG_KEY, s.ROW_TAGS) * options.is_assisted),
        loop=(s.TURN, s.LOCAL_ENCODER, s.GLOBAL_ENCODER, s.GAINED),
        disclosures=(
            *alignment_disclosures(roles),
            *_DISCLOSURES,
            *_OF_PARTIAL_MATCHES * options.is_assisted,
        ),
        leaves=(SHARED_VECTORS, *alignment_leaves(roles), *options.leaves(PARTY)),
        uses_partial_matches=True,
        foresee=foresee,
        party=party,
        read=read,
        coordinator=coordinator,
    )

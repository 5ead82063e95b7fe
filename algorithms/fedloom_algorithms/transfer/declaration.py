"""The plan of a transfer job, and who learns what from one."""

from typing import TYPE_CHECKING, Any

from fedloom_algorithms.blocks.declaration import (
    ALIGNMENT_STEPS,
    alignment_disclosures,
    vertical_roles,
)
from fedloom_algorithms.nn.settings import ModelSettings, refuse_scoring_job, require_torch
from fedloom_algorithms.transfer import steps as s
from fedloom_algorithms.transfer.options import Options
from fedloom_core.errors import FedloomError
from fedloom_core.link.steps import GUEST, HOST, PARTY
from fedloom_core.runtime.plan import Circumstances, Disclosure, Plan
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat

_DISCLOSURES = (
    Disclosure(
        HOST,
        "the names of the two classes, the width of the source's layer, and the widest layer that "
        "the source's guards allow, which shows about how rare the rarer class is",
        (s.TERMS,),
    ),
    Disclosure(HOST, "that the source has a label for each matched id: others take no part"),
    Disclosure(GUEST, "the width of the target's layer", (s.WIDTH,)),
    Disclosure(
        PARTY,
        "the gradient of its own weights in each round: sums over the shared rows of its features "
        "times the other's",
        (s.OPENED,),
    ),
    Disclosure(
        HOST,
        "Xᵀy for its own features, so each class's number of shared rows; and a model that "
        "predicts the source's labels, for any row, as well as its columns can",
        (s.OPENED, s.PHI, s.OPENED_SUMS),
    ),
    Disclosure(GUEST, "the target's score for each held-out shared row", (s.HELD_OUT_SCORES,)),
)


def plan(job: Job, circumstances: Circumstances) -> Plan:
    refuse_scoring_job(job)
    job.refuse_party_settings("exposure", "validation_data")
    options, source = Options.parse(job.options, "options"), _source(job, circumstances.submitter)
    if options.validation_column:
        raise FedloomError("options: `transfer` holds out a share of the rows; use `validation`")
    models = {name: ModelSettings.of_party(job, name) for name in job.parties}
    roles = vertical_roles(job, source)

    def read(seat: Seat) -> object:
        require_torch()
        from fedloom_algorithms.transfer import source, target

        role = source if roles[seat.name] is GUEST else target
        return role.read(seat, options, models[seat.name])

    async def party(link: Link, seat: Seat, own: Any) -> Report:
        from fedloom_algorithms.transfer.source import source
        from fedloom_algorithms.transfer.target import target

        return await (source if link.role is GUEST else target)(link, seat, own, options)

    def foresee(seats: Seats) -> Forecast:
        require_torch()
        from fedloom_algorithms.transfer.forecast import foresee

        return foresee(seats, source, options, models)

    return Plan(
        job=job,
        title="transfer learning, from the guest as source to the host as target",
        roles=roles,
        steps=(*ALIGNMENT_STEPS, s.TERMS, s.WIDTH, s.CLEARED, s.OWN_KEY, s.ROWS, s.SHARE),
        loop=(s.PARTS, s.TO_OPEN, s.OPENED),
        last=(s.PHI, s.LABELS, s.SUMS_TO_OPEN, s.OPENED_SUMS, s.HELD_OUT_SCORES),
        disclosures=(*alignment_disclosures(roles), *_DISCLOSURES),
        party=party,
        read=read,
        foresee=foresee,
    )


def _source(job: Job, submitter: str) -> str:
    """Arrays need not name their labels; the submitter's are then the source's."""
    if len(job.parties) != 2:
        raise FedloomError("`transfer` has one source and one target; leave the other parties out")
    if len(job.labelled) == 2:
        raise FedloomError(
            f"{' and '.join(job.labelled)} both have a `label`, and the target of a transfer has "
            'none; keep it under the source only, or use "pvfed" if each has a task of its own'
        )
    source = job.labelled[0] if job.labelled else submitter
    for name, party in job.parties.items():
        if party.task == "amounts" or (name != source and (party.task or party.positive)):
            message = "`transfer` predicts which of the source's two classes a row has"
            raise FedloomError(f"{message}; remove `task` and `positive` here", party=name)
    return source

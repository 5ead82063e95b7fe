"""What the plans of regression, trees and scorecards have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fedloom_algorithms.blocks.declaration import (
    ALIGNMENT_STEPS,
    SEAL,
    alignment_disclosures,
    alignment_leaves,
    vertical_roles,
)
from fedloom_algorithms.vertical.options import VerticalOptions
from fedloom_core.errors import FedloomError
from fedloom_core.link.steps import GUEST, HOST, Role
from fedloom_core.runtime.plan import Disclosure, Leave, Plan
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_algorithms.vertical.part import StoredPart
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.seat import Report, Seat

LABELLED_ONLY = Disclosure(
    HOST, "that the guest has a label for each matched id: others take no part"
)
_HELD_OUT = Disclosure(HOST, "which of the shared ids the guest holds out, such as the later ones")
_GUESTS_SETTINGS = {
    "exposure": ["poisson"],
    "positive": ["logistic", "trees", "scorecard"],
    "task": ["trees"],
}


def roles_in(job: Job) -> dict[str, Role]:
    job.refuse_party_settings("model")
    if job.model:
        raise FedloomError(f"[model] is for neural jobs, not `{job.algorithm}`; remove it")
    if len(job.labelled) != 1:
        raise FedloomError(
            f"`{job.algorithm}` needs exactly one party with a `label`, and "
            f"{' and '.join(job.labelled) or 'no party'} {'have' if job.labelled else 'has'} one; "
            "set it under the party that holds the labels"
        )
    for name, party in job.parties.items():
        for setting, algorithms in _GUESTS_SETTINGS.items():
            allowed = party.label is not None and job.algorithm in algorithms
            if getattr(party, setting) is not None and not allowed:
                where = " or ".join(f"`{algorithm}`" for algorithm in algorithms)
                message = f"`{setting}` is for the party with the label, in {where} jobs"
                raise FedloomError(f"{message}; remove it", party=name)
    return vertical_roles(job, job.labelled[0])


@dataclass(frozen=True)
class Training[Options: VerticalOptions]:
    """What a training's plan takes from how its rows are matched and held out."""

    job: Job  # with its options settled
    roles: dict[str, Role]
    options: Options
    rematches: bool  # the guest chooses the validation rows, which get an alignment of their own
    disclosures: tuple[Disclosure, ...]
    leaves: tuple[Leave, ...]

    @classmethod
    def of(cls, job: Job, options: Options, submitter: str) -> Training[Options]:
        roles, rematches = roles_in(job), _rematches(job, options)
        settled = options.model_dump(mode="json", exclude_defaults=True)
        return cls(
            job.model_copy(update={"options": settled}),
            roles,
            options.model_copy(update={"validation": 0}) if rematches else options,
            rematches,
            (*alignment_disclosures(roles), LABELLED_ONLY, *[_HELD_OUT] * rematches),
            alignment_leaves(roles) + (() if roles[submitter] is GUEST else options.leaves(GUEST)),
        )

    def read(self, seat: Seat) -> Any:
        from fedloom_algorithms.vertical.guest_rows import GuestRows
        from fedloom_algorithms.vertical.host_rows import HostRows

        if self.roles[seat.name] is GUEST:
            return GuestRows.read(seat, self.options)
        return HostRows.read(seat, self.rematches)


def scoring_plan(
    job: Job, submitter: str, learnt: Disclosure, kind: Callable[[], type[StoredPart]]
) -> Plan:
    """`learnt` names the step of the hosts' answers, and `kind` imports the model's class."""
    if (roles := roles_in(job))[submitter] is not GUEST:
        cure = f"submit this as {job.labelled[0]}"
        raise FedloomError(f"only the model's guest gets scores; {cure}", party=submitter)

    async def party(link: Link, seat: Seat, _: object) -> Report:
        from fedloom_algorithms.vertical import predicting

        guest = predicting.evaluate if job.evaluate else predicting.predict
        return await (guest if link.role is GUEST else predicting.host)(link, seat, kind())

    return Plan(
        job=job,
        title=f"scoring with the model of job {job.trained_by}",
        roles=roles,
        steps=(SEAL, *ALIGNMENT_STEPS, *learnt.through),
        disclosures=(*alignment_disclosures(roles), learnt),
        leaves=alignment_leaves(roles),
        party=party,
    )


def _rematches(job: Job, options: VerticalOptions) -> bool:
    has_file = bool(job.parties[job.labelled[0]].validation_data)
    if has_file and (options.validation_column or "validation" in options.model_fields_set):
        raise FedloomError("`validation_data` and [options] both set the split; keep one")
    if not (has_file or options.validation_column) and any(
        party.validation_data for party in job.parties.values()
    ):
        raise FedloomError(f"a host has `validation_data`; give {job.labelled[0]} one too")
    return bool(has_file or options.validation_column)

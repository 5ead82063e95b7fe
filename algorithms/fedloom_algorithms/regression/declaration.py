"""The plan of a regression job: to train a model, or to score with one."""

from typing import TYPE_CHECKING, Any

from fedloom_algorithms.blocks.declaration import (
    ALIGNMENT_STEPS,
    SEAL,
    alignment_disclosures,
    alignment_leaves,
    refuse_neural_settings,
    vertical_roles,
)
from fedloom_algorithms.regression import disclosures, steps
from fedloom_algorithms.regression.choice import choose_protocol, needs_coordinator
from fedloom_algorithms.regression.options import Options
from fedloom_core.errors import FedloomError
from fedloom_core.link.steps import COORDINATOR, GUEST, Role, Step
from fedloom_core.runtime.plan import PART_DIGEST, Circumstances, Disclosure, Plan
from fedloom_core.spec import names
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat

_UNSUPPORTED = {
    "l1": "an L1 penalty does not fit the shared trainer; use `l2`",
    "class_weight": "class weights would show the labels; train without, and move the threshold",
}


def plan(job: Job, circumstances: Circumstances) -> Plan:
    refuse_neural_settings(job)
    roles = vertical_roles(job, _guest(job))
    if job.trained_by:
        return _scoring(job, roles, circumstances.submitter)
    for option in job.options.keys() & _UNSUPPORTED.keys():
        raise FedloomError(f"options: {_UNSUPPORTED[option]}")
    options, hosts = Options.parse(job.options, "options"), len(roles) - 1
    protocol = choose_protocol(options, job.algorithm, hosts, circumstances.independent_coordinator)
    options = options.model_copy(update={"protocol": protocol})
    settled, rematches = (
        options.model_dump(mode="json", exclude_defaults=True),
        _rematches(job, options),
    )
    if rematches:
        options = options.model_copy(update={"validation": 0})
    coordinated = needs_coordinator(protocol, job.algorithm, hosts)
    once, each_pass, learnt = _protocol(protocol, job.algorithm, coordinated, options.descends)
    opening = [] if options.descends else [steps.MOVE]
    closing = steps.EPOCH_LOSS if options.descends else steps.DOT_PRODUCTS

    def read(seat: "Seat") -> object:
        from fedloom_algorithms.regression.guest_rows import GuestRows

        return GuestRows.read(seat, options) if roles[seat.name] is GUEST else seat.table

    def foresee(seats: "Seats") -> "Forecast":
        from fedloom_algorithms.regression.forecast import foresee

        return foresee(seats, options)

    async def party(link: "Link", seat: "Seat", rows: Any) -> "Report":
        from fedloom_algorithms.regression.guest import guest
        from fedloom_algorithms.regression.host import host

        if link.role is GUEST:
            return await guest(link, seat, rows, options)
        return await host(link, seat, options, rematches)

    async def coordinator(link: "Link") -> None:
        if protocol == "exact":
            from fedloom_algorithms.regression.exact import protocol as exact

            await exact.coordinator(link.scope("train"))
        else:
            from fedloom_algorithms.regression.classic import coordinated

            await coordinated.coordinator(link.scope("train"), options.key_bits)

    return Plan(
        job=job.model_copy(update={"options": settled}),
        title=f"{job.algorithm} regression by the {protocol} protocol",
        roles=roles | ({names.COORDINATOR: COORDINATOR} if coordinated else {}),
        steps=(*ALIGNMENT_STEPS, steps.TERMS, steps.WIDTH, steps.CLEARED, *once),
        loop=(*opening, *each_pass, closing),
        last=(steps.HOST_SCORES, PART_DIGEST),
        disclosures=(*alignment_disclosures(roles), *learnt, *[disclosures.HELD_OUT] * rematches),
        leaves=(
            *alignment_leaves(roles),
            *[disclosures.MINI_BATCHES] * bool(options.batch_size),
            *(() if roles[circumstances.submitter] is GUEST else options.leaves(GUEST)),
        ),
        party=party,
        read=read,
        foresee=foresee,
        coordinator=coordinator if coordinated else None,
        trusts_coordinator=coordinated,
    )


def _guest(job: Job) -> str:
    if len(job.labelled) != 1:
        raise FedloomError(
            f"`{job.algorithm}` needs exactly one party with a `label`, and "
            f"{' and '.join(job.labelled) or 'no party'} {'have' if job.labelled else 'has'} one; "
            "set it under the party that holds the labels"
        )
    for name, party in job.parties.items():
        for setting, algorithm in (("exposure", "poisson"), ("positive", "logistic")):
            allowed = party.label is not None and job.algorithm == algorithm
            if getattr(party, setting) is not None and not allowed:
                message = f"`{setting}` is for the party with the label, in `{algorithm}` jobs"
                raise FedloomError(f"{message}; remove it", party=name)
    return job.labelled[0]


def _rematches(job: Job, options: Options) -> bool:
    """Whether the guest chooses the validation rows, which then get an alignment of their own."""
    has_file = bool(job.parties[job.labelled[0]].validation_data)
    if has_file and (options.validation_column or "validation" in options.model_fields_set):
        raise FedloomError("`validation_data` and [options] both set the split; keep one")
    if not (has_file or options.validation_column) and any(
        party.validation_data for party in job.parties.values()
    ):
        raise FedloomError(f"a host has `validation_data`; give {job.labelled[0]} one too")
    return bool(has_file or options.validation_column)


def _protocol(
    protocol: str, algorithm: str, coordinated: bool, descends: bool
) -> tuple[list[Step[Any]], list[Step[Any]], list[Disclosure]]:
    """Its steps before the passes, those in each pass, and all that training discloses."""
    s = steps
    if protocol == "two-party":
        learnt = disclosures.of_training(algorithm, s.OPENED, descends)
        return [s.OWN_KEY], [s.OWN_PART, s.TO_OPEN, s.OPENED], learnt
    if protocol == "coordinated":
        learnt = disclosures.of_training(algorithm, s.OPENED_GRADIENT, descends)
        sent: list[Step[Any]] = [s.TURN, s.HOST_PART, s.RESIDUALS, s.HOST_SQUARES]
        sent += [s.MASKED_GRADIENT, s.MASKED_LOSS, s.OPENED_GRADIENT, s.OPENED_LOSS]
        return [s.PUBLIC_KEY], sent, learnt + disclosures.OF_COORDINATED
    learnt = [*disclosures.of_training(algorithm, s.PRODUCT, descends), disclosures.ROW_WIDTH]
    if not coordinated:
        return [s.OWN_KEY, s.ROW_PARTS, s.ROWS, s.PRODUCT], [s.PRODUCT], learnt
    return (
        [s.VEIL_SEED, s.EVALUATION, s.OWN_KEY, s.ROW_PARTS, s.ROWS, s.PRODUCT],
        [s.TURN, s.VEILED_SCORES, s.GUEST_SHARES, s.HOST_SHARES, s.PRODUCT],
        learnt + disclosures.of_veiled_scores(algorithm),
    )


def _scoring(job: Job, roles: dict[str, Role], submitter: str) -> Plan:
    if roles[submitter] is not GUEST:
        cure = f"submit this as {job.labelled[0]}"
        raise FedloomError(f"only the model's guest gets scores; {cure}", party=submitter)

    async def party(link: "Link", seat: "Seat", _: object) -> "Report":
        from fedloom_algorithms.regression import predicting

        guest = predicting.evaluate if job.evaluate else predicting.predict
        return await (guest if link.role is GUEST else predicting.host)(link, seat)

    return Plan(
        job=job,
        title=f"scoring with the model of job {job.trained_by}",
        roles=roles,
        steps=(SEAL, *ALIGNMENT_STEPS, steps.HOST_SCORES),
        disclosures=(*alignment_disclosures(roles), disclosures.SCORING),
        leaves=alignment_leaves(roles),
        party=party,
    )

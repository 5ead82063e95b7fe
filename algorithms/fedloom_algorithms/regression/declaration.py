"""The plan of a regression job: to train a model, or to score with one."""

from typing import TYPE_CHECKING, Any

from fedloom_algorithms.blocks.declaration import ALIGNMENT_STEPS
from fedloom_algorithms.regression import disclosures, steps
from fedloom_algorithms.regression.choice import choose_protocol, needs_coordinator
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.vertical.declaration import Training, roles_in, scoring_plan
from fedloom_core.errors import FedloomError
from fedloom_core.link.steps import COORDINATOR, GUEST, Step
from fedloom_core.runtime.plan import PART_DIGEST, Circumstances, Disclosure, Plan
from fedloom_core.spec import names
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_algorithms.vertical.part import StoredPart
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat

_UNSUPPORTED = {
    "l1": "an L1 penalty does not fit the shared trainer; use `l2`",
    "class_weight": "class weights would show the labels; train without, and move the threshold",
}


def plan(job: Job, circumstances: Circumstances) -> Plan:
    if job.trained_by:
        return scoring_plan(job, circumstances.submitter, disclosures.SCORING, _stored)
    return training_plan(settle(job, Options, job.algorithm, circumstances), job.algorithm)


def settle[Chosen: Options](
    job: Job, kind: type[Chosen], algorithm: str, circumstances: Circumstances
) -> Training[Chosen]:
    hosts = len(roles_in(job)) - 1
    for option in job.options.keys() & _UNSUPPORTED.keys():
        raise FedloomError(f"options: {_UNSUPPORTED[option]}")
    options = kind.parse(job.options, "options")
    protocol = choose_protocol(options, algorithm, hosts, circumstances.independent_coordinator)
    options = options.model_copy(update={"protocol": protocol})
    return Training.of(job, options, circumstances.submitter)


def training_plan[Chosen: Options](training: Training[Chosen], algorithm: str) -> Plan:
    options, protocol = training.options, str(training.options.protocol)
    coordinated = needs_coordinator(protocol, algorithm, len(training.roles) - 1)
    once, each_pass, learnt = _protocol(protocol, algorithm, coordinated, options.descends)
    opening = [] if options.descends else [steps.MOVE]
    closing = steps.EPOCH_LOSS if options.descends else steps.DOT_PRODUCTS

    def foresee(seats: Seats) -> Forecast:
        from fedloom_algorithms.regression.forecast import foresee

        return foresee(seats, training)

    async def party(link: Link, seat: Seat, rows: Any) -> Report:
        from fedloom_algorithms.regression.guest import guest
        from fedloom_algorithms.regression.host import host

        return await (guest if link.role is GUEST else host)(link, seat, rows, options)

    async def coordinator(link: Link) -> None:
        if protocol == "exact":
            from fedloom_algorithms.regression.exact import protocol as exact

            await exact.coordinator(link.scope("train"))
        else:
            from fedloom_algorithms.regression.classic import coordinated

            await coordinated.coordinator(link.scope("train"), options.key_bits)

    return Plan(
        job=training.job,
        title=f"{algorithm} regression by the {protocol} protocol",
        roles=training.roles | ({names.COORDINATOR: COORDINATOR} if coordinated else {}),
        steps=(*ALIGNMENT_STEPS, steps.TERMS, steps.WIDTH, steps.CLEARED, *once),
        loop=(*opening, *each_pass, closing),
        last=(steps.HOST_SCORES, PART_DIGEST),
        disclosures=(*training.disclosures, *learnt),
        leaves=(*training.leaves, *[disclosures.MINI_BATCHES] * bool(options.batch_size)),
        party=party,
        read=training.read,
        foresee=foresee,
        coordinator=coordinator if coordinated else None,
        trusts_coordinator=coordinated,
    )


def _stored() -> type[StoredPart]:
    from fedloom_algorithms.regression.model import ModelPart

    return ModelPart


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

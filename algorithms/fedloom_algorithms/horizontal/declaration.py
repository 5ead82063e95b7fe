"""The plan of a horizontal job, and who learns what from one."""

from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedloom_algorithms.horizontal import steps as s
from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.nn.settings import ModelSettings, refuse_scoring_job, require_torch
from fedloom_core.errors import FedloomError
from fedloom_core.link.steps import COORDINATOR, PEER, Step
from fedloom_core.runtime.plan import Circumstances, Disclosure, Leave, OpenHouse, Plan
from fedloom_core.spec import names
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_core.link.hub import Hub
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat

TITLES = {"fedavg": "FedAvg", "fedper": "FedPer", "per-fedavg": "Per-FedAvg", "fedgen": "FedGen"}
PLAIN_UPDATES = Leave(
    "plain-updates",
    PEER,
    "the coordinator sees each party's own update, from which rows can often be rebuilt",
)
TWO_PARTIES = Leave(
    "two-parties", PEER, "when a round has only two parties, each can read the other's update"
)

_MASKED_SUM = (s.CARDS, s.DEALINGS, s.DEALT, s.MASKED, s.SENT, s.SURVIVORS, s.REVEAL)
_PAILLIER_KEY = (s.OWN_KEY, s.CARDS, s.KEY_BOXES, s.KEY_GIFT)
_PAILLIER_SUM = (s.ENCRYPTED, s.SENT, s.ENCRYPTED_SUM, s.MOMENTS, s.NEW_STATE, s.FIGURES)


def plan(job: Job, circumstances: Circumstances) -> Plan:
    options = Options.parse(job.options, "options").settled(job.algorithm, len(job.parties))
    model = ModelSettings.parse(job.model, "model")
    _check(job, options, circumstances)

    async def party(link: Link, seat: Seat, data: Any) -> Report:
        from fedloom_algorithms.horizontal.party import party

        return await party(link, seat, data, options)

    def read(seat: Seat) -> object:
        require_torch()
        from fedloom_algorithms.horizontal.party import read

        return read(seat, options, model)

    def coordinator(hub: Hub, state: Path, patience: float) -> Coroutine[Any, Any, list[str]]:
        from fedloom_algorithms.horizontal.coordinator import coordinator

        return coordinator(hub, state, patience, job.algorithm, options)

    def foresee(seats: Seats) -> Forecast:
        require_torch()
        from fedloom_algorithms.horizontal.forecast import foresee

        return foresee(seats, options, model)

    leaves = [PLAIN_UPDATES] if options.aggregation == "plain" else []
    return Plan(
        job=job,
        title=f"{TITLES[job.algorithm]} with {options.aggregation} aggregation",
        roles=dict.fromkeys(job.parties, PEER) | {names.COORDINATOR: COORDINATOR},
        steps=(s.SURVEY, s.FORM, s.VOCABULARY, s.SCHEMA, s.LAYOUT),
        loop=_round(job.algorithm, options),
        last=(s.CONCLUSION,),
        disclosures=_disclosures(options),
        leaves=(*(leaves or [TWO_PARTIES] * (options.threshold == 2)), *options.leaves(PEER)),
        foresee=foresee,
        party=party,
        read=read,
        open_house=OpenHouse(options.threshold, coordinator),
        trusts_coordinator=options.aggregation == "paillier",
    )


def _check(job: Job, options: Options, circumstances: Circumstances) -> None:
    cure = 'use aggregation = "masked"'
    refuse_scoring_job(job)
    if options.aggregation == "paillier" and job.algorithm == "fedgen":
        raise FedloomError(
            f"FedGen's coordinator must see the model, which `paillier` hides; {cure}"
        )
    if options.aggregation == "paillier" and not circumstances.independent_coordinator:
        raise FedloomError(f"`paillier` needs an independent coordinator; {cure}")
    job.refuse_party_settings("positive", "exposure", "model")


def _round(algorithm: str, options: Options) -> tuple[Step[Any], ...]:
    key = _PAILLIER_KEY if options.aggregation == "paillier" else ()
    generator = (s.GENERATOR,) if algorithm == "fedgen" else ()
    adding: dict[str, tuple[Step[Any], ...]] = {
        "masked": _MASKED_SUM,
        "paillier": _PAILLIER_SUM,
        "plain": (s.UPDATE, s.SENT),
    }
    return (
        s.TURN,
        *key,
        s.MODEL,
        *generator,
        s.EXCUSE,
        *adding[options.aggregation],
        s.READY,
        s.NEWS,
    )


def _disclosures(options: Options) -> tuple[Disclosure, ...]:
    of_rounds = {
        "masked": Disclosure(
            COORDINATOR,
            "the model, and each round's sum of updates, rows and losses. Sums over nearly the "
            "same parties hint at the one that differs",
            (s.MASKED, s.REVEAL),
        ),
        "paillier": Disclosure(
            COORDINATOR,
            "each round's sum of rows and losses, but no update and no model; only if it colluded "
            "with a party, every party's update",
            (s.FIGURES,),
        ),
        "plain": Disclosure(COORDINATOR, "each party's update, rows and losses", (s.UPDATE,)),
    }
    totals = (
        "over all parties together: the classes and common categories with their rows, how many "
        "parties have each, and each column's mean and spread"
    )
    return (
        Disclosure(
            COORDINATOR,
            "the job's text; each party's column names and kinds, the size of its model, and when "
            "and why it misses a round",
            (s.SURVEY, s.LAYOUT, s.EXCUSE),
        ),
        Disclosure(COORDINATOR, totals, (s.MASKED, s.REVEAL)),
        of_rounds[options.aggregation],
        Disclosure(PEER, totals, (s.FORM, s.VOCABULARY, s.SCHEMA)),
        Disclosure(
            PEER,
            "the shared model after each round, and so the sum of the others' updates. A model can "
            "show whether a given row was trained on",
            (s.MODEL, s.GENERATOR, s.ENCRYPTED_SUM, s.MOMENTS),
        ),
        Disclosure(
            PEER, "who took part in each round, and its losses", (s.SURVIVORS, s.NEWS, s.CONCLUSION)
        ),
    )

"""`psi = "assisted"`: any plan that aligns ids, with the coordinator's matching in its place."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fedloom_algorithms.blocks import declaration as d
from fedloom_core.errors import FedloomError
from fedloom_core.link.steps import COORDINATOR, GUEST, PARTY
from fedloom_core.runtime.plan import Circumstances, Disclosure, Plan
from fedloom_core.spec import names

if TYPE_CHECKING:
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.seat import Report, Seat


def if_asked(plain: Plan, circumstances: Circumstances) -> Plan:
    if not d.is_assisted(plain.job):
        return plain
    if not circumstances.independent_coordinator:
        cure = "train again without it" if plain.job.trained_by else "remove it from [options]"
        raise FedloomError(
            'psi = "assisted" needs an independent coordinator, and a party runs this '
            f"federation's; {cure}"
        )
    holders = 2 if plain.uses_partial_matches else len(plain.job.parties)

    async def party(link: Link, seat: Seat, data: Any) -> Report:
        report = await plain.party(link, seat, data)
        if link.role is GUEST:
            await link.lead(d.MATCHING)
        return report

    async def coordinator(link: Link) -> None:
        from fedloom_algorithms.blocks.matchmaker import serve

        # An alignment may come before the coordinator's other work, or after it.
        others = [plain.coordinator(link)] if plain.coordinator else []
        await asyncio.gather(serve(link, holders), *others)

    start = plain.steps.index(d.ALIGNMENT_STEPS[0])
    before, after = plain.steps[:start], plain.steps[start + len(d.ALIGNMENT_STEPS) :]
    kept = [x for x in plain.disclosures if set(x.through).isdisjoint(d.ALIGNMENT_STEPS)]
    return replace(
        plain,
        title=f"{plain.title}, with assisted alignment",
        roles={**plain.roles, names.COORDINATOR: COORDINATOR},
        steps=(*before, d.MATCHING, d.TAG_KEY, d.TAGS, d.MATCHES, *after),
        disclosures=(*_disclosures(holders == len(plain.job.parties)), *kept),
        leaves=(d.ASSISTED_PSI, *(x for x in plain.leaves if x is not d.PAIRWISE_MATCHES)),
        party=party,
        coordinator=coordinator,
        trusts_coordinator=True,
    )


def _disclosures(needs_all: bool) -> tuple[Disclosure, ...]:
    holders = "all parties have" if needs_all else "at least one other party has"
    return (
        Disclosure(PARTY, f"which of its ids {holders}", (d.MATCHES,)),
        Disclosure(
            COORDINATOR,
            "how many ids each party has, and how many each group of parties has in common; never "
            "an id, unless a party gives it the key",
            (d.TAGS,),
        ),
    )

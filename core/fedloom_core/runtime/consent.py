"""Whether an owner's offer covers a job. It is checked where the data is."""

import json
import re

from fedloom_core.errors import FedloomError, Interruption
from fedloom_core.runtime.plan import Leave, Plan
from fedloom_core.spec.offer import NODE_FILE, Offer, Offers

_EVERY_JOB = "this-job"


class ApprovalNeeded(Interruption):
    """It ends the attempt. The next one waits for the owner."""

    def __init__(self, leaves: list[Leave]) -> None:
        super().__init__("the job needs its owner's approval")
        self.leaves = leaves


def check_offers(plan: Plan, party: str, offers: Offers) -> list[Leave]:
    """Raises if the offers rule the job out, and returns what their owner must be asked for."""
    to_ask: list[Leave] = []
    for dataset in plan.job.parties[party].datasets:
        if not (offer := offers.data.get(dataset)):
            raise FedloomError(
                f"its node offers no dataset named `{dataset}`. Use a name that it offers, "
                f"or have its owner list this one in {NODE_FILE} or with --data NAME=FILE",
                detail=f"It offers: {', '.join(offers.data) or 'nothing'}.",
            )
        _check_policy(plan, party, dataset, offer)
        every_job = Leave(_EVERY_JOB, plan.roles[party], "its owner approves each use of this data")
        needed = plan.leaves_from(party) + [every_job] * (offer.ask == "always")
        to_ask += lacking(needed, dataset, offer)
    return list(dict.fromkeys(to_ask))


def lacking(needed: list[Leave], dataset: str, offer: Offer) -> list[Leave]:
    missing = [leave for leave in needed if leave.name not in offer.leave]
    if missing and offer.ask == "never":
        reasons = "; and ".join(leave.because for leave in missing)
        raise FedloomError(
            f"this job needs the owner's leave: {reasons}. To allow it, the owner adds "
            f"leave = {json.dumps([leave.name for leave in missing])} {place(dataset)}"
        )
    return missing


def place(dataset: str, table: str = "data") -> str:
    key = dataset if re.fullmatch(r"[A-Za-z0-9_-]+", dataset) else json.dumps(dataset)
    return f"under [{table}.{key}] in {NODE_FILE}"


def _check_policy(plan: Plan, party: str, dataset: str, offer: Offer) -> None:
    partners = [name for name in plan.job.parties if name != party]
    for setting, asked, allowed, word in (
        ("members", partners, offer.members, "to"),
        ("algorithms", [plan.job.algorithm], offer.algorithms, "for"),
    ):
        if beyond := [name for name in asked if allowed is not None and name not in allowed]:
            raise FedloomError(
                f"`{dataset}` is not offered {word} {', '.join(beyond)}. To allow it, its owner "
                f"adds {json.dumps(beyond)} to `{setting}` {place(dataset)}"
            )

"""Whether an owner's offer covers a job. It is checked where the data is."""

import json
import re

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Leave, Plan
from fedloom_core.spec.offer import NODE_FILE, Offer, Offers


def check_offers(plan: Plan, party: str, offers: Offers) -> None:
    for dataset in plan.job.parties[party].datasets:
        if dataset not in offers.data:
            raise FedloomError(
                f"its node offers no dataset named `{dataset}`. Use a name that it offers, "
                f"or have its owner list this one in {NODE_FILE} or with --data NAME=FILE",
                detail=f"It offers: {', '.join(offers.data) or 'nothing'}.",
            )
        _check_offer(plan, party, dataset, offers.data[dataset])


def _check_offer(plan: Plan, party: str, dataset: str, offer: Offer) -> None:
    if offer.members is not None:
        strangers = [name for name in plan.job.parties if name not in (party, *offer.members)]
        if strangers:
            raise FedloomError(
                f"`{dataset}` is not offered to {', '.join(strangers)}. To allow it, its owner "
                f"adds {json.dumps(strangers)} to `members` {_place(dataset)}"
            )
    check_leave(plan.leaves_from(party), dataset, offer)


def check_leave(needed: list[Leave], dataset: str, offer: Offer) -> None:
    if missing := [leave for leave in needed if leave.name not in offer.leave]:
        reasons = "; and ".join(leave.because for leave in missing)
        raise FedloomError(
            f"this job needs the owner's leave: {reasons}. To allow it, the owner adds "
            f"leave = {json.dumps([leave.name for leave in missing])} {_place(dataset)}"
        )


def _place(dataset: str) -> str:
    key = dataset if re.fullmatch(r"[A-Za-z0-9_-]+", dataset) else json.dumps(dataset)
    return f"under [data.{key}] in {NODE_FILE}"

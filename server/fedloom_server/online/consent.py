"""Whether an owner's settings allow online scoring. A refusal names the line that would."""

import json
from collections.abc import Sequence
from http import HTTPStatus

from fedloom_core.link.circle import Refusal
from fedloom_core.runtime.consent import place
from fedloom_core.spec.offer import Offer, Offers
from fedloom_core.spec.online import LEAVE


def forbidden(cause: str, cure: str) -> Refusal:
    return Refusal(HTTPStatus.FORBIDDEN, f"{cause}. To allow it, its owner {cure}")


def check_leave(given: list[str], because: str, where: str) -> None:
    if LEAVE not in given:
        cause = f"online scoring needs the owner's leave: {because}"
        raise forbidden(cause, f'adds leave = ["{LEAVE}"] {where}')


def offer_for(offers: Offers, dataset: str, partners: Sequence[str], algorithm: str) -> Offer:
    if not (offer := offers.data.get(dataset)):
        cause = f"its [online] settings name the dataset `{dataset}`, which it does not offer"
        raise forbidden(cause, f"adds a `path` {place(dataset)}")
    if strangers := [name for name in partners if not is_offered_to(offer, name)]:
        cure = f"adds {json.dumps(strangers)} to `members` {place(dataset)}"
        raise forbidden(f"`{dataset}` is not offered to {', '.join(strangers)}", cure)
    if offer.algorithms is not None and algorithm not in offer.algorithms:
        cure = f"adds {json.dumps([algorithm])} to `algorithms` {place(dataset)}"
        raise forbidden(f"`{dataset}` is not offered for {algorithm}", cure)
    return offer


def is_offered_to(offer: Offer, name: str) -> bool:
    return offer.members is None or name in offer.members

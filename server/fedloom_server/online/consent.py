"""Whether an owner's settings allow online scoring. A refusal names the line that would."""

import json
import re
from collections.abc import Sequence
from http import HTTPStatus

from fedloom_core.link.circle import Refusal
from fedloom_core.spec.offer import NODE_FILE, Offer, Offers
from fedloom_core.spec.online import LEAVE


def place(table: str, name: str) -> str:
    key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name)
    return f"under [{table}.{key}] in {NODE_FILE}"


def forbidden(cause: str, cure: str) -> Refusal:
    return Refusal(HTTPStatus.FORBIDDEN, f"{cause}. To allow it, its owner {cure}")


def check_leave(given: list[str], because: str, where: str) -> None:
    if LEAVE not in given:
        cause = f"online scoring needs the owner's leave: {because}"
        raise forbidden(cause, f'adds leave = ["{LEAVE}"] {where}')


def offer_for(offers: Offers, dataset: str, partners: Sequence[str]) -> Offer:
    if not (offer := offers.data.get(dataset)):
        cause = f"its [online] settings name the dataset `{dataset}`, which it does not offer"
        raise forbidden(cause, f"adds a `path` {place('data', dataset)}")
    if strangers := [name for name in partners if not is_offered_to(offer, name)]:
        cure = f"adds {json.dumps(strangers)} to `members` {place('data', dataset)}"
        raise forbidden(f"`{dataset}` is not offered to {', '.join(strangers)}", cure)
    return offer


def is_offered_to(offer: Offer, name: str) -> bool:
    return offer.members is None or name in offer.members

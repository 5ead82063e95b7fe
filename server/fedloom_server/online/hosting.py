"""A host's answer to a guest's question about ids. Every condition is checked for each question."""

import asyncio
from http import HTTPStatus

from fedloom_algorithms.online import HostPart
from fedloom_core.link.answering import Enquiry
from fedloom_core.link.circle import Refusal
from fedloom_core.runtime.consent import place
from fedloom_core.spec.names import job_id
from fedloom_core.spec.offer import Offer
from fedloom_core.spec.online import Hosted
from fedloom_server.online.consent import check_leave, forbidden, offer_for
from fedloom_server.online.quota import Quotas
from fedloom_server.online.shelf import Model, Shelf

_LOADING_SECONDS = 1.0  # less than the guest waits, so that it hears why


class Hosting:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._quotas = shelf, Quotas(shelf.folder)

    async def answer(self, enquiry: Enquiry) -> bytes:
        question = enquiry.question.score
        try:
            async with asyncio.timeout(_LOADING_SECONDS):
                model = await self._shelf.model(job_id(question.job))
                self._check_parties(model, enquiry)
                terms, offer = await self._terms(model)
                lookup = await self._shelf.lookup(model, terms.data, offer)
        except TimeoutError:
            message = "it is still loading the model or its data; ask again shortly"
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message, retry_seconds=1) from None
        self._quotas.spend(model.manifest.name, enquiry.asker, len(question.ids), terms)
        self._shelf.note_use(model, terms.data, enquiry.asker)
        part: HostPart = model.part
        return part.answer(question.body, *lookup.find(list(question.ids)), enquiry.seeds)

    async def warm(self, name: str) -> None:
        terms, offer = await self._terms(model := await self._shelf.model(name))
        await self._shelf.lookup(model, terms.data, offer)

    def _check_parties(self, model: Model, enquiry: Enquiry) -> None:
        """Another guest has no right to these scores; with a host fewer, the sum shows more."""
        part: HostPart = model.part
        if enquiry.asker != part.guest or self._shelf.name not in part.hosts:
            raise Refusal(HTTPStatus.FORBIDDEN, "only the model's guest may ask about it")
        if (enquiry.question.score.seal, enquiry.asked) != (model.seal, list(part.hosts)):
            raise Refusal(
                HTTPStatus.CONFLICT,
                "its part of the model comes from another training, or one with other parties; "
                "restore the parts of one training, or train again",
            )

    async def _terms(self, model: Model) -> tuple[Hosted, Offer]:
        (offers, online), name = await self._shelf.offers(), model.manifest.name
        if not (terms := model.entry(online.hosting)):
            cure = f'adds data = "DATASET" {place(name, "online.hosting")}'
            raise forbidden(f"it has no dataset in which to look up ids for `{name}`", cure)
        partners = [p for p in (model.part.guest, *model.part.hosts) if p != self._shelf.name]
        offer = offer_for(offers, terms.data, partners, model.algorithm)
        because = "the guest gets a score for any id that it names, and learns if it is here"
        check_leave(offer.leave, because, place(terms.data))
        return terms, offer

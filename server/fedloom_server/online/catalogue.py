"""The names of the datasets and columns that partners offer each other."""

import asyncio
from functools import partial

from fedloom_core.link.asking import Asker
from fedloom_core.link.circle import Refusal
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.job import Party
from fedloom_core.spec.offer import NODE_FILE, Offer
from fedloom_core.spec.reading import id_columns
from fedloom_protos.v1.bodies_pb2 import Signal
from fedloom_protos.v1.letters_pb2 import Catalogue, OfferedDataset, Question
from fedloom_server.admission import Admission
from fedloom_server.online.consent import is_offered_to
from fedloom_server.online.shelf import Shelf

_READING_SECONDS, _ANSWER_SECONDS = 8, 10


def partners_of(admission: Admission) -> list[str]:
    """The file is read again, since members join and leave while the node runs."""
    return [name for name in Federation.load(admission.folder).parties if name != admission.name]


async def offered_by(admission: Admission, asker: Asker) -> Catalogue:
    """A partner that gives no answer has one entry, with a note and no name."""

    async def one(partner: str) -> list[OfferedDataset]:
        try:
            answers = await asker.ask([partner], Question(datasets=Signal()), _ANSWER_SECONDS)
        except Refusal as refusal:
            return [OfferedDataset(party=partner, note=refusal.message)]
        datasets = list(Catalogue.FromString(answers[partner]).datasets)
        for dataset in datasets:
            dataset.party = partner
        return datasets

    lists = await asyncio.gather(*map(one, partners_of(admission)))
    return Catalogue(datasets=[dataset for datasets in lists for dataset in datasets])


async def offered_to(partner: str, shelf: Shelf) -> Catalogue:
    offers, _ = await shelf.offers()
    shown = [(name, offer) for name, offer in offers.data.items() if is_offered_to(offer, partner)]
    return Catalogue(datasets=await asyncio.gather(*(_entry(shelf, *item) for item in shown)))


async def _entry(shelf: Shelf, name: str, offer: Offer) -> OfferedDataset:
    try:
        async with asyncio.timeout(_READING_SECONDS):
            return await shelf.from_data(("columns", name), offer, partial(_describe, name, offer))
    except TimeoutError:
        return _declared(name, offer, "it is still being read; ask again shortly")
    except Refusal:
        # The reason could name a column that is not offered, so it stays in the owner's log.
        cure = f"sets `id` for it in {NODE_FILE}" if offer.id is None else "corrects its data"
        return _declared(name, offer, f"its columns are listed once its owner {cure}")


def _declared(name: str, offer: Offer, note: str = "") -> OfferedDataset:
    id = id_columns(offer.id) if offer.id else []
    columns = [column for column in offer.features or [] if column not in (offer.labels or [])]
    return OfferedDataset(name=name, id=id, labels=offer.labels, columns=columns, note=note)


def _describe(name: str, offer: Offer) -> OfferedDataset:
    """Only the id column shows which line is the header. A guess could give away a row."""
    from fedloom_core.data.npz import is_npz
    from fedloom_core.runtime.offered import feature_names, read_offered

    if offer.loader or (offer.path and is_npz(offer.path)):
        return _declared(name, offer, "it holds arrays, for neural jobs")
    if offer.features is not None:
        return _declared(name, offer)
    party = Party.parse({"data": name, "id": offer.id or "id"}, NODE_FILE)
    table = read_offered(party, offer, by_owner=False, ids="repeated")
    columns = feature_names(table, party, offer)
    return OfferedDataset(name=name, id=party.id_columns, labels=offer.labels, columns=columns)

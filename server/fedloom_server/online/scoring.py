"""The guest's side of a request: its own columns first, and only then a question to the hosts."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import numpy as np

from fedloom_algorithms.online import GuestPart, Id, Prepared
from fedloom_core.errors import FedloomError
from fedloom_core.link.asking import Asker
from fedloom_core.link.circle import Refusal
from fedloom_core.runtime.consent import place
from fedloom_core.spec.offer import Offer
from fedloom_core.spec.online import Served
from fedloom_protos.v1.letters_pb2 import Question, ScoreQuestion
from fedloom_server.online.consent import check_leave, offer_for
from fedloom_server.online.gathering import Gathering
from fedloom_server.online.requests import Row
from fedloom_server.online.shelf import Model, Shelf

Scored = dict[str, Any]
_ANSWER_SECONDS, _LOADING_SECONDS = 1.5, 30
_BAD_ROWS = HTTPStatus.UNPROCESSABLE_ENTITY


class Scoring:
    def __init__(self, shelf: Shelf, asker: Asker) -> None:
        self.name, self._shelf, self._asker = shelf.name, shelf, asker
        self._gathering = Gathering()

    async def score(
        self, name: str, rows: Sequence[Row], fallback: bool
    ) -> tuple[Model, list[Scored]]:
        with self._gathering.request():
            return await self._score(name, rows, fallback)

    async def warm(self, name: str) -> None:
        if source := await self._source(model := await self._shelf.model(name)):
            await self._shelf.lookup(model, *source)

    async def _score(
        self, name: str, rows: Sequence[Row], fallback: bool
    ) -> tuple[Model, list[Scored]]:
        try:
            async with asyncio.timeout(_LOADING_SECONDS):
                model = await self._shelf.model(name)
                own, places = await self._own(model, await self._source(model), rows, fallback)
        except TimeoutError:
            message = "it is still loading the model or its data; ask again shortly"
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message, retry_seconds=1) from None
        part: GuestPart = model.part

        async def ask(ids: list[str], body: bytes) -> Mapping[str, bytes]:
            asked = ScoreQuestion(job=model.manifest.job, seal=model.seal, ids=ids, body=body)
            return await self._asker.ask(part.hosts, Question(score=asked), _ANSWER_SECONDS)

        lacking = {"fallback": False, "note": f"{self.name} lacks this id"}
        scored: list[Scored] = [{"id": r.id, **dict.fromkeys(part.names), **lacking} for r in rows]
        if places:
            scores = await part.score(own, fallback, ask)
            for column, values in scores.columns.items():
                for at, value in zip(places, values.tolist(), strict=True):
                    scored[at][column] = value if math.isfinite(value) else None
            for at, note, alone in zip(places, scores.notes, scores.own_model, strict=True):
                scored[at] |= {"fallback": alone, "note": note}
            for at, reasons in zip(places, scores.reasons or (), strict=False):
                scored[at]["reasons"] = reasons
        return model, scored

    async def _source(self, model: Model) -> tuple[str, Offer] | None:
        """The dataset to look values up in, once it is clear that this party may ask."""
        part: GuestPart = model.part
        if part.guest != self.name:
            message = f"only the model's guest gets scores; ask {part.guest}'s node"
            raise Refusal(HTTPStatus.FORBIDDEN, message)
        offers, online = await self._shelf.offers()
        served = model.entry(online.models) or Served()
        if part.hosts:
            because = f"each id that is asked becomes known to {' and '.join(part.hosts)}"
            check_leave(served.leave, because, place(model.manifest.name, "online.models"))
        if not served.data:
            return None
        return served.data, offer_for(offers, served.data, part.hosts, model.algorithm)

    async def _own(
        self, model: Model, source: tuple[str, Offer] | None, rows: Sequence[Row], fallback: bool
    ) -> tuple[Prepared, list[int]]:
        """The rows that this party has values for, and their places in the request."""
        part: GuestPart = model.part
        ids = [_id(row, part) for row in rows]
        places = [at for at, row in enumerate(rows) if row.values is not None]
        sought = [at for at, row in enumerate(rows) if row.values is None]
        pieces: list[Prepared] = []
        try:
            if places:
                given, values = [ids[at] for at in places], [rows[at].values or {} for at in places]
                pieces.append(await self._gathering.prepare(model, given, values, fallback))
            keys = part.keys([ids[at] for at in sought]) if sought else []
        except FedloomError as error:
            raise Refusal.of(error, _BAD_ROWS) from None
        if sought and not source:
            cure = f'add data = "DATASET" {place(model.manifest.name, "online.models")}'
            raise Refusal(_BAD_ROWS, f"a row has no `values`; give them or, for a look-up, {cure}")
        if sought and source:
            lookup = await self._shelf.lookup(model, *source)
            self._shelf.note_use(model, source[0], self.name)
            found, known = lookup.find(keys)
            pieces.append(Prepared([k for k, has in zip(keys, known, strict=True) if has], found))
            places += [at for at, has in zip(sought, known, strict=True) if has]
        joined = np.concatenate([piece.rows for piece in pieces])
        return Prepared([id for piece in pieces for id in piece.ids], joined), places


def _id(row: Row, part: GuestPart) -> Id:
    if row.id is None and (part.needs_ids or row.values is None):
        raise Refusal(_BAD_ROWS, "a row has no `id`; add it")
    return row.id

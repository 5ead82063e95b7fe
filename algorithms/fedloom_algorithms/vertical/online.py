"""Scoring online: the guest sends ids, and each host gives one answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.blocks.online import Layout
from fedloom_algorithms.online import Ask, Id, Prepared, Scores, Values
from fedloom_algorithms.vertical.part import StoredPart
from fedloom_algorithms.vertical.response import Response
from fedloom_core.data.table import Table
from fedloom_core.link.decoding import decode
from fedloom_core.runtime.offered import check_uses, for_scoring, read_offered
from fedloom_core.spec.job import Party
from fedloom_core.spec.offer import Offer
from fedloom_core.store.models import Manifest

_ROWS_AT_ONCE = 1 << 14  # so that a large dataset is never encoded whole


def serving(part: StoredPart, manifest: Manifest) -> Guest | Host:
    party = manifest.trained.parties[manifest.party]
    if part.response:
        return Guest(part.guest, part.hosts, part, party, part.response)
    return Host(part.guest, part.hosts, part, party)


@dataclass(frozen=True)
class Host:
    guest: str
    hosts: list[str]
    part: StoredPart
    party: Party

    def read(self, dataset: str, offer: Offer) -> Prepared:
        columns = [rule.name for rule in self.part.inputs()]
        party = self.party.model_copy(update={"data": dataset, "features": columns})
        return _read(party, offer, False, self.part.prepare)

    def answer(
        self, body: bytes, rows: NDArray[Any], known: list[bool], seeds: Mapping[str, bytes]
    ) -> bytes:
        return self.part.answer(rows, known, seeds).SerializeToString()


@dataclass(frozen=True)
class Guest:
    """A prepared row holds the guest's `joint` part, and the z of its model `alone`."""

    guest: str
    hosts: list[str]
    part: StoredPart
    party: Party
    response: Response
    is_slow: bool = False
    needs_ids: bool = True

    @cached_property
    def names(self) -> list[str]:
        return list(self.response.columns(np.zeros((0, self.response.family.outputs))))

    def read(self, dataset: str, offer: Offer) -> Prepared:
        asked = {"data": dataset, "features": list(self._layouts[True].kinds), "label": None}
        party = self.party.model_copy(update=asked)
        return _read(party, offer, True, lambda table: self._own(table, True))

    def keys(self, ids: Sequence[Id]) -> list[str]:
        return self._layouts[False].keys(ids)

    def prepare(self, ids: Sequence[Id], values: Sequence[Values], fallback: bool) -> Prepared:
        table = self._layouts[fallback].table(ids, values)
        return Prepared(table.ids, self._own(table, fallback))

    async def score(self, own: Prepared, fallback: bool, ask: Ask) -> Scores:
        body, replies = self.part.ANSWER.body, await ask(own.ids, b"")
        answers = {host: decode(body, reply, host) for host, reply in replies.items()}
        verdict = self.part.combine(own.rows["joint"], answers)
        lacking = np.isnan((z := verdict.z)[:, 0])
        alone = lacking & fallback
        z[alone] = own.rows["alone"][alone]
        note = f"{' or '.join(self.hosts)} lacks this id"
        note = f"own model: {note}" if alone.any() else note
        notes = [note if gap else None for gap in lacking]
        return Scores(self.response.columns(z), notes, alone.tolist(), verdict.reasons)

    @cached_property
    def _layouts(self) -> dict[bool, Layout]:
        """Without and with fallback."""
        return {more: Layout.of(self.party, self.part.inputs(more)) for more in (False, True)}

    def _own(self, table: Table, fallback: bool) -> NDArray[Any]:
        joint, outputs = self.part.prepare(table), self.response.family.outputs
        fields = [("joint", joint.dtype, joint.shape[1:]), ("alone", np.float64, (outputs,))]
        rows = np.empty(len(joint), fields)
        rows["joint"], rows["alone"] = joint, self.part.scores_alone(table) if fallback else np.nan
        return rows


def _read(
    party: Party, offer: Offer, by_owner: bool, prepare: Callable[[Table], NDArray[Any]]
) -> Prepared:
    check_uses(party, offer)
    table = read_offered(party, for_scoring(party, offer), by_owner)
    starts = range(0, len(table), _ROWS_AT_ONCE)
    pieces = [prepare(table.part(slice(at, at + _ROWS_AT_ONCE))) for at in starts]
    return Prepared(table.ids, np.concatenate(pieces))

"""Scoring online: one question, and one answer from each host.

    guest → hosts    the ids
    host p → guest   xₚwₚ + masks for an id that it has, and a random number for one that it lacks
    guest            z = xw + gain · Σₚ xₚwₚ

The masks cancel in the sum. If any host lacks an id the sum is random: the guest learns that, but
neither which host it was nor the others' parts. Each host learns the ids.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fedloom_algorithms.blocks.online import Layout
from fedloom_algorithms.blocks.secure_sum import is_spoilt, masked, total
from fedloom_algorithms.online import Ask, Id, Prepared, Scores, Values
from fedloom_algorithms.regression.model import Linear, ModelPart
from fedloom_algorithms.regression.response import Response
from fedloom_core.arrays import Floats
from fedloom_core.data.table import Table
from fedloom_core.runtime.offered import check_uses, for_scoring, read_offered
from fedloom_core.spec.job import Party
from fedloom_core.spec.offer import Offer
from fedloom_core.store.models import Manifest
from fedloom_protos.v1.bodies_pb2 import BigIntegers

_SCORE_BITS = 48
_CELLS_AT_ONCE = 1 << 23  # so that a large dataset is never encoded whole


def load(folder: Path, manifest: Manifest) -> "Guest | Host":
    part, party = ModelPart.load(folder), manifest.trained.parties[manifest.party]
    if part.response:
        return Guest(part.guest, part.hosts, part, party, part.response)
    return Host(part.guest, part.hosts, part, party)


@dataclass(frozen=True)
class Host:
    guest: str
    hosts: list[str]
    part: ModelPart
    party: Party

    def read(self, dataset: str, offer: Offer) -> Prepared:
        columns = [rule.name for rule in self.part.encoding.columns]
        party = self.party.model_copy(update={"data": dataset, "features": columns})
        return _read(party, offer, False, self.part, lambda table: _scores(self.part, table))

    def answer(
        self, body: bytes, rows: Floats, known: list[bool], seeds: Mapping[str, bytes]
    ) -> bytes:
        values = np.full((len(known), rows.shape[1]), None)
        values[known] = rows
        sent = masked(values.ravel().tolist(), _SCORE_BITS, self.part.party, seeds, "online")
        return sent.SerializeToString()


@dataclass(frozen=True)
class Guest:
    """A prepared row holds the guest's part of z, and then the z of its own model."""

    guest: str
    hosts: list[str]
    part: ModelPart
    party: Party
    response: Response
    is_slow: bool = False
    needs_ids: bool = True

    @cached_property
    def names(self) -> list[str]:
        return list(self.response.columns(np.zeros((0, len(self.part.weights[0])))))

    def read(self, dataset: str, offer: Offer) -> Prepared:
        asked = {"data": dataset, "features": list(self._layouts[True].kinds), "label": None}
        party = self.party.model_copy(update=asked)
        return _read(party, offer, True, self.part, lambda table: self._own(table, True))

    def keys(self, ids: Sequence[Id]) -> list[str]:
        return self._layouts[False].keys(ids)

    def prepare(self, ids: Sequence[Id], values: Sequence[Values], fallback: bool) -> Prepared:
        table = self._layouts[fallback].table(ids, values)
        return Prepared(table.ids, self._own(table, fallback))

    async def score(self, own: Prepared, fallback: bool, ask: Ask) -> Scores:
        sums = total(map(BigIntegers.FromString, (await ask(own.ids, b"")).values()))
        parts = np.array([np.nan if is_spoilt(s) else s / 2**_SCORE_BITS for s in sums])
        z = own.rows[:, 0] + self.part.host_gain * parts.reshape(own.rows[:, 0].shape)
        lacking = np.isnan(z[:, 0])
        alone = lacking & (fallback and self.part.alone is not None)
        z[alone] = own.rows[alone, 1]
        note = f"{' or '.join(self.hosts)} lacks this id"
        note = f"own model: {note}" if alone.any() else note
        notes = [note if gap else None for gap in lacking]
        return Scores(self.response.columns(z), notes, alone.tolist())

    @cached_property
    def _layouts(self) -> dict[bool, Layout]:
        """Without and with fallback: the guest's own model may use more columns."""
        joint, alone = self.part.encoding, (self.part.alone or self.part).encoding
        return {False: Layout.of(self.party, joint), True: Layout.of(self.party, joint, alone)}

    def _own(self, table: Table, fallback: bool) -> Floats:
        joint = _scores(self.part, table) + self.response.offset(table)
        alone = self.part.scores_alone(table) if fallback and self.part.alone else joint * np.nan
        return np.stack([joint, alone], axis=1)


def _scores(model: Linear, table: Table) -> Floats:
    return model.scores(model.encoding.encode(table))


def _read(
    party: Party, offer: Offer, by_owner: bool, model: Linear, prepare: Callable[[Table], Floats]
) -> Prepared:
    check_uses(party, offer)
    table = read_offered(party, for_scoring(party, offer), by_owner)
    step = _CELLS_AT_ONCE // len(model.weights)
    pieces = [prepare(table.part(slice(at, at + step))) for at in range(0, len(table), step)]
    return Prepared(table.ids, np.concatenate(pieces))

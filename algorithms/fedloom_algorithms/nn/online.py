"""Scoring online with a party's own network, which asks no other member."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.blocks.online import Layout, value_of
from fedloom_algorithms.nn.source import Source
from fedloom_algorithms.online import Ask, Id, Prepared, Scores, Values
from fedloom_algorithms.registry import offline_scorer
from fedloom_core.errors import FedloomError
from fedloom_core.spec.offer import Offer
from fedloom_core.store.models import Manifest


def load(folder: Path, manifest: Manifest) -> Network:
    return Network(folder, manifest.party)


class Network:
    """A prepared row holds the network's outputs, and its note."""

    hosts: Sequence[str] = ()
    is_slow = True

    def __init__(self, folder: Path, party: str) -> None:
        self.guest, self._scorer = party, offline_scorer(folder)
        self._stored, self._schema = self._scorer.manifest, self._scorer.manifest.data
        self._running = threading.Lock()  # a network's hooks serve one pass at a time
        encoding = self._schema.encoding
        self._layout = Layout.of(self._stored.party, encoding.columns if encoding else ())
        self.needs_ids = self._scorer.ids != "optional"
        self.names = list(self._schema.columns(np.zeros((0, self._schema.outputs))))

    def read(self, dataset: str, offer: Offer) -> Prepared:
        return self._prepared(self._stored.read(offer, labelled=False, ids="unique"))

    def keys(self, ids: Sequence[Id]) -> list[str]:
        return self._layout.keys(ids)

    def prepare(self, ids: Sequence[Id], values: Sequence[Values], fallback: bool) -> Prepared:
        if not self._schema.encoding:
            return self._prepared(Source(self.keys(ids), self._arrays(values), [], None))
        table = self._layout.table(ids, values)
        return self._prepared(Source(table.ids, table, table.names, None))

    async def score(self, own: Prepared, fallback: bool, ask: Ask) -> Scores:
        notes = own.rows["note"].tolist()
        return Scores(self._schema.columns(own.rows["outputs"]), notes, list(map(bool, notes)))

    def _arrays(self, values: Sequence[Values]) -> NDArray[np.float64]:
        shape = self._schema.form.shape
        try:
            x = np.array([value_of(row, "x") for row in values], np.float64)
            if x.shape[1:] == shape and np.isfinite(x).all():
                return x
        except ValueError, TypeError, OverflowError:
            pass
        raise FedloomError(f"`x` must be nested lists of numbers, of shape {shape}; correct it")

    def _prepared(self, source: Source) -> Prepared:
        with self._running:
            outputs, notes = self._scorer.outputs(source)
        if not np.isfinite(outputs).all():
            raise FedloomError("some rows hold values too large to have a score; correct them")
        rows = np.empty(len(source), [("outputs", float, outputs.shape[1:]), ("note", object)])
        rows["outputs"], rows["note"] = outputs, notes or None
        return Prepared(source.ids, rows)

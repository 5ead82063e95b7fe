"""A party's rows as they are stored: a table, arrays, or a torch dataset."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.nn import owners_code
from fedloom_core.arrays import Integers
from fedloom_core.data.npz import ArrayNames, is_npz, read_npz
from fedloom_core.data.reader import Ids, NoRows
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.offered import check_uses, feature_names, read_offered
from fedloom_core.spec.job import Party
from fedloom_core.spec.offer import Offer


@dataclass(frozen=True)
class Lazy:
    """Rows of a dataset of (x, y) pairs, read a batch at a time."""

    dataset: Any
    rows: Integers

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Integers | slice) -> NDArray[Any]:
        return np.stack([np.asarray(self.dataset[row][0]) for row in self.rows[rows].tolist()])


@dataclass(frozen=True)
class Source:
    ids: list[str]
    inputs: Table | NDArray[Any] | Lazy
    features: list[str]  # of a table
    labels: NDArray[Any] | None  # numbers with NaN, integers, or texts with None

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Integers) -> Source:
        inputs = self.inputs
        if isinstance(inputs, Lazy):
            inputs = replace(inputs, rows=inputs.rows[rows])
        else:
            inputs = inputs.take(rows) if isinstance(inputs, Table) else inputs[rows]
        labels = None if self.labels is None else self.labels[rows]
        return Source([self.ids[row] for row in rows.tolist()], inputs, self.features, labels)

    def spelt_labels(self) -> list[str | None]:
        assert self.labels is not None
        if self.labels.dtype == object:
            return list(self.labels)
        return [None if value != value else f"{value + 0:.15g}" for value in self.labels.tolist()]

    def labelled(self, wanted: bool = True) -> Source:
        kept = [(label is not None) == wanted for label in self.spelt_labels()]
        return self if all(kept) else self.take(np.flatnonzero(kept))


def read_source(
    party: Party, offer: Offer, code: Path, by_owner: bool, ids: Ids, landmark: str | None = None
) -> Source:
    if offer.url or (offer.path and not is_npz(offer.path)):
        landmark = landmark or party.label
        if ids == "optional" and not landmark:
            raise FedloomError("it has no `label`; name the column to predict under this party")
        return _from_table(read_offered(party, offer, by_owner, ids, landmark), party, offer)
    loaded = read_npz(offer.path) if offer.path else owners_code.call(offer.loader or "", code)
    if isinstance(loaded, tuple):
        loaded = dict(zip(("x", "y", "id"), loaded, strict=False))
    if isinstance(loaded, Mapping):
        arrays = {name: np.asarray(array) for name, array in loaded.items()}
        source = _from_arrays(arrays, party, offer, ids)
    else:
        source = _from_dataset(loaded, ids)
    if not len(source):
        raise NoRows("its data has no rows; export it again")
    return source


def _from_table(table: Table, party: Party, offer: Offer) -> Source:
    labels: NDArray[Any] | None = None
    if party.label is not None:
        is_numeric = table.is_numeric(party.label)
        labels = (
            table.numbers(party.label) if is_numeric else np.array(table.texts(party.label), object)
        )
    return Source(table.ids, table, feature_names(table, party, offer), labels)


def _from_arrays(arrays: dict[str, NDArray[Any]], party: Party, offer: Offer, ids: Ids) -> Source:
    if not isinstance(party.id, str):
        raise FedloomError("arrays take one array of ids; name one in `id`")
    asked = party.features[0] if party.features else None
    names = ArrayNames.find(arrays, asked, party.label, party.id, str(offer.path or offer.loader))
    check_uses(party.model_copy(update={"label": names.y, "features": [names.x]}), offer)
    x = arrays[names.x]
    if x.dtype.kind not in "biuf":
        raise FedloomError(
            f"array `{names.x}` does not hold numbers; convert it, or use a CSV file"
        )
    keys = _ids(arrays[names.id] if names.id else None, len(x), ids)
    labels = _labels(arrays[names.y]) if names.y else None
    return Source(keys, x[:, None] if x.ndim == 1 else x, [], labels)


def _from_dataset(dataset: Any, ids: Ids) -> Source:
    try:
        labels = np.array([np.asarray(dataset[row][1]) for row in range(len(dataset))])
    except Exception as error:
        message = "its owner's function must return (x, y) arrays, or a dataset of (x, y) pairs"
        raise FedloomError(message, detail=f"{type(error).__name__}: {error}") from error
    rows = np.arange(len(labels))
    return Source(_ids(None, len(rows), ids), Lazy(dataset, rows), [], _labels(labels))


def _ids(array: NDArray[Any] | None, rows: int, rule: Ids) -> list[str]:
    if array is None and rule != "optional":
        raise FedloomError("its arrays have no `id`; add one, or name it with `id`")
    if array is not None and (array.ndim > 1 or array.dtype.kind not in "iuUS"):
        raise FedloomError("its ids must be one integer or text for each row; convert them")
    ids = np.char.strip((np.arange(1, rows + 1) if array is None else array).astype(str)).tolist()
    if rule == "unique" and len(set(ids)) < rows:
        raise FedloomError("its arrays have repeated ids; keep one row for each id")
    return list(ids)


def _labels(array: NDArray[Any]) -> NDArray[Any]:
    if array.size != len(array):
        raise FedloomError("its labels must be one class or amount for each row, not one-hot rows")
    flat = array.reshape(-1)
    if flat.dtype.kind in "US":
        return np.array([text.strip() or None for text in flat.astype(str).tolist()], object)
    return flat.astype(np.float64 if flat.dtype.kind == "f" else np.int64)

"""From the parties' vectors for each id to one."""

from collections.abc import Callable, Mapping

import numpy as np

from fedloom_algorithms.blocks.axes import leading_axes
from fedloom_algorithms.nn.settings import require_torch
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.arrays import Integers, Singles
from fedloom_core.errors import FedloomError

MOST_JOINED = 8192
# The vectors' mean square length. Longer ones let a head learn each id's labels by heart.
_ENERGY = 3.0
Combine = Callable[[list[Singles]], Singles]


def combiner(options: Options) -> Combine:
    if options.aggregation == "mean":
        return _mean
    if options.aggregation == "pca":
        return lambda tables: _pca(_joined(tables), options.dimensions)
    require_torch()
    from fedloom_algorithms.pvfed.autoencoder import Autoencoder

    autoencoder = Autoencoder(options)
    return lambda tables: autoencoder.reduce(_joined(tables))


def over_all_ids(tables: Mapping[str, Singles], places: Mapping[str, Integers]) -> list[Singles]:
    """A party's vectors are centred, so for an id that it lacks, zero stands for their mean."""
    count, spread = 1 + max(int(own.max()) for own in places.values()), []
    for party, table in tables.items():
        spread.append(np.zeros((count, table.shape[1]), np.float32))
        spread[-1][places[party]] = table
    return spread


def scaled(vectors: Singles, energy: float = _ENERGY) -> Singles:
    centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    present = float(np.square(centred).sum(dtype=np.float64)) / len(centred)
    return np.asarray(centred * np.float32((energy / (present or 1)) ** 0.5))


def _mean(tables: list[Singles]) -> Singles:
    """Shorter vectors are padded with zeros."""
    total = np.zeros((len(tables[0]), max(table.shape[1] for table in tables)), np.float32)
    for table in tables:
        total[:, : table.shape[1]] += table / len(tables)
    return total


def _joined(tables: list[Singles]) -> Singles:
    if sum(table.shape[1] for table in tables) > MOST_JOINED:
        raise FedloomError(
            f"the parties' last hidden layers have over {MOST_JOINED:,} units in all; narrow them"
        )
    joined = np.hstack(tables)
    return scaled(joined, joined.shape[1])


def _pca(joined: Singles, dimensions: int) -> Singles:
    axes = leading_axes(joined, dimensions)[1].astype(np.float32)
    return joined @ np.pad(axes, [(0, 0), (0, dimensions - axes.shape[1])])

"""The directions in which a party's columns vary."""

import numpy as np

from fedloom_core.arrays import Floats, Singles

_NULL = 1e-11  # of the largest eigenvalue


def principal_axes(x: Floats | Singles) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of XᵀX, in rising order, without null directions."""
    values, vectors = np.linalg.eigh((x.T @ x).astype(np.float64, copy=False))
    kept = values > _NULL * values.max(initial=0)
    return values[kept], vectors[:, kept]


def leading_axes(centred: Floats | Singles, most: int) -> tuple[Floats, Floats]:
    """The variances along the principal components, largest first, and their directions."""
    values, vectors = principal_axes(centred)
    return values[::-1][:most] / len(centred), vectors[:, ::-1][:, :most]


def leverages(x: Floats) -> tuple[Floats, Floats]:
    """Each row's leverage among centred columns, and each column's part in it.

    At leverage 1, some mix of the columns is zero on all other rows, so Xᵀy shows this row's label.
    """
    values, vectors = principal_axes(x)
    parts = x * (x @ (vectors / values @ vectors.T))
    return parts.sum(axis=1) + 1 / len(x), parts

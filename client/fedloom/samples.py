"""The demos' tables and jobs.

The breast cancer diagnoses are clinical, from Wolberg, Street and Mangasarian. The handwritten
digits are from Alpaydin and Kaynak.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer, load_digits

from fedloom import partitions

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Sample:
    story: str
    job: dict[str, Any]
    tables: dict[str, dict[str, Any]]


def _table(columns: Columns, rows: Any) -> dict[str, Any]:
    return {
        n: c[rows] if c.dtype == float else c[rows].astype(str).tolist() for n, c in columns.items()
    }


def _vertical(algorithm: str = "logistic", **options: float) -> Sample:
    data = load_breast_cancer()
    columns = dict(zip(data.feature_names.tolist(), data.data.T, strict=True))
    ids = np.array([f"P{row:04d}" for row in range(len(data.target))])
    own = ["mean texture", "mean smoothness", "mean symmetry", "mean fractal dimension"]
    clinic = {"patient": ids, "diagnosis": data.target_names[data.target]} | {
        c: columns[c] for c in own
    }
    lab = {"sample": ids} | {c: values for c, values in columns.items() if c.startswith("worst")}
    parties = {
        "clinic": {"data": "clinic.csv", "id": "patient", "label": "diagnosis"},
        "lab": {"data": "lab.csv", "id": "sample"},
    }
    return Sample(
        "a clinic has diagnoses and 4 measurements; a lab has 10 more, for most of its patients",
        {"algorithm": algorithm, "parties": parties} | ({"options": options} if options else {}),
        # Each lacks some of the other's patients, and their orders differ.
        {"clinic": _table(clinic, slice(20, None)), "lab": _table(lab, slice(-21, None, -1))},
    )


def _digits() -> Columns:
    data = load_digits()
    return {"digit": data.target} | dict(zip(data.feature_names, data.data.T, strict=True))


def _horizontal() -> Sample:
    digits = _digits()
    owners = partitions.dirichlet(digits["digit"], 4, 1.0, np.random.default_rng(0))
    return Sample(
        "four post offices have each read a few hundred handwritten digits, in different mixes",
        {"algorithm": "fedavg", "parties": {"office": {"data": "office-*.csv", "label": "digit"}}},
        {f"office-{k + 1}": _table(digits, owners == k) for k in range(4)},
    )


def _halves() -> tuple[Columns, Columns, NDArray[Any]]:
    """Each image's top and bottom, with its id; and its digit."""
    (_, digit), *pixels = _digits().items()
    ids = {"id": np.array([f"D{row:04d}" for row in range(len(digit))])}
    return ids | dict(pixels[:32]), ids | dict(pixels[32:]), digit


def _pvfed() -> Sample:
    top, bottom, digit = _halves()
    parties = {
        "top": {"data": "top.csv", "label": "digit"},
        "bottom": {"data": "bottom.csv", "label": "parity"},
    }
    return Sample(
        "one party names each digit from its top; the other tells odd from even by its bottom",
        {"algorithm": "pvfed", "parties": parties},
        {
            "top": _table(top | {"digit": digit}, slice(20, None)),
            "bottom": _table(bottom | {"parity": _parity(digit)}, slice(-21, None, -1)),
        },
    )


def _transfer() -> Sample:
    top, bottom, digit = _halves()
    parties = {
        "source": {"data": "source.csv", "label": "parity"},
        "target": {"data": "target.csv"},
    }
    return Sample(
        "the source has the tops of 1,200 digits, and knows which are odd; the target has only the "
        "bottoms of 1,200, half of them the same",
        {"algorithm": "transfer", "parties": parties},
        {
            "source": _table(top | {"parity": _parity(digit)}, slice(1200)),
            "target": _table(bottom, slice(-1200, None)),
        },
    )


def _parity(digit: NDArray[Any]) -> NDArray[Any]:
    return np.where(digit % 2, "odd", "even")


SAMPLES: dict[str, Callable[[], Sample]] = {
    "vertical": _vertical,
    "trees": lambda: _vertical("trees", trees=30, learning_rate=0.2),
    "scorecard": lambda: _vertical("scorecard", reasons=3),
    "horizontal": _horizontal,
    "pvfed": _pvfed,
    "transfer": _transfer,
}

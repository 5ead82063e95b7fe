"""Choosing one column's rule from its training rows."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.rules import Categorical, Date, Level, Numeric, category
from fedloom_core.errors import FedloomError
from fedloom_core.spec.reading import DateOrder

MAX_CATEGORIES = 1_000

_ROUNDING = 64 * np.finfo(np.float64).eps
_CACHED_ROWS = 1 << 15
_UNIQUE = "is different on (nearly) every row, like a name or an id, so it is left out"
_EMPTY = "is empty on the training rows, so it is left out"
_CONSTANT = "is constant on the training rows, so it is left out"


def fit_numeric(name: str, values: Floats, low: float, high: float) -> tuple[Numeric | None, str]:
    """The rule, if the column is of any use, and what its owner should be told."""
    blank = np.isnan(values)
    seen = values[~blank] if blank.any() else values
    if not len(seen):
        return None, _EMPTY
    if math.isfinite(low) or math.isfinite(high):
        seen = np.clip(seen, low, high)
    least, most = float(seen.min()), float(seen.max())
    if (spread := most - least) <= max(_ROUNDING * max(-least, most), 1e-300):
        return None, _CONSTANT
    rough, total, squares = float(seen.mean()), 0.0, 0.0
    for first in range(0, len(seen), _CACHED_ROWS):
        # In units of the spread, so that tiny values do not square to zero.
        part = (seen[first : first + _CACHED_ROWS] - rough) * (1 / spread)
        total, squares = total + part.sum(), squares + np.square(part, out=part).sum()
    mean = rough + spread * total / len(seen)
    # Blanks add no deviation.
    scale = spread * math.sqrt((squares - total**2 / len(seen)) / len(values))
    lowest, highest = (float(limit) if math.isfinite(limit) else None for limit in (low, high))
    return Numeric(name=name, mean=float(mean), scale=scale, low=lowest, high=highest), ""


def fit_date(
    name: str, days: Floats, low: float, high: float, order: DateOrder | None
) -> tuple[Date | None, str]:
    scaled, note = fit_numeric(name, days, low, high)
    return Date(**scaled.model_dump(exclude={"kind"}), order=order) if scaled else None, note


def fit_categorical(
    name: str, codes: Integers, spellings: Sequence[str | None], min_rows: int
) -> tuple[Categorical | None, str]:
    """The rule, if the column is of any use, and what its owner should be told."""
    rows = np.bincount(codes, minlength=len(spellings)).tolist()
    if rows.count(1) > max(0.99 * len(codes), 10 * MAX_CATEGORIES):
        return None, _UNIQUE  # without folding each of a million names
    counts, labels = _tally([(text, n) for text, n in zip(spellings, rows, strict=True) if n])
    if len(counts) == 1:
        return None, _EMPTY if "" in counts else _CONSTANT
    if len(counts) > 0.9 * len(codes):
        return None, _UNIQUE
    rare = sorted(key for key in counts if counts[key] < min_rows)
    groups = [(labels[key], [key]) for key in sorted(counts) if counts[key] >= min_rows]
    unseen, note = None, ""
    some = "1 category" if len(rare) == 1 else f"{len(rare):,} categories"
    if rare and sum(counts[key] for key in rare) >= min_rows:
        unseen, note = len(groups), f"has {some} of under {min_rows} rows, folded together"
        groups.append(("(other)", rare))
    elif rare and groups:
        note = f"has {some} of under {min_rows} rows, folded into the commonest"
        max(groups, key=lambda group: counts[group[1][0]])[1].extend(rare)
    if len(groups) < 2:
        return None, f"has too few categories of {min_rows} rows or more, so it is left out"
    if len(groups) > MAX_CATEGORIES:
        raise FedloomError(
            f"column `{name}` has over {MAX_CATEGORIES:,} categories; group them, or exclude it"
        )
    levels = tuple(
        Level(label=label, categories=tuple(keys), share=sum(counts[k] for k in keys) / len(codes))
        for label, keys in groups
    )
    return Categorical(name=name, levels=levels, unseen=unseen), note


def _tally(spellings: list[tuple[str | None, int]]) -> tuple[Counter[str], dict[str, str]]:
    """Each category's rows and commonest spelling, whatever the order of the rows."""
    merged: Counter[str] = Counter()
    for text, rows in spellings:
        merged[text or ""] += rows
    counts: Counter[str] = Counter()
    labels: dict[str, str] = {}
    for text, rows in sorted(merged.items(), key=lambda item: (-item[1], item[0])):
        key = category(text)
        counts[key] += rows
        labels.setdefault(key, text or "(blank)")
    return counts, labels

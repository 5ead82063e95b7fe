"""A party's weights, taken from standardised columns back to the units of its own file.

    its part of a score = intercept + Σ coefficient·number + Σ coefficient of the row's category

A date is its number of days since 1970, and a blank number is its column's mean. Categories are
measured from the average training row, as which a new one counts unless there is an "(other)".
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fedloom_algorithms.regression.model import ModelPart
from fedloom_core.arrays import Floats
from fedloom_core.data.encoding import Rule
from fedloom_core.data.rules import Categorical
from fedloom_core.spec.job import Job
from fedloom_core.store.models import Manifest

INTERCEPT = "(intercept)"
_SCHEMA = {
    **dict.fromkeys(["party", "column", "category", "class"], pl.String),
    **dict.fromkeys(["coefficient", "standardised", "mean"], pl.Float64),
    "unit": pl.String,
}


@dataclass(frozen=True)
class Term:
    """Its arrays have a value for each output."""

    column: str
    category: str | None
    coefficient: Floats
    standardised: Floats | None = None  # for one standard deviation of the encoded column
    mean: float | None = None  # for a category, its share of the training rows
    is_date: bool = False


@dataclass(frozen=True)
class Coefficients:
    terms: list[Term]  # the intercept comes last
    classes: list[str]  # one for each output, if there are several
    unit: str | None  # None where a host's lack a factor that only the guest knows

    @classmethod
    def of(cls, part: ModelPart, job: Job, guests: ModelPart | None = None) -> Coefficients:
        """With the guest's part too, a host's get the guest's unit and class names."""
        guests = part if part.response else guests
        weights, response = _in_label_units(part, guests), guests.response if guests else None
        terms, start, intercept = list[Term](), 0, weights[-1]
        for rule in part.encoding.columns:
            end = start + len(rule.feature_names)
            terms += _terms(rule, weights[start:end])
            start = end
        for term in terms:
            if term.category is None and term.mean is not None:
                intercept = intercept - term.mean * term.coefficient
        outputs = weights.shape[1]
        classes = response.classes if response else _numbered(outputs)
        recalibrated = job.algorithm == "logistic" and job.options.get("protocol") != "exact"
        rescaled = recalibrated or job.algorithm == "linear"
        return cls(
            [*terms, Term(INTERCEPT, None, intercept)],
            list(classes) if outputs > 1 else [],
            _unit(job.algorithm, outputs) if response or not rescaled else None,
        )


def as_frame(folders: list[Path]) -> pl.DataFrame:
    """Of the parts in these folders: a row for each term and output."""
    parts, job = [ModelPart.load(folder) for folder in folders], Manifest.load(folders[0]).trained
    guests, rows = next((part for part in parts if part.response), None), []
    for part in parts:
        found = Coefficients.of(part, job, guests)
        for term in found.terms:
            for k, name in enumerate(found.classes or [None]):
                standardised = None if term.standardised is None else term.standardised[k]
                numbers = term.coefficient[k], standardised, term.mean
                rows.append((part.party, term.column, term.category, name, *numbers, found.unit))
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def host_factor(guests: ModelPart) -> float:
    """What takes the hosts' coefficients to the guest's unit."""
    assert guests.response
    return guests.host_gain * (guests.response.unit if guests.response.kind == "linear" else 1)


def _in_label_units(part: ModelPart, guests: ModelPart | None) -> Floats:
    weights, response = np.array(part.weights), part.response
    if not response:
        return weights * host_factor(guests) if guests else weights
    if response.kind == "linear":
        weights *= response.unit
        weights[-1] += response.shift
    elif response.kind == "poisson":
        weights[-1] += response.shift + math.log(response.unit)
    return weights


def _terms(rule: Rule, weights: Floats) -> Iterator[Term]:
    if isinstance(rule, Categorical):
        shares = np.array([level.share for level in rule.levels])
        steps = weights / np.sqrt(shares * (1 - shares))[:, None]
        effects = steps - shares @ steps
        for level, effect, weight in zip(rule.levels, effects, weights, strict=True):
            yield Term(rule.name, level.label, effect, weight, level.share)
    else:
        yield Term(
            rule.name, None, weights[0] / rule.scale, weights[0], rule.mean, rule.kind == "date"
        )


def _numbered(outputs: int) -> list[str]:
    return [f"class {number}" for number in range(1, outputs + 1)]


def _unit(algorithm: str, outputs: int) -> str:
    if algorithm == "logistic":
        return "the log odds" if outputs == 1 else "the class's logit"
    return "the label" if algorithm == "linear" else "the log of the expected count"

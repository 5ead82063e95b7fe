"""A schema, from figures that can be added up across parties.

First the `vocabulary` of categories and classes, and then `sums`: for each number its count, sum
and sum of squares, and for each word its rows. They are exact integers, so no digit cancels.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.nn.form import MOST_CLASSES, Form
from fedloom_algorithms.nn.schema import Schema
from fedloom_algorithms.nn.source import Source
from fedloom_core.data.encoding import MAX_WIDTH, Encoding
from fedloom_core.data.rules import Categorical, Date, Level, Numeric, category
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError

SUM_BITS = 640
WORD_BYTES = 200
_UNIT = 1 << 240
_CLASS = -1
_ROWS_AT_ONCE = 4096

# The position of a text column, or _CLASS, and a category or class.
Word = tuple[int, str]


def vocabulary(train: Source, others: Source, form: Form, min_rows: int) -> set[Word]:
    """A category with few rows may be a person's name, so it is never spelt out."""
    words = {
        w for w, rows in _word_counts(train, form).items() if rows >= min_rows and w[0] != _CLASS
    }
    if form.task == "classes":
        words |= {
            (_CLASS, text) for rows in (train, others) for text in rows.spelt_labels() if text
        }
    return {word for word in words if len(word[1].encode()) <= WORD_BYTES}


def in_order(words: Iterable[Word]) -> list[Word]:
    """One spelling for each. Classes that are numbers go by their value."""
    spelt = {(column, text.casefold()): (column, text) for column, text in sorted(words)[::-1]}

    def rank(word: Word) -> tuple[int, float, str]:
        try:
            return (
                word[0],
                float(word[1]) if word[1][-1:].isdigit() else math.inf,
                word[1].casefold(),
            )
        except ValueError:
            return word[0], math.inf, word[1].casefold()

    return sorted(spelt.values(), key=rank)


def count_of_sums(form: Form, words: list[Word]) -> int:
    return 1 + len(words) + 3 * (_scaled_inputs(form) + (form.task == "amounts"))


def sums(train: Source, form: Form, words: list[Word]) -> list[int]:
    counts = _word_counts(train, form)
    moments = [moment for values in _numbers(train, form) for moment in _moments(values)]
    return [len(train), *(counts[column, text.casefold()] for column, text in words), *moments]


def schema(form: Form, words: list[Word], totals: list[int]) -> Schema:
    rows, counts = totals[0], dict(zip(words, totals[1:], strict=False))
    moments = [totals[k : k + 3] for k in range(1 + len(words), len(totals), 3)]
    found: dict[str, Any] = {}
    if form.task == "amounts":
        found["shift"], found["unit"] = _mean_and_scale(*moments.pop())
    classes = {text: count for (column, text), count in counts.items() if column == _CLASS}
    if form.task and not (found.get("unit") or 2 <= len(classes) <= MOST_CLASSES):
        has = f"over {MOST_CLASSES:,} classes" if len(classes) > 1 else "only one class or value"
        raise FedloomError(f"the label has {has}; check that `label` names the right column")
    if form.shape:
        scales = [_mean_and_scale(*each) for each in moments]
        found |= {"mean": [mean for mean, _ in scales], "scale": [s or 1 for _, s in scales]}
    else:
        found["encoding"] = _encoding(form, rows, moments, counts)
    return Schema(
        form=form, rows=rows, classes=tuple(classes), class_rows=tuple(classes.values()), **found
    )


def own_schema(train: Source, form: Form, min_rows: int) -> Schema:
    words = in_order(vocabulary(train, train, form, min_rows))
    return schema(form, words, sums(train, form, words))


def _scaled_inputs(form: Form) -> int:
    if not form.shape:
        return len(form.named("number") + form.named("date"))
    return {"columns": form.shape[0], "whole": 1, "none": 0}[form.scaling]


def _word_counts(source: Source, form: Form) -> Counter[Word]:
    counts: Counter[Word] = Counter()
    for column, name in enumerate(form.named("text")):
        assert isinstance(source.inputs, Table)
        for text, rows in Counter(source.inputs.texts(name)).items():
            counts[column, category(text)] += rows
    if form.task == "classes":
        counts.update((_CLASS, (text or "").casefold()) for text in source.spelt_labels())
    return counts


def _numbers(source: Source, form: Form) -> Iterator[NDArray[Any]]:
    if isinstance(source.inputs, Table):
        yield from map(source.inputs.numbers, form.named("number"))
        yield from map(source.inputs.dates, form.named("date"))
    elif form.scaling != "none":
        yield from source.inputs[:].T if form.scaling == "columns" else [source.inputs[:]]
    if form.task == "amounts":
        assert source.labels is not None
        if source.labels.dtype == object:
            raise FedloomError("its labels are text, and the others' are amounts; correct them")
        yield source.labels


def _moments(values: NDArray[Any]) -> list[int]:
    count, total, squares = 0, Fraction(0), Fraction(0)
    for first in range(0, len(values), _ROWS_AT_ONCE):
        part = values[first : first + _ROWS_AT_ONCE].astype(np.float64).ravel()
        if len(part := part[~np.isnan(part)]):
            mean = Fraction(float(part[0] + (part - part[0]).mean()))
            count, total = count + len(part), total + len(part) * mean
            squares += len(part) * mean**2 + Fraction(float(np.square(part - float(mean)).sum()))
    return [count, round(total * _UNIT), round(squares * _UNIT)]


def _mean_and_scale(count: int, total: int, squares: int, rows: int = 0) -> tuple[float, float]:
    """Blanks among the `rows` take the mean, and so add no deviation."""
    mean = Fraction(total, _UNIT * max(count, 1))
    deviations = Fraction(squares, _UNIT) - count * mean**2
    scale = math.sqrt(max(float(deviations), 0) / max(rows, count, 1))
    return float(mean), scale if scale > max(1e-14 * abs(mean), 1e-30) else 0.0


def _encoding(form: Form, rows: int, moments: list[list[int]], counts: dict[Word, int]) -> Encoding:
    rules: list[Numeric | Date | Categorical] = []
    scaled = form.named("number") + form.named("date")
    for name, (count, total, squares) in zip(scaled, moments, strict=True):
        mean, scale = _mean_and_scale(count, total, squares, rows)
        if scale:
            rule = Date if form.columns[name] == "date" else Numeric
            rules.append(rule(name=name, mean=mean, scale=scale))
    for column, name in enumerate(form.named("text")):
        held = {text: n for (k, text), n in counts.items() if k == column and 0 < n < rows}
        levels = [
            Level(label=t or "(blank)", categories=(t,), share=n / rows) for t, n in held.items()
        ]
        if levels and (rest := rows - sum(held.values())):
            other = Level(label="(other)", categories=(), share=rest / rows)
            rules.append(Categorical(name=name, levels=(*levels, other), unseen=len(levels)))
        elif levels:
            rules.append(Categorical(name=name, levels=tuple(levels)))
    encoding = Encoding(columns=tuple(rules))
    if not 0 < encoding.width <= MAX_WIDTH:
        raise FedloomError(
            f"the usable columns encode to {encoding.width:,} features, and must to between 1 and "
            f"{MAX_WIDTH:,}; check `features`, and that the parties name their columns alike"
        )
    return encoding

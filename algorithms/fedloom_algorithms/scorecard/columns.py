"""One party's columns on their way into a scorecard: fine bins, selection, and evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from fedloom_algorithms.blocks.axes import leverages
from fedloom_algorithms.blocks.histograms import Binned
from fedloom_algorithms.scorecard.merging import Counted, Grouping, merge
from fedloom_algorithms.scorecard.options import Options
from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.bins import Bins, Evidence, Groups, Ranges
from fedloom_core.data.encoding import Encoding, fit_bins
from fedloom_core.data.rules import category
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Override

HALF = 32  # a row counts as y·2³² + 1
_NO_INFORMATION = 1e-12


@dataclass(frozen=True)
class FineBins:
    binned: Binned
    fixed: list[bool]

    @classmethod
    def fit(
        cls,
        table: Table,
        names: list[str],
        overrides: Mapping[str, Override],
        most: int,
        fewest: int,
    ) -> tuple[FineBins, list[str]]:
        bins, notes = fit_bins(table, names, most, fewest)
        given = {table.find(name): override for name, override in overrides.items()}
        bins = [
            _overridden(rule, given[rule.name]) if rule.name in given else rule for rule in bins
        ]
        return cls(Binned.of(bins, table), [rule.name in given for rule in bins]), notes

    @property
    def ordered(self) -> list[bool]:
        return [rule.kind != "categorical" for rule in self.binned.bins]

    @property
    def everywhere(self) -> tuple[Integers, int, Integers]:
        """One histogram, of all rows and columns."""
        return np.zeros(len(self.binned.codes), np.int64), 1, np.arange(len(self.fixed))

    def counted(self, y: Floats) -> list[Counted]:
        sums = self.binned.sums(as_counts(y), *self.everywhere)[0, :, 0]
        return from_counts(sums, np.diff(self.binned.starts).tolist(), self.ordered, self.fixed)

    def without_loners(self, groups: Mapping[int, Sequence[int]], most: float) -> list[int]:
        """The columns among which no row stands alone: the groups' counts would show its label."""
        columns = sorted(groups)
        while columns and most < 1:
            blocks = [
                self._group_of(c, groups[c])[:, None] == np.unique(groups[c]) for c in columns
            ]
            x = np.hstack(blocks).astype(np.float64)
            leverage, parts = leverages(x - x.mean(axis=0))
            if leverage.max() <= most:
                break
            owners = np.repeat(columns, [block.shape[1] for block in blocks])
            columns.remove(owners[parts[leverage.argmax()].argmax()])
        return columns

    def encoding(self, chosen: Mapping[int, Grouping]) -> tuple[Encoding, list[str]]:
        rules, notes = [], []
        for column, bins in enumerate(self.binned.bins):
            if not (grouping := chosen.get(column)):
                notes.append(f"Column `{bins.name}` is not selected, so it is left out.")
                continue
            rows = np.bincount(self._group_of(column, grouping.groups)).tolist()
            fields = {"groups": grouping.groups, "rows": rows, "weights": grouping.weights}
            fields |= {"name": bins.name, "bins": bins, "information": grouping.information}
            rules.append(Evidence.model_validate(fields))
            if self.fixed[column] and len(set(grouping.groups[:-1])) < bins.size:
                why = "a bin needs enough rows, and some of each class"
                notes.append(f"Column `{bins.name}` has some of your bins merged: {why}.")
        return Encoding(columns=tuple(rules)), notes

    def _group_of(self, column: int, groups: Sequence[int]) -> Integers:
        return np.array(groups)[self.binned.codes[:, column]]


def as_counts(y: Floats) -> Integers:
    return (y.astype(np.int64)[:, None] << HALF) + 1


def from_counts(
    sums: Integers, sizes: Sequence[int], ordered: Sequence[bool], fixed: Sequence[bool]
) -> list[Counted]:
    columns = zip(np.split(sums, np.cumsum(sizes)[:-1]), ordered, fixed, strict=False)
    return [
        Counted(c % 2**HALF, c >> HALF, is_ordered, is_fixed) for c, is_ordered, is_fixed in columns
    ]


def select(
    columns: list[Counted], options: Options, guard_rows: int, least: int = 0
) -> dict[int, Grouping]:
    """Best first: those with enough information, and more if that leaves under `least`."""
    merged = [merge(column, guard_rows, options.min_bin_share) for column in columns]
    ranked = sorted(enumerate(merged), key=lambda item: -item[1].information)
    return {
        column: grouping
        for rank, (column, grouping) in enumerate(ranked)
        if grouping.information > _NO_INFORMATION
        and (grouping.information >= options.min_information or rank < least)
    }


def equations(selected: Mapping[int, Grouping]) -> int:
    """In the labels, that a host would get: one for each group but a column's last."""
    return sum(len(grouping.weights) - 1 for grouping in selected.values())


def _overridden(rule: Bins, override: Override) -> Bins:
    kind = {"numeric": float, "date": date, "categorical": list}[rule.kind]
    if not all(isinstance(item, kind) for item in override):
        like = {float: "[25, 40]", date: "[2024-12-31]", list: '[["north", "east"], ["south"]]'}
        raise FedloomError(
            "its owner's `bins` do not fit a column; correct them",
            detail=f"`{rule.name}` is {rule.kind}, so give a list like {like[kind]}.",
        )
    if isinstance(rule, Ranges):
        days = [(x - date(1970, 1, 1)).days if isinstance(x, date) else x for x in override]
        return rule.model_copy(update={"edges": tuple(sorted(set(np.array(days, float).tolist())))})
    return _regrouped(rule, [names for names in override if isinstance(names, list)])


def _regrouped(rule: Groups, named: list[list[str]]) -> Groups:
    """Categories that the owner does not name stay in the bins that they had."""
    given = [tuple(map(category, names)) for names in named]
    taken, known = (
        [key for keys in given for key in keys],
        {k for ks in rule.categories for k in ks},
    )
    if odd := [key for key in taken if key not in known or taken.count(key) > 1]:
        raise FedloomError(
            "its owner's `bins` repeat a category, or name one that no row has; correct them",
            detail=f"In `{rule.name}`: `{odd[0]}`.",
        )
    rest = {
        code: tuple(k for k in keys if k not in taken) for code, keys in enumerate(rule.categories)
    }
    left = [code for code, keys in rest.items() if keys]
    return Groups(
        name=rule.name,
        labels=(*(rule.labels[code] for code in left), *("; ".join(names) for names in named)),
        categories=(*(rest[code] for code in left), *given),
        unseen=left.index(rule.unseen) if rule.unseen in left else None,
    )

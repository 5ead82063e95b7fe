"""What only trees have to show: their course, and which parties and columns mattered."""

from collections import defaultdict

from fedloom_algorithms.blocks.overview import course
from fedloom_algorithms.trees.model import TreesPart
from fedloom_core.report.exhibits import Bar, Cell, Exhibit, Section, Table

_MOST_COLUMNS = 200


def importance(part: TreesPart) -> dict[str, object]:
    by_party = {"importance_by_party": _by_party(part)} if part.response else {}
    return {**by_party, "importance_by_column": _by_column(part)}


def sections(part: TreesPart, losses: list[float]) -> list[Section]:
    if not part.response:
        why = "Shares of this party's cuts. Only the guest knows their gains."
        return [Section("Importance", [_table("Column", _by_column(part), why)])]
    loss = "log loss" if part.response.classes else "half squared error, on the scaled label"
    chart = course("Loss", "Tree", "Loss", {"Together": losses}, f"The fitted rows' mean {loss}.")
    kept = f"The model keeps {len(part.forest.trees):,} of the {len(losses):,} trees grown."
    tables: list[Exhibit] = [
        _table("Party", _by_party(part), "Shares of the gain of all cuts."),
        _table("Column", _by_column(part), "The same, for this party's columns."),
    ]
    return [Section("Training", [chart], kept), Section("Importance", tables)]


def _by_party(part: TreesPart) -> dict[str, float]:
    gains = dict.fromkeys([part.guest, *part.hosts], 0.0)
    for fork in (fork for tree in part.forest.trees for fork in tree.forks.values()):
        gains[fork.party] += fork.gain
    return _shares(gains, sum(gains.values()))


def _by_column(part: TreesPart) -> dict[str, float]:
    forest, weights = part.forest, defaultdict[str, float](float)
    forks = [fork for tree in forest.trees for fork in tree.forks.values()]
    gains = {fork.cut: fork.gain for fork in forks if fork.party == part.party}
    for number, cut in enumerate(forest.cuts):
        weights[forest.bins[cut.column].name] += gains.get(number, 1)
    return _shares(weights, sum(fork.gain for fork in forks) or len(forest.cuts))


def _shares(weights: dict[str, float], total: float) -> dict[str, float]:
    return {n: weights[n] / (total or 1) for n in sorted(weights, key=lambda n: -weights[n])}


def _table(what: str, shares: dict[str, float], caption: str) -> Table:
    longest = max(shares.values(), default=0)
    rows: list[list[Cell]] = [[name, Bar(share, longest)] for name, share in shares.items()]
    return Table(f"By {what.lower()}", [what, "Share"], rows[:_MOST_COLUMNS], caption)

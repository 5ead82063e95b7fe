"""A party's part of the points table, as a file and in its report."""

from pathlib import Path
from typing import Any

import numpy as np

from fedloom_algorithms.scorecard.model import Card
from fedloom_core.data.bins import Evidence
from fedloom_core.data.writer import write_csv
from fedloom_core.report.exhibits import Bar, Cell, Section, Table
from fedloom_core.store.files import replacing

FILE = "points.csv"
Line = tuple[str, str, str, float, float, float, float]
_HEADINGS = ("column", "code", "bin", "rows", "woe", "iv", "points")


def write_points(card: Card, folder: Path) -> None:
    cells = list(zip(*_lines(card), strict=True))
    columns: list[Any] = [*cells[:3], *(np.array(numbers) for numbers in cells[3:])]
    with replacing(folder / FILE) as path:
        write_csv(path, dict(zip(_HEADINGS, columns, strict=True)))


def section(card: Card) -> Section:
    lines = [line for line in _lines(card) if line[1]]
    longest = max((abs(line[-1]) for line in lines), default=0)
    rows: list[list[Cell]] = [
        [name, *[code] * (not card.response), label, int(count), woe, iv, Bar(points, longest)]
        for name, code, label, count, woe, iv, points in lines
    ]
    headings = [
        "Column",
        *["Reason code"] * (not card.response),
        "Bin",
        "Rows",
        "WoE",
        "IV",
        "Points",
    ]
    lead = f"Only those of {card.party}: each party keeps its own."
    if card.response:
        lead += f" A row starts with {_base(card):,.1f} points, and adds every party's."
    caption = "More points are further from the positive class. A value in no bin gets 0."
    return Section(
        "Points", [Table("By column, most informative first", headings, rows, caption)], lead
    )


def _lines(card: Card) -> list[Line]:
    lines: list[Line] = []
    if card.response:
        lines.append(("(base)", "", "", np.nan, np.nan, np.nan, _base(card)))
    for column, rule in sorted(enumerate(card.columns), key=lambda item: -item[1].information):
        for group, points in enumerate(card.points(column).tolist()):
            figures = float(rule.rows[group]), rule.weights[group], rule.information, points
            lines.append((rule.name, card.code(column), _label(rule, group), *figures))
    return lines


def _base(card: Card) -> float:
    assert card.response and card.response.points
    return card.response.points[0] + card.points_per_unit * card.weights[-1][0]


def _label(rule: Evidence, group: int) -> str:
    bins = [code for code, its_group in enumerate(rule.groups[:-1]) if its_group == group]
    parts = [rule.bins.label(bins)] if bins else []
    return "; ".join(parts + ["(blank)"] * (rule.groups[-1] == group))

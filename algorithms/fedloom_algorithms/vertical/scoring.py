"""Scoring a table with a model's parts: an alignment, and one answer from each host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.vertical.part import StoredPart, Verdict
from fedloom_core.arrays import Integers
from fedloom_core.data.table import Table
from fedloom_core.link.link import Link
from fedloom_core.link.steps import HOST
from fedloom_core.runtime.seat import Seat

_ROWS_AT_ONCE = 1 << 16


def prepared(part: StoredPart, table: Table) -> NDArray[Any]:
    """In pieces, so that a large table is never encoded whole."""
    starts = range(0, len(table) or 1, _ROWS_AT_ONCE)
    return np.concatenate([part.prepare(table.part(slice(k, k + _ROWS_AT_ONCE))) for k in starts])


async def ask_hosts(link: Link, part: StoredPart, own: NDArray[Any]) -> Verdict:
    verdicts = [
        part.combine(own[k : k + _ROWS_AT_ONCE], await link.scope(k).gather(part.ANSWER))
        for k in range(0, len(own) or 1, _ROWS_AT_ONCE)
    ]
    reasons = [row for verdict in verdicts for row in verdict.reasons or ()]
    return Verdict(np.concatenate([verdict.z for verdict in verdicts]), reasons or None)


async def answer_guest(link: Link, part: StoredPart, own: NDArray[Any]) -> None:
    for k in range(0, len(own) or 1, _ROWS_AT_ONCE):
        scope, rows = link.scope(k), own[k : k + _ROWS_AT_ONCE]
        seeds = {peer: scope.seed_with(peer) for peer in link.peers(HOST)}
        await scope.send(part.ANSWER, part.answer(rows, [True] * len(rows), seeds))


async def guest_scores(
    link: Link,
    seat: Seat,
    part: StoredPart,
    table: Table,
    align: str = "align",
    score: str = "score",
) -> tuple[Integers, Verdict]:
    """The rows that all parties have, and their total scores."""
    own = prepared(part, table)
    rows = await matched_rows(link, seat, table.id_column, required=False, stage=align)
    with seat.stage(link, score, f"scoring {len(rows):,} rows") as scope:
        return rows, await ask_hosts(scope, part, own[rows])


async def answer_with_scores(
    link: Link,
    seat: Seat,
    part: StoredPart,
    table: Table,
    align: str = "align",
    score: str = "score",
) -> int:
    for rule in part.inputs():
        table.find(rule.name)
    rows = await matched_rows(link, seat, table.id_column, required=False, stage=align)
    with seat.stage(link, score, f"scoring {len(rows):,} rows") as scope:
        await answer_guest(scope, part, prepared(part, table.take(rows)))
    return len(rows)

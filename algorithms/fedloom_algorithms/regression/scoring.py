"""Scoring rows: hosts send the sum of their parts Xₚwₚ, and the guest adds its own."""

import numpy as np

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.secure_sum import collect, contribute
from fedloom_algorithms.regression.model import ModelPart
from fedloom_algorithms.regression.steps import HOST_SCORES
from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.table import Table
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Seat

_SCORE_BITS = 32


async def send_scores(link: Link, scores: Floats) -> None:
    await contribute(link, HOST_SCORES, scores.ravel().tolist(), _SCORE_BITS)


async def host_scores(link: Link, outputs: int) -> Floats:
    sums = np.array(await collect(link, HOST_SCORES), np.float64)
    return sums.reshape(-1, outputs) / 2.0**_SCORE_BITS


async def guest_scores(
    link: Link,
    seat: Seat,
    part: ModelPart,
    table: Table,
    align: str = "align",
    score: str = "score",
) -> tuple[Integers, Floats]:
    """The rows that all parties have, and their total scores."""
    assert part.response
    own = part.scores(part.encoding.encode(table)) + part.response.offset(table)
    rows = await matched_rows(link, seat, table.ids, required=False, stage=align)
    with seat.stage(link, score, f"scoring {len(rows):,} rows") as scope:
        return rows, own[rows] + part.host_gain * await host_scores(scope, own.shape[1])


async def answer_with_scores(
    link: Link,
    seat: Seat,
    part: ModelPart,
    table: Table,
    align: str = "align",
    score: str = "score",
) -> int:
    for rule in part.encoding.columns:
        table.find(rule.name)
    rows = await matched_rows(link, seat, table.ids, required=False, stage=align)
    with seat.stage(link, score, f"scoring {len(rows):,} rows") as scope:
        await send_scores(scope, part.scores(part.encoding.encode(table.take(rows))))
    return len(rows)

"""Alignment as a stage of a job: finding the rows whose ids the parties share."""

import asyncio

import numpy as np
import polars as pl

from fedloom_algorithms.blocks import assisted, diffie_hellman
from fedloom_algorithms.blocks.declaration import MATCHING, OWNER_TOLD, is_assisted
from fedloom_core.arrays import Integers
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST
from fedloom_core.runtime.checkpoints import basis
from fedloom_core.runtime.seat import Seat
from fedloom_protos.v1.bodies_pb2 import Signal


async def matched_rows(
    link: Link, seat: Seat, ids: list[str] | pl.Series, required: bool, stage: str = "align"
) -> Integers:
    """This party's rows that all have, sorted by id: an order that all know already."""
    column = pl.Series(ids, dtype=pl.String)
    rows = await shared_rows(link, seat, column, stage)
    if required and not len(rows):
        await _give_up(link.scope(stage), seat)
    by_id = await asyncio.to_thread(lambda: column.gather(rows).arg_sort().to_numpy())
    return rows.take(by_id)


async def shared_rows(link: Link, seat: Seat, ids: pl.Series, stage: str = "align") -> Integers:
    """The same rows, in this party's own order. `link` is the job's own, with no scope."""
    with seat.stage(link, stage, f"matching {len(ids):,} ids") as scope:
        if kept := await seat.checkpoints.recall(scope, based_on := basis(ids.hash().to_numpy())):
            rows = kept["rows"]
        else:
            rows = np.sort(await _intersect(link, seat, ids, stage))
            await seat.checkpoints.keep(scope, based_on, rows=rows)
        seat.progress(scope, f"{len(rows):,} of {len(ids):,} ids matched{' before' * bool(kept)}")
    if not len(rows):
        seat.tell(
            f"No ids matched. Your ids look like `{ids[0]}`; they are compared as exact text."
        )
    return rows


async def _intersect(link: Link, seat: Seat, ids: pl.Series, stage: str) -> Integers:
    if not is_assisted(seat.job):
        return await diffie_hellman.intersect(link.scope(stage), ids, seat.executor)
    if link.role is GUEST:
        await link.lead(MATCHING, stage)
    return await assisted.intersect(link.scope(stage), ids, seat.executor)


async def _give_up(link: Link, seat: Seat) -> None:
    # A failure stops every worker, so it waits until each has told its owner.
    await link.send(OWNER_TOLD, Signal())
    await link.gather(OWNER_TOLD)
    raise FedloomError(
        f"no id is shared by {' and '.join(seat.job.parties)}; check that each names the right "
        "`id` column, and spells its ids alike (`7`, `007` and `7.0` all differ)"
    )

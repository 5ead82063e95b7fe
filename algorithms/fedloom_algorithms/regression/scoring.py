"""Scoring rows: hosts send the sum of their parts Xₚwₚ, and the guest adds its own."""

import numpy as np

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.secure_sum import collect, contribute
from fedloom_algorithms.regression.model import ModelPart
from fedloom_algorithms.regression.steps import HOST_SCORES
from fedloom_core.arrays import Floats
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST, HOST
from fedloom_core.runtime.seat import Report, Seat, results_folder
from fedloom_core.store.files import replacing

_SCORE_BITS = 32


async def send_scores(link: Link, scores: Floats) -> None:
    await contribute(link, HOST_SCORES, scores.ravel().tolist(), _SCORE_BITS)


async def host_scores(link: Link, outputs: int) -> Floats:
    sums = np.array(await collect(link, HOST_SCORES), np.float64)
    return sums.reshape(-1, outputs) / 2.0**_SCORE_BITS


async def guest(link: Link, seat: Seat) -> Report:
    part, table = _own_part(link, seat), seat.table
    assert part.response
    own = part.scores(part.encoding.encode(table)) + part.response.offset(table)
    rows = await matched_rows(link, seat, table.ids, required=False)
    with seat.stage(link, "score", f"scoring {len(rows):,} rows") as scope:
        z = np.full(own.shape, np.nan)
        z[rows] = own[rows] + part.host_gain * await host_scores(scope, own.shape[1])
        lacking = " or ".join(part.hosts)
        notes = [f"{lacking} lacks this id" if gap else None for gap in np.isnan(z[:, 0])]
        with replacing(seat.results / "scores.csv") as path:
            noted = {"note": notes} if any(notes) else {}
            write_csv(path, {"id": table.ids, **part.response.columns(z), **noted})
    return Report(rows=len(rows), facts={"unmatched_rows": len(table) - len(rows)})


async def host(link: Link, seat: Seat) -> Report:
    part = _own_part(link, seat)
    for rule in part.encoding.columns:
        seat.table.find(rule.name)
    rows = await matched_rows(link, seat, seat.table.ids, required=False)
    with seat.stage(link, "score", f"scoring {len(rows):,} rows") as scope:
        await send_scores(scope, part.scores(part.encoding.encode(seat.table.take(rows))))
    return Report(rows=len(rows))


def _own_part(link: Link, seat: Seat) -> ModelPart:
    """Another guest has no right to these scores; with a host fewer, the sum would show more."""
    assert seat.job.trained_by
    part = ModelPart.load(results_folder(seat.node_folder, seat.job.trained_by))
    expected = seat.job.trained_by, link.name, link.members(GUEST)[0], link.members(HOST)
    if (part.job, part.party, part.guest, part.hosts) != expected:
        raise FedloomError(
            "its part of the model comes from another job, or was trained with other parties; "
            "score with the parts and the parties of one training"
        )
    return part

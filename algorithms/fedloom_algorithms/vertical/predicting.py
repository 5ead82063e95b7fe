"""Jobs with a stored model: scoring new rows, and measuring it on later labels."""

import numpy as np

from fedloom_algorithms.blocks.drift import stability_index
from fedloom_algorithms.blocks.seals import own_part
from fedloom_algorithms.vertical.guest_rows import labelled_rows
from fedloom_algorithms.vertical.part import StoredPart, Verdict
from fedloom_algorithms.vertical.scoring import answer_with_scores, guest_scores
from fedloom_core.arrays import Integers
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing


async def host(link: Link, seat: Seat, kind: type[StoredPart]) -> Report:
    part = kind.load((await own_part(link, seat))[0])
    return Report(await answer_with_scores(link, seat, part, seat.table))


async def predict(link: Link, seat: Seat, kind: type[StoredPart]) -> Report:
    (folder, manifest), table = await own_part(link, seat), seat.table
    part, note = kind.load(folder), "lacks this id"
    assert part.response
    z = np.full((len(table), part.response.family.outputs), np.nan)
    if seat.job.fallback:
        z, note = part.scores_alone(table), f"{note}, so this is {seat.name}'s own model"
    rows, verdict = await guest_scores(link, seat, part, table)
    together, reasons = verdict.z, _reason_columns(verdict, rows, len(table))
    z[rows], notes = together, np.full(len(table), f"{' or '.join(part.hosts)} {note}", object)
    notes[rows] = None
    with replacing(seat.results / "scores.csv") as path:
        noted = {"note": notes.tolist()} if len(rows) < len(table) else {}
        write_csv(path, {"id": table.ids, **part.response.columns(z), **reasons, **noted})
    drift = stability_index(manifest.deciles, part.response.columns(together))
    return Report(len(rows), facts={"unmatched_rows": len(table) - len(rows), "drift": drift})


async def evaluate(link: Link, seat: Seat, kind: type[StoredPart]) -> Report:
    folder, manifest = await own_part(link, seat)
    response = (part := kind.load(folder)).response
    assert response
    labelled = labelled_rows(seat, seat.table, bool(response.classes))
    own = labelled.as_classes(response.classes).labelled()
    if lost := len(labelled.y) - len(own.y):
        seat.tell(f"Rows whose class the model lacks are left out: {lost:,}.")
    if not len(own.y):
        raise FedloomError("no row has a class that the model knows; spell them as in training")
    rows, verdict = await guest_scores(link, seat, part, own.table)
    if not len(rows):
        raise FedloomError(
            "none of its labelled rows has an id that all parties have; check the ids"
        )
    matched, z = own.take(rows), verdict.z
    metrics = {
        "validation": response.measure(matched.y, z),
        "alone": response.measure(matched.y, part.scores_alone(matched.table)),
    }
    drift = stability_index(manifest.deciles, response.columns(z))
    return Report(len(rows), metrics, {"unmatched_rows": len(own.y) - len(rows), "drift": drift})


def _reason_columns(verdict: Verdict, rows: Integers, count: int) -> dict[str, list[str | None]]:
    most = max(map(len, verdict.reasons or ()), default=0)
    columns: list[list[str | None]] = [[None] * count for _ in range(most)]
    for row, reasons in zip(rows.tolist(), verdict.reasons or (), strict=False):
        for column, reason in zip(columns, reasons, strict=False):
            column[row] = reason
    return {f"reason_{rank}": column for rank, column in enumerate(columns, 1)}

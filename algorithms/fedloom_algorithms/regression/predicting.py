"""Jobs with a stored model: scoring new rows, and measuring it on later labels."""

import numpy as np

from fedloom_algorithms.blocks.drift import stability_index
from fedloom_algorithms.blocks.seals import own_part
from fedloom_algorithms.regression.guest_rows import labelled_rows
from fedloom_algorithms.regression.model import ModelPart
from fedloom_algorithms.regression.scoring import answer_with_scores, guest_scores
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing


async def host(link: Link, seat: Seat) -> Report:
    part = ModelPart.load((await own_part(link, seat))[0])
    return Report(await answer_with_scores(link, seat, part, seat.table))


async def predict(link: Link, seat: Seat) -> Report:
    (folder, manifest), table = await own_part(link, seat), seat.table
    part, note = ModelPart.load(folder), "lacks this id"
    assert part.response
    z = np.full((len(table), part.response.family.outputs), np.nan)
    if seat.job.fallback:
        z, note = part.scores_alone(table), f"{note}, so this is {seat.name}'s own model"
    rows, together = await guest_scores(link, seat, part, table)
    z[rows], notes = together, np.full(len(table), f"{' or '.join(part.hosts)} {note}", object)
    notes[rows] = None
    with replacing(seat.results / "scores.csv") as path:
        noted = {"note": notes.tolist()} if len(rows) < len(table) else {}
        write_csv(path, {"id": table.ids, **part.response.columns(z), **noted})
    drift = stability_index(manifest.deciles, part.response.columns(together))
    return Report(len(rows), facts={"unmatched_rows": len(table) - len(rows), "drift": drift})


async def evaluate(link: Link, seat: Seat) -> Report:
    folder, manifest = await own_part(link, seat)
    part, labelled = ModelPart.load(folder), labelled_rows(seat, seat.table)
    response = part.response
    assert response
    own = labelled.as_classes(response.classes).labelled()
    if lost := len(labelled.y) - len(own.y):
        seat.tell(f"Rows whose class the model lacks are left out: {lost:,}.")
    if not len(own.y):
        raise FedloomError("no row has a class that the model knows; spell them as in training")
    rows, z = await guest_scores(link, seat, part, own.table)
    if not len(rows):
        raise FedloomError(
            "none of its labelled rows has an id that all parties have; check the ids"
        )
    matched = own.take(rows)
    metrics = {
        "validation": response.measure(matched.y, z),
        "alone": response.measure(matched.y, part.scores_alone(matched.table)),
    }
    drift = stability_index(manifest.deciles, response.columns(z))
    return Report(len(rows), metrics, {"unmatched_rows": len(own.y) - len(rows), "drift": drift})

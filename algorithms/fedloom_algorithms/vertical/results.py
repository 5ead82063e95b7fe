"""The end of a training: validation, scores, and figures to judge them by."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.blocks.overview import matched_counts, overview, together_and_alone
from fedloom_algorithms.blocks.parts import describe
from fedloom_algorithms.blocks.performance import Trial, performance
from fedloom_algorithms.vertical.guest_rows import Matched
from fedloom_algorithms.vertical.part import FILE, StoredPart
from fedloom_algorithms.vertical.scoring import answer_with_scores, guest_scores
from fedloom_core.arrays import Flags, Floats
from fedloom_core.data.table import Table
from fedloom_core.data.writer import write_csv
from fedloom_core.link.link import Link
from fedloom_core.report.exhibits import Section
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing


@dataclass(frozen=True)
class Trained:
    """What an algorithm has to show for one party."""

    part: StoredPart
    inputs: NDArray[Any]  # of the training rows, for the manifest's fingerprint
    sections: Callable[[], list[Section]]
    facts: dict[str, object] = field(default_factory=dict)


async def guest_results(link: Link, seat: Seat, ready: Matched, done: Trained, z: Floats) -> Report:
    """`z` has the matched rows' total scores."""
    part, split, response = done.part, ready.split, done.part.response
    assert response
    part.save(seat.results)
    data = ready.training.table.ids, [done.inputs, ready.training.y]
    stored = describe([FILE], list(part.inputs()), *data, response.columns(z))
    ids, order, z_train = ready.matched.table.ids, ready.rows, z[split.train]
    held, z_held, is_held = ready.matched.take(split.held_out), z[split.held_out], _marked(ready)
    if ready.later:
        found, later = await guest_scores(
            link, seat, part, ready.later.table, "rematch", "validate"
        )
        held, z_held = ready.later.take(found), later.z
        ids, order = ids + held.table.ids, np.append(order, ready.own_rows + found)
        z, is_held = np.vstack([z, z_held]), np.append(is_held, np.ones(len(found), bool))
    _write_scores(seat, ids, np.argsort(order), is_held, response.columns(z))

    metrics, z_alone = {"train": response.measure(ready.training.y, z_train)}, z_held
    if held_out := len(held.y):
        metrics["validation"] = response.measure(held.y, z_held)
        metrics["alone"] = response.measure(held.y, z_alone := part.scores_alone(held.table))
    facts = {"train_rows": len(split.train), "validation_rows": held_out, **done.facts}
    if response.classes:
        facts["classes"] = list(response.classes)
    if response.kind == "binary":
        facts["positive_class"] = response.classes[1]

    def sections() -> list[Section]:
        models, y = together_and_alone(seat.name), (held if held_out else ready.training).y
        judged = zip(models.values(), [z_held, z_alone] if held_out else [z_train], strict=False)
        predictions = {name: response.predict(scores) for name, scores in judged}
        caption = f"Alone, {seat.name} has only its own columns, but also its unmatched rows."
        return [
            overview(matched_counts(len(split.train), held_out), metrics, models, caption),
            performance(Trial(y, predictions, response.classes, bool(held_out))),
            *done.sections(),
        ]

    return Report(len(ids), metrics, facts, stored, sections)


async def host_results(
    link: Link, seat: Seat, training: Table, rows: int, done: Trained, later: Table | None
) -> Report:
    done.part.save(seat.results)
    if later is not None:
        rows += await answer_with_scores(link, seat, done.part, later, "rematch", "validate")

    def sections() -> list[Section]:
        why = "A host sees no labels and no loss, so the model's figures are in the guest's report."
        return [overview({"Rows matched": rows}, {}, {}, why), *done.sections()]

    stored = describe([FILE], list(done.part.inputs()), training.ids, [done.inputs])
    return Report(rows, facts=done.facts, part=stored, sections=sections)


def _marked(ready: Matched) -> Flags:
    is_held = np.zeros(len(ready.rows), bool)
    is_held[ready.split.held_out] = True
    return is_held


def _write_scores(
    seat: Seat, ids: list[str], order: NDArray[Any], is_held: Flags, scores: dict[str, Floats]
) -> None:
    with replacing(seat.results / "scores.csv") as path:
        write_csv(
            path,
            {
                "id": [ids[row] for row in order.tolist()],
                "split": np.where(is_held[order], "validation", "train").tolist(),
                **{name: column[order] for name, column in scores.items()},
            },
        )

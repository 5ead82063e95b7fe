"""What the guest's owner gets from a training job: scores, and figures to judge them by."""

import numpy as np

from fedloom_algorithms.regression.labels import Sample
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.response import Response
from fedloom_algorithms.regression.trainer import Trainer
from fedloom_algorithms.regression.training import Split
from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.writer import write_csv
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing


def write_scores(
    seat: Seat, matched: Sample, order: Integers, split: Split, scores: dict[str, Floats]
) -> None:
    held_out = np.isin(order, split.held_out)
    with replacing(seat.results / "scores.csv") as path:
        write_csv(
            path,
            {
                "id": matched.table.take(order).ids,
                "split": np.where(held_out, "validation", "train").tolist(),
                **{name: column[order] for name, column in scores.items()},
            },
        )


def report(
    seat: Seat,
    options: Options,
    trainer: Trainer,
    response: Response,
    matched: Sample,
    split: Split,
    z: Floats,
    alone: Floats,
) -> Report:
    metrics = {"train": response.measure(matched.y[split.train], z[split.train])}
    if len(split.held_out):
        metrics["validation"] = response.measure(matched.y[split.held_out], z[split.held_out])
        metrics["alone"] = response.measure(matched.y[split.held_out], alone)
    facts: dict[str, object] = {
        "train_rows": len(split.train),
        "validation_rows": len(split.held_out),
        "losses": trainer.losses,
    }
    if not options.descends:
        facts["converged"] = trainer.converged
        if not trainer.converged:
            passes = len(trainer.losses)
            seat.tell(
                f"Training stopped after {passes} passes, unconverged; raise `epochs` or `l2`."
            )
    if response.classes:
        facts["classes"] = list(response.classes)
    if response.kind == "binary":
        facts["positive_class"] = response.classes[1]
    return Report(len(matched.y), metrics, facts)


def host_report(seat: Seat, rows: int) -> Report:
    return Report(rows)

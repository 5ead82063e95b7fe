"""What an owner gets from a training job: scores, and figures to judge them by."""

import numpy as np

from fedloom_algorithms.blocks.overview import matched_counts, overview, together_and_alone
from fedloom_algorithms.blocks.performance import Trial, performance
from fedloom_algorithms.regression import review
from fedloom_algorithms.regression.labels import Sample
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.response import Response
from fedloom_algorithms.regression.trainer import Trainer
from fedloom_algorithms.regression.training import Split
from fedloom_core.arrays import Floats, Integers
from fedloom_core.data.writer import write_csv
from fedloom_core.report.exhibits import Section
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

    def sections() -> list[Section]:
        models, held_out = together_and_alone(seat.name), bool(len(split.held_out))
        rows = split.held_out if held_out else split.train
        judged = zip(models.values(), [z[rows], alone] if held_out else [z[rows]], strict=False)
        predictions = {name: response.predict(scores) for name, scores in judged}
        counts = matched_counts(len(split.train), len(split.held_out))
        caption = f"Alone, {seat.name} has only its own columns, but also its unmatched rows."
        return [
            overview(counts | {"Rows matched": len(matched.y)}, metrics, models, caption),
            performance(Trial(matched.y[rows], predictions, response.classes, held_out)),
            review.training(options, response, trainer.losses, trainer.converged),
            review.coefficients(seat),
        ]

    return Report(len(matched.y), metrics, facts, sections=sections)


def host_report(seat: Seat, rows: int) -> Report:
    def sections() -> list[Section]:
        why = "A host sees no labels and no loss, so the model's figures are in the guest's report."
        return [overview({"Rows matched": rows}, {}, {}, why), review.coefficients(seat)]

    return Report(rows, sections=sections)

"""The guest's side of a training job."""

from dataclasses import replace

import numpy as np
import polars as pl

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.parts import describe
from fedloom_algorithms.regression import local_fit
from fedloom_algorithms.regression.alone import fit_alone
from fedloom_algorithms.regression.guest_rows import GuestRows, Prepared
from fedloom_algorithms.regression.labels import Sample
from fedloom_algorithms.regression.model import FILE, ModelPart, apply
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.results import report, write_scores
from fedloom_algorithms.regression.scoring import guest_scores, host_scores
from fedloom_algorithms.regression.split import Split
from fedloom_algorithms.regression.steps import CLEARED, TERMS, WIDTH
from fedloom_algorithms.regression.training import train
from fedloom_core.data.reader import table_of
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.bodies_pb2 import Signal


async def guest(link: Link, seat: Seat, given: GuestRows, options: Options) -> Report:
    rows = await matched_rows(link, seat, given.own.table.ids, required=True)

    with seat.stage(link, "prepare", "encoding columns and checking guards") as scope:
        ready = Prepared.of(seat, given, rows, options)
        matched, split, training = ready.matched, ready.split, ready.training
        response, encoding, terms = ready.response, ready.encoding, ready.terms
        await scope.send(TERMS, terms)
        seat.tell(*ready.notes)
        x, offset = encoding.encode(matched.table), response.offset(matched.table)
        own = (known := ready.own.labelled()).take(Split.of(known.table.ids, options).train)
        alone = fit_alone(own, given.names, response, terms)
        if later := given.later and given.later.as_classes(response.classes).labelled():
            encoding.encode(later.table)  # a fault in it must not wait until after training
        widths = {host: width.value for host, width in (await scope.gather(WIDTH)).items()}
        ready.guard.check_batches(training.y, split.batches, max(widths.values()))
        ready.guard.check_history(seat, training.table.ids, training.y, split.batches, widths)
        await scope.send(CLEARED, Signal())

    targets = response.targets(training)
    trainer = await train(link, seat, options, terms, x[split.train], targets, split)

    with seat.stage(link, "score", f"scoring {len(rows):,} rows") as scope:
        weights, gain = trainer.column_weights, 1.0
        z = apply(weights, x) + offset + await host_scores(scope, terms.outputs)
        if response.kind == "binary" and options.protocol != "exact":
            gain, shift = local_fit.calibration(z[split.train], response.family, targets)
            z, weights = gain * z + shift, gain * weights
            weights[-1] += shift
        its_own = {"response": response, "host_gain": gain, "alone": alone}
        part = ModelPart.of(link, seat.job_id, encoding, weights).model_copy(update=its_own)
        part.save(seat.results)
    data = training.table.ids, [x[split.train], training.y]
    stored, held_out = (
        describe([FILE], encoding, *data, response.columns(z)),
        matched.take(split.held_out),
    )

    if later:
        found, more = await guest_scores(link, seat, part, later.table, "rematch", "validate")
        held_out, z = later.take(found), np.vstack([z, more])
        split = replace(split, held_out=len(rows) + np.arange(len(found)))
        matched, rows = _stacked(matched, held_out), np.append(rows, len(given.own.y) + found)
    write_scores(seat, matched, np.argsort(rows), split, response.columns(z))
    z_alone = part.scores_alone(held_out.table)
    return replace(
        report(seat, options, trainer, response, matched, split, z, z_alone), part=stored
    )


def _stacked(first: Sample, second: Sample) -> Sample:
    """Their ids and labels only."""
    table = table_of(pl.DataFrame({"id": first.table.ids + second.table.ids}), "id", "")
    return Sample(table, np.append(first.y, second.y), first.classes)

"""The guest's side of a training job."""

from dataclasses import replace

import numpy as np

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.label_guard import LabelGuard, check_size
from fedloom_algorithms.blocks.parts import describe
from fedloom_algorithms.regression import local_fit
from fedloom_algorithms.regression.alone import fit_alone
from fedloom_algorithms.regression.labels import Sample
from fedloom_algorithms.regression.model import FILE, ModelPart, apply
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.response import Response
from fedloom_algorithms.regression.results import report, write_scores
from fedloom_algorithms.regression.scoring import host_scores
from fedloom_algorithms.regression.steps import CLEARED, TERMS, WIDTH
from fedloom_algorithms.regression.training import Split, train
from fedloom_core.data.encoding import fit_encoding
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.runtime.offered import feature_names
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.bodies_pb2 import Signal
from fedloom_protos.v1.regression_pb2 import Terms


async def guest(link: Link, seat: Seat, options: Options) -> Report:
    names, own = feature_names(seat.table, seat.party, seat.offer), _labelled_rows(seat)
    rows = await matched_rows(link, seat, own.table.ids, required=True)

    with seat.stage(link, "prepare", "encoding columns and checking guards") as scope:
        limits, split = seat.offer.guards, Split.of(own.table.take(rows).ids, options)
        check_size(limits, own.y[rows], split.batches)
        own = own.with_classes_of(rows, seat.party.positive)
        _check_protocol_fits(own, options)
        matched = own.take(rows)
        training = matched.take(split.train)
        response = Response.fit(seat.job.algorithm, training, seat.party.exposure)
        encoding, notes = fit_encoding(
            training.table, names, min_category_rows=limits.min_category_rows
        )
        await scope.send(TERMS, terms := _terms(seat, response, options, encoding.width))
        seat.tell(*notes)
        x, offset = encoding.encode(matched.table), response.offset(matched.table)
        unheld = (known := own.labelled()).take(Split.of(known.table.ids, options).train)
        own_model, held_out = (
            fit_alone(unheld, names, response, terms),
            matched.take(split.held_out),
        )
        alone = own_model.scores(own_model.encoding.encode(held_out.table)) + offset[split.held_out]
        widths = {host: width.value for host, width in (await scope.gather(WIDTH)).items()}
        guard = LabelGuard(limits, own.classes)
        guard.check_batches(training.y, split.batches, max(widths.values()))
        guard.check_history(seat, training.table.ids, training.y, split.batches, widths)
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
        part = ModelPart.of(link, seat.job_id, encoding, weights)
        its_own = {"response": response, "host_gain": gain, "alone": own_model}
        part.model_copy(update=its_own).save(seat.results)
        write_scores(seat, matched, np.argsort(rows), split, response.columns(z))
    data = training.table.ids, [x[split.train], training.y]
    stored = describe([FILE], encoding, *data, response.columns(z))
    return replace(report(seat, options, trainer, response, matched, split, z, alone), part=stored)


def _labelled_rows(seat: Seat) -> Sample:
    assert seat.party.label is not None
    own = Sample.read(seat.table, seat.party.label, seat.job.algorithm).labelled()
    if not len(own.y):
        raise FedloomError(f"column `{seat.party.label}` is empty; name the one with the labels")
    if blank := len(seat.table) - len(own.y):
        seat.tell(f"Rows with no label are left out: {blank:,}.")
    return own


def _check_protocol_fits(sample: Sample, options: Options) -> None:
    if len(sample.classes) > 2 and options.protocol != "exact":
        raise FedloomError(
            f"the label has more than two classes, which `{options.protocol}` cannot fit; "
            'set protocol = "exact" under [options], which needs an independent coordinator'
        )


def _terms(seat: Seat, response: Response, options: Options, width: int) -> Terms:
    return Terms(
        family=response.kind,
        outputs=response.family.outputs,
        penalty=response.penalty(options.l2),
        min_category_rows=seat.offer.guards.min_category_rows,
        max_leverage=seat.offer.guards.max_leverage,
        guest_width=width,
    )

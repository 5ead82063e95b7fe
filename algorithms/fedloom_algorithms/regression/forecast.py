"""`fedloom check` for regression: the roles' own preparation, and what training would take."""

import math
from typing import Any

from fedloom_algorithms.blocks.foresight import ENCRYPTION_SECONDS, mark_uses, paillier_pace
from fedloom_algorithms.regression.columns import check_enough
from fedloom_algorithms.regression.exact.veil import PADDED_ROWS
from fedloom_algorithms.regression.guest import encoding_of, terms_for
from fedloom_algorithms.regression.host import guarded_encoding
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.sampling import sample_size
from fedloom_algorithms.vertical.declaration import Training
from fedloom_algorithms.vertical.forecast import Rehearsal
from fedloom_core.runtime.forecast import Forecast, Seats
from fedloom_core.spec.offer import Guards
from fedloom_protos.v1.regression_pb2 import Terms

# Seconds on two cores, at a pace of 1. docs/performance.md checks them against whole jobs.
_SHARE_TERM, _SMALL_TERM, _VEILED_ROW = 2.6e-6, 1.7e-6, 1.5e-6
_SLOTS = 24
_USUAL_PASSES = {"exact": 18, "coordinated": 10, "two-party": 10}
_FULL_PASSES_BESIDE_A_SAMPLE = 5


def foresee(seats: Seats, training: Training[Any]) -> Forecast:
    found, options, guest = (
        Rehearsal.of(seats, training),
        training.options,
        training.job.labelled[0],
    )
    forecast, widths = found.forecast, {}
    usual = Guards.parse({}, "")  # where the guest's are not at hand
    terms = Terms(
        outputs=1, min_category_rows=usual.min_category_rows, max_leverage=usual.max_leverage
    )
    if ready := found.guest:
        with forecast.parties[guest].trying():
            encoding, notes = encoding_of(ready, options)
            mark_uses(forecast.parties[guest], encoding, notes)
            terms = terms_for(ready, encoding, options)
    for name, (names, table, split) in found.hosts.items():
        with forecast.parties[name].trying():
            encoding, notes = guarded_encoding(seats[name], table, names, split, terms)
            mark_uses(forecast.parties[name], encoding, notes)
            x = encoding.encode(table.take(split.train))
            check_enough(encoding, x, terms.outputs, seats[name].offer.guards)
            widths[name] = encoding.width
    if ready:
        with forecast.parties[guest].trying():
            widest = max(widths.values(), default=2)
            ready.guard.check_batches(ready.training.y, ready.split.batches, widest)
        widths[guest] = terms.guest_width + 1
    if widths:
        unknown = [max(widths.values())] * (len(training.roles) - len(widths))
        every = [*widths.values(), *unknown]
        add_training(forecast, found.training_rows, every, terms.outputs, options)
    return forecast


def add_training(
    forecast: Forecast, rows: float, widths: list[int], outputs: int, options: Options
) -> None:
    passes = min(options.most_epochs, _USUAL_PASSES[options.protocol or "exact"])
    passes, scale = options.most_epochs if options.descends else passes, options.key_bits / 2048
    if options.protocol == "exact":
        per_row = sum(math.ceil(width / _SLOTS / scale) for width in widths)
        sample = sample_size(round(rows), options)
        visits = passes * (sample or rows) + bool(sample) * _FULL_PASSES_BESIDE_A_SAMPLE * rows
        sent, veiled = rows * per_row, max(visits, passes * PADDED_ROWS) * outputs
        seconds = sent * ENCRYPTION_SECONDS + visits * per_row * outputs * _SHARE_TERM
        forecast.seconds += veiled * _VEILED_ROW
        forecast.bytes += veiled * (20 + 8 * len(widths))
    else:
        sent = rows * passes * len(widths)
        seconds = sent * ENCRYPTION_SECONDS + rows * passes * (sum(widths) + 4) * _SMALL_TERM
    forecast.seconds += seconds * paillier_pace(options.key_bits)
    forecast.bytes += sent * 512 * scale

"""`fedloom check` for regression: the roles' own preparation, on a match made in the clear."""

import math

from fedloom_algorithms.blocks.foresight import list_columns, mark_uses, match, require_match
from fedloom_algorithms.regression.columns import check_enough
from fedloom_algorithms.regression.exact.veil import PADDED_ROWS
from fedloom_algorithms.regression.guest_rows import GuestRows, Prepared
from fedloom_algorithms.regression.host import guarded_encoding
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.split import Split, later_table
from fedloom_core.runtime.forecast import Forecast, Seats
from fedloom_core.runtime.offered import feature_names
from fedloom_core.spec.offer import Guards
from fedloom_protos.v1.regression_pb2 import Terms

# Seconds on two cores, with 2048-bit keys.
_ENCRYPTION, _SHARE_TERM, _SMALL_TERM, _VEILED_ROW = 80e-6, 7e-6, 4e-6, 2e-6
_SLOTS = 24
_USUAL_PASSES = {"exact": 18, "coordinated": 10, "two-party": 10}


def foresee(seats: Seats, options: Options) -> Forecast:
    forecast, job, ids = Forecast.for_(seats), next(iter(seats.values())).job, {}
    guest, given, ready = job.labelled[0], None, None
    for name, seat in seats.items():
        with forecast.parties[name].trying():
            list_columns(forecast.parties[name], seat.table, seat)
            later_table(seat)
            if name == guest:
                given = GuestRows.read(seat, options)
                forecast.parties[name].classes = given.own.classes
            ids[name] = given.own.table.ids if given and name == guest else seat.table.ids
    matched, widths = match(forecast, ids, len(job.parties)), {}

    usual = Guards.parse({}, "")  # where the guest's are not at hand
    terms = Terms(
        outputs=1, min_category_rows=usual.min_category_rows, max_leverage=usual.max_leverage
    )
    if given:
        with (findings := forecast.parties[guest]).trying():
            require_match(matched[guest], ids[guest])
            ready = Prepared.of(seats[guest], given, matched[guest], options)
            findings.classes, terms = ready.response.classes, ready.terms
            mark_uses(findings, ready.encoding, ready.notes)
    for name in ids.keys() - {guest}:
        with forecast.parties[name].trying():
            require_match(matched[name], ids[name])
            seat, table = seats[name], seats[name].table.take(matched[name])
            names, split = (
                feature_names(table, seat.party, seat.offer),
                Split.of(table.ids, options),
            )
            encoding, notes = guarded_encoding(seat, table, names, split, terms)
            mark_uses(forecast.parties[name], encoding, notes)
            x = encoding.encode(table.take(split.train))
            check_enough(encoding, x, terms.outputs, seat.offer.guards)
            widths[name] = encoding.width
    if ready:
        with forecast.parties[guest].trying():
            widest = max(widths.values(), default=2)
            ready.guard.check_batches(ready.training.y, ready.split.batches, widest)
        widths[guest] = ready.encoding.width + 1
    if widths:
        unknown = [max(widths.values())] * (len(job.parties) - len(widths))
        rows = len(matched[next(iter(widths))]) * (1 - options.validation)
        _add_training(forecast, rows, [*widths.values(), *unknown], terms.outputs, options)
    return forecast


def _add_training(
    forecast: Forecast, rows: float, widths: list[int], outputs: int, options: Options
) -> None:
    passes = min(options.most_epochs, _USUAL_PASSES[options.protocol or "exact"])
    passes, scale = options.most_epochs if options.descends else passes, options.key_bits / 2048
    if options.protocol == "exact":
        sent = rows * sum(math.ceil(width / _SLOTS / scale) for width in widths)
        veiled = passes * max(rows, PADDED_ROWS) * outputs
        seconds = sent * (_ENCRYPTION + passes * outputs * _SHARE_TERM)
        forecast.seconds += veiled * _VEILED_ROW
        forecast.bytes += veiled * (20 + 8 * len(widths))
    else:
        sent = rows * passes * len(widths)
        seconds = sent * _ENCRYPTION + rows * passes * (sum(widths) + 4) * _SMALL_TERM
    forecast.seconds += seconds * scale**3
    forecast.bytes += sent * 512 * scale

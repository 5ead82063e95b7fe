"""`fedloom check` for scorecards. Which of a host's columns are selected shows only in training."""

from fedloom_algorithms.blocks.foresight import mark_uses
from fedloom_algorithms.regression.forecast import add_training
from fedloom_algorithms.scorecard.columns import FineBins
from fedloom_algorithms.scorecard.options import Options
from fedloom_algorithms.scorecard.roles import own_evidence
from fedloom_algorithms.vertical.declaration import Training
from fedloom_algorithms.vertical.forecast import Rehearsal
from fedloom_algorithms.vertical.host_rows import too_few_columns
from fedloom_core.runtime.forecast import Forecast, Seats


def foresee(seats: Seats, training: Training[Options]) -> Forecast:
    found, options, guest = (
        Rehearsal.of(seats, training),
        training.options,
        training.job.labelled[0],
    )
    forecast, widths = found.forecast, dict.fromkeys(training.roles, 10)
    if ready := found.guest:
        with (findings := forecast.parties[guest]).trying():
            encoding, notes = own_evidence(seats[guest], ready.training, ready.names, options)
            mark_uses(findings, encoding, notes)
            widths[guest] = encoding.width + 1
    for name, (names, table, split) in found.hosts.items():
        with (findings := forecast.parties[name]).trying():
            offer, rows = seats[name].offer, table.take(split.train)
            fewest = offer.guards.min_category_rows
            fine, notes = FineBins.fit(rows, names, offer.bins, options.bins, fewest)
            mark_uses(findings, fine.binned.bins, notes)
            if (width := len(fine.fixed)) < offer.guards.min_columns:
                raise too_few_columns(offer.guards.min_columns)
            widths[name] = width
    labels = 1  # they cost about what one more party's rows would
    add_training(forecast, found.training_rows, [*widths.values(), labels], 1, options)
    return forecast

"""`fedloom check` for trees: the roles' own binning, and what training would take."""

from fedloom_algorithms.blocks.foresight import ENCRYPTION_SECONDS, mark_uses, paillier_pace
from fedloom_algorithms.trees.guest import own_bins
from fedloom_algorithms.trees.host import guarded_bins
from fedloom_algorithms.trees.options import Options
from fedloom_algorithms.vertical.declaration import Training
from fedloom_algorithms.vertical.forecast import Rehearsal
from fedloom_core.runtime.forecast import Forecast, Seats
from fedloom_core.spec.offer import Guards

_ADDITION, _CANDIDATE = 0.5e-6, 100e-6  # seconds on two cores, at a pace of 1


def foresee(seats: Seats, training: Training[Options]) -> Forecast:
    found, options, widths = Rehearsal.of(seats, training), training.options, []
    forecast, hosts = found.forecast, len(training.roles) - 1
    limits = found.guest.guard.limits if found.guest else Guards.parse({}, "")
    if found.guest:
        with (findings := forecast.parties[training.job.labelled[0]]).trying():
            binned, notes = own_bins(found.guest, options)
            mark_uses(findings, binned.bins, notes)
    for name, (names, table, split) in found.hosts.items():
        with (findings := forecast.parties[name]).trying():
            bins, notes = guarded_bins(
                table.take(split.train), names, options, seats[name].offer.guards
            )
            mark_uses(findings, bins, notes)
            widths.append(len(bins))
    columns = (sum(widths) + max(widths, default=10) * (hosts - len(widths))) * options.column_share
    rows, scale = found.training_rows * options.row_share, options.key_bits / 2048
    adding = rows * columns * (options.depth + 1) / 2 * _ADDITION
    choosing = columns * options.bins * (2**options.depth - 1) * _CANDIDATE
    joint = max(options.trees - limits.local_trees, 0)
    each = rows * ENCRYPTION_SECONDS + adding + choosing
    forecast.seconds += joint * each * paillier_pace(options.key_bits)
    forecast.bytes += joint * rows * hosts * 512 * scale
    return forecast

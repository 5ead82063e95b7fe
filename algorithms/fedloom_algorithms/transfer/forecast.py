"""`fedloom check` for transfer learning."""

from collections.abc import Mapping

import numpy as np

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.blocks.foresight import match
from fedloom_algorithms.blocks.host_guard import check_batch_rows
from fedloom_algorithms.blocks.label_guard import LabelGuard
from fedloom_algorithms.nn.fitting import Schedule
from fedloom_algorithms.nn.foresight import START_SECONDS, describe, step_seconds
from fedloom_algorithms.nn.holdings import read_own
from fedloom_algorithms.nn.settings import ModelSettings
from fedloom_algorithms.transfer import source, target
from fedloom_algorithms.transfer.options import Options
from fedloom_algorithms.transfer.protocol import MOST_SOURCE_WIDTH
from fedloom_core.runtime.forecast import Forecast, Seats

_ROW_SECONDS, _COLUMN_SECONDS, _CIPHERTEXT_BYTES = 6e-4, 7e-3, 512


def foresee(
    seats: Seats, guest: str, options: Options, models: Mapping[str, ModelSettings]
) -> Forecast:
    forecast, ids, labels = Forecast.for_(seats), {}, np.zeros(0)
    for name, seat in seats.items():
        with (findings := forecast.parties[name]).trying():
            if name == guest:
                own = source.read(seat, options, models[name])
                rows, network = read_own(seat, seat.party.data, "unique").labelled(), own.network
                labels = own.examples.y.astype(float)
            else:
                its = target.read(seat, options, models[name])
                rows, network = its.rows, its.model.network
            describe(findings, seat, [rows], network.schema)
            findings.classes = findings.classes if name == guest else ()
            ids[name], schedule = rows.ids, Schedule.of(len(rows), options)
            step = step_seconds(network, rows, schedule.batch_size)
            forecast.seconds += START_SECONDS + schedule.epochs * schedule.steps * step
    for name, matched in match(forecast, ids, 2, options.is_assisted).items():
        lots = splits.lots([ids[name][row] for row in matched], options.seed)
        shared, limits = matched[lots >= options.validation], seats[name].offer.guards
        with (findings := forecast.parties[name]).trying():
            if name == guest:
                guard = LabelGuard(limits, findings.classes)
                guard.check_batches(labels[shared], [np.arange(len(shared))], source.LEAST_WIDTH)
            else:
                check_batch_rows(len(shared), MOST_SOURCE_WIDTH, limits)
        columns = options.rounds * (min(options.columns, len(shared) / 10) + MOST_SOURCE_WIDTH)
        forecast.seconds += (_ROW_SECONDS * len(shared) + _COLUMN_SECONDS * columns) / len(ids)
        forecast.bytes += _CIPHERTEXT_BYTES * (2 * len(shared) + 2.5 * columns) / len(ids)
    return forecast

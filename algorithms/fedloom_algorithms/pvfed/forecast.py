"""`fedloom check` for pvFed."""

from collections.abc import Mapping

from fedloom_algorithms.blocks.foresight import match
from fedloom_algorithms.nn.fitting import Schedule
from fedloom_algorithms.nn.foresight import START_SECONDS, describe, step_seconds
from fedloom_algorithms.nn.settings import ModelSettings
from fedloom_algorithms.pvfed import party
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.runtime.forecast import Forecast, Seats

_USUAL_ROUNDS, _HEAD_STEP_SECONDS = 2, 5e-4


def foresee(seats: Seats, options: Options, models: Mapping[str, ModelSettings]) -> Forecast:
    forecast, held = Forecast.for_(seats), {}
    for name, seat in seats.items():
        with forecast.parties[name].trying():
            held[name] = own = party.read(seat, options, models[name])
            files = [own.rows.train, own.rows.held_out, *own.rows.unlabelled]
            describe(forecast.parties[name], seat, files, own.model.network.schema)
    parties, rounds = len(seat.job.parties), min(options.rounds, _USUAL_ROUNDS)
    lists, holders = {n: own.ids for n, own in held.items()}, 2 if options.is_assisted else parties
    for name, rows in match(forecast, lists, parties, options.is_assisted, holders).items():
        own, ids, alike = held[name], held[name].ids, parties / len(held)
        with forecast.parties[name].trying():
            party.checked_split(seats[name], own, {ids[row] for row in rows}, options)
        network, schedule = own.model.network, Schedule.of(len(own.rows.train), options)
        step = step_seconds(network, own.rows.train, schedule.batch_size)
        work = schedule.epochs * schedule.steps * (step + 2 * rounds * _HEAD_STEP_SECONDS)
        forecast.seconds += alike * (START_SECONDS + work / 2)
        values = len(rows) * (network.head().in_features + options.dimensions)
        forecast.bytes += alike * rounds * 4 * values
    return forecast

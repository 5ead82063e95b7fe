"""`fedloom check` for a horizontal job. The figures are for all of `rounds`."""

from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.horizontal.party import read
from fedloom_algorithms.nn.foresight import START_SECONDS, describe, step_seconds
from fedloom_algorithms.nn.form import Form
from fedloom_algorithms.nn.settings import ModelSettings
from fedloom_algorithms.nn.statistics import count_of_sums, in_order, schema, sums, vocabulary
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.forecast import Forecast, Seats

# For each weight and each party in a round.
_BYTES = {"plain": 8, "masked": 12, "paillier": 26}
_SECONDS = {"plain": 3e-8, "masked": 6e-8, "paillier": 1.1e-5}
_ROUND_SECONDS = 0.01


def foresee(seats: Seats, options: Options, model: ModelSettings) -> Forecast:
    forecast, held, forms = Forecast.for_(seats), {}, {}
    for name, seat in seats.items():
        with forecast.parties[name].trying():
            if not (own := read(seat, options, model)).rows:
                raise FedloomError(f"it would be left out: {own.survey.excuse}")
            held[name], forms[name] = own, Form.model_validate_json(own.survey.json)
    if not held:
        return forecast
    form, rows = Form.commonest(list(forms.values())), {}
    for name, own in held.items():
        if misfit := forms[name].misfit(form):
            forecast.parties[name].refusals.append(f"it would be left out: {misfit}")
        elif own.rows:
            rows[name] = own.rows
    least = {name: seats[name].offer.guards.min_category_rows for name in rows}
    words = in_order(
        w for n, r in rows.items() for w in vocabulary(r.train, r.held_out, form, least[n])
    )
    totals = [0] * count_of_sums(form, words)
    for own_rows in rows.values():
        totals = [a + b for a, b in zip(totals, sums(own_rows.train, form, words), strict=True)]

    parties = len(seat.job.parties)
    turns = options.rounds * min(options.parties_per_round or parties, parties) / max(len(rows), 1)
    for name, own_rows in rows.items():
        with forecast.parties[name].trying():
            agreed, train = schema(form, words, totals), own_rows.train
            describe(forecast.parties[name], seats[name], [train, own_rows.held_out], agreed)
            network = held[name].blueprint.network(agreed, held[name].device)
            network.prepare(agreed.inputs(train)[:2])
            work = options.local_steps(len(train)) * step_seconds(
                network, train, options.batch_size
            )
            adding = _ROUND_SECONDS + len(network.w) * _SECONDS[options.aggregation]
            forecast.seconds += START_SECONDS + turns * (work * (1 + options.alone) / 2 + adding)
            forecast.bytes += turns * len(network.w) * _BYTES[options.aggregation]
    return forecast

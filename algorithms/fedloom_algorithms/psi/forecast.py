"""`fedloom check` for a `psi` job."""

from fedloom_algorithms.blocks.declaration import is_assisted
from fedloom_algorithms.blocks.foresight import list_columns, match
from fedloom_core.runtime.forecast import Forecast, Seats


def foresee(seats: Seats) -> Forecast:
    forecast, ids = Forecast.for_(seats), {}
    for name, seat in seats.items():
        with forecast.parties[name].trying():
            list_columns(forecast.parties[name], seat.table, seat)
            ids[name] = seat.table.ids
    match(forecast, ids, len(seat.job.parties), is_assisted(seat.job))
    return forecast

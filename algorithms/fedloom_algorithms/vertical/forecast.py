"""The start of `fedloom check`: each party's own reading, and a match made in the clear."""

from dataclasses import dataclass
from typing import Any

from fedloom_algorithms.blocks.foresight import list_columns, match, require_match
from fedloom_algorithms.vertical.declaration import Training
from fedloom_algorithms.vertical.guest_rows import GuestRows, Matched
from fedloom_algorithms.vertical.split import Split
from fedloom_core.data.table import Table
from fedloom_core.runtime.forecast import Forecast, Seats


@dataclass
class Rehearsal:
    """It has the parties that are at hand, and have got this far."""

    forecast: Forecast
    guest: Matched | None
    hosts: dict[str, tuple[list[str], Table, Split]]  # their columns, and their matched rows
    training_rows: int

    @classmethod
    def of(cls, seats: Seats, training: Training[Any]) -> Rehearsal:
        forecast, given, ids = Forecast.for_(seats), {}, {}
        for name, seat in seats.items():
            with (findings := forecast.parties[name]).trying():
                list_columns(findings, seat.table, seat)
                if isinstance(rows := training.read(seat), GuestRows):
                    findings.classes = rows.own.classes
                given[name] = rows
                ids[name] = (rows.own if isinstance(rows, GuestRows) else rows).table.ids
        found, is_assisted = cls(forecast, None, {}, 0), training.options.is_assisted
        for name, rows in match(forecast, ids, len(training.roles), is_assisted).items():
            found.training_rows = round(len(rows) * (1 - training.options.validation))
            with (findings := forecast.parties[name]).trying():
                require_match(rows, ids[name])
                if isinstance(own := given[name], GuestRows):
                    found.guest = Matched.of(seats[name], own, rows, training.options)
                    findings.classes = found.guest.response.classes
                else:
                    found.hosts[name] = own.names, *own.matched(rows, training.options)
        return found

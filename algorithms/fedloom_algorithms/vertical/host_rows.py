"""A host's rows, once it knows which of them all parties have."""

from dataclasses import dataclass

from fedloom_algorithms.vertical.options import VerticalOptions
from fedloom_algorithms.vertical.split import Split, later_table
from fedloom_core.arrays import Integers
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.offered import feature_names
from fedloom_core.runtime.seat import Seat


@dataclass(frozen=True)
class HostRows:
    names: list[str]
    table: Table
    later: Table | None  # to look validation rows up in, if the guest chooses them

    @classmethod
    def read(cls, seat: Seat, rematches: bool) -> HostRows:
        names = feature_names(seat.table, seat.party, seat.offer)
        return cls(names, seat.table, later_table(seat) if rematches else None)

    def matched(self, rows: Integers, options: VerticalOptions) -> tuple[Table, Split]:
        return (table := self.table.take(rows)), Split.of(table.ids, options)

    def check_later(self, names: list[str]) -> None:
        """A column that is missing must not be found out only after training."""
        if self.later is not None:
            for name in names:
                self.later.find(name)


def too_few_columns(least: int) -> FedloomError:
    return FedloomError(
        f"it has fewer than {least} usable columns, and its scores would show the guest "
        "their values; give it more columns"
    )

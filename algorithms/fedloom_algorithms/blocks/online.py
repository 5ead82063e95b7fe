"""The rows of an online request, as a table that is read by the same rules as a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from fedloom_algorithms.online import Id, Values
from fedloom_core.data.bins import Bins
from fedloom_core.data.encoding import Rule
from fedloom_core.data.names import Names
from fedloom_core.data.reader import table_of
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Party
from fedloom_core.spec.reading import DateOrder

_SOURCE = "the request"
_EXACT = 2**53  # whole numbers up to this are floats too


@dataclass(frozen=True)
class Layout:
    """The decimal mark and the order of dates are never guessed from a request, since a row's
    score must not depend on the rows beside it."""

    id_columns: list[str]
    kinds: Mapping[str, str]  # of the columns that a row must have
    decimal: str
    dates: DateOrder | None

    @classmethod
    def of(cls, party: Party, rules: Sequence[Rule | Bins]) -> Layout:
        kinds = {party.exposure: "numeric"} if party.exposure else {}
        kinds |= {rule.name: rule.kind for rule in rules}
        orders = {rule.order for rule in rules if rule.kind == "date" and rule.order}
        dates = party.dates or (orders.pop() if len(orders) == 1 else None)
        return cls(party.id_columns, kinds, party.decimal or ".", dates)

    def keys(self, ids: Sequence[Id]) -> list[str]:
        return table_of(pl.DataFrame(self._ids(ids)), self.id_columns, _SOURCE).ids

    def table(self, ids: Sequence[Id], values: Sequence[Values]) -> Table:
        columns = [self._column(n, [value_of(row, n) for row in values]) for n in self.kinds]
        frame = pl.DataFrame([*self._ids(ids), *columns])
        return table_of(frame, self.id_columns, _SOURCE, self.decimal, self.dates)

    def _ids(self, ids: Sequence[Id]) -> list[pl.Series]:
        width = len(self.id_columns)
        # An id is left out only for a model that does not look at it.
        keys = [["-"] * width if id is None else id if isinstance(id, list) else [id] for id in ids]
        if any(len(key) != width for key in keys):
            listed = ", ".join(f"`{name}`" for name in self.id_columns)
            raise FedloomError(f"an `id` must have one value for each of {listed}; correct it")
        parts = zip(self.id_columns, zip(*keys, strict=True), strict=True)
        return [pl.Series(name, list(map(str, cells)), pl.String) for name, cells in parts]

    def _column(self, name: str, values: list[Any]) -> pl.Series:
        if self.kinds[name] == "numeric" and all(map(_is_number_or_blank, values)):
            return pl.Series(name, values, pl.Float64)  # which spares parsing them again
        return pl.Series(name, [self._text(name, value) for value in values], pl.String)

    def _text(self, name: str, value: Any) -> str | None:
        if isinstance(value, list | dict):
            raise FedloomError(f"column `{name}` has a list or an object; give a number or text")
        if isinstance(value, float):
            return repr(value).replace(".", self.decimal)
        return None if value is None else str(value)


def value_of(row: Values, name: str) -> Any:
    if name in row:
        return row[name]
    spellings = {key.strip(): key for key in row}
    if name not in (known := Names(list(spellings), _SOURCE)):
        raise FedloomError(f"`values` lacks the column `{name}`; add it, with null if it is blank")
    return row[spellings[known.find(name)]]


def _is_number_or_blank(value: Any) -> bool:
    return value is None or type(value) is float or (type(value) is int and abs(value) <= _EXACT)

"""What a node needs of an algorithm to score online. An algorithm's `online.load` gives one.

A party's own columns are first *prepared*: an array with one entry for each row, which means
something only to the algorithm. So do the bodies of questions and answers.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from fedloom_core.spec.offer import Offer

if TYPE_CHECKING:  # a node that scores nothing does not load numpy
    from numpy.typing import NDArray

    from fedloom_core.arrays import Floats

Id = str | int | list[str | int] | None  # a list, where ids span several columns
Values = Mapping[str, Any]  # by column, as JSON gives them
# Puts one question to every host: ids, and a body. Each id counts against their quotas.
Ask = Callable[[list[str], bytes], Awaitable[Mapping[str, bytes]]]


@dataclass(frozen=True)
class Prepared:
    ids: list[str]  # as the reader spells them
    rows: NDArray[Any]


@dataclass(frozen=True)
class Scores:
    columns: Mapping[str, Floats]  # as in scores.csv; NaN where there is no score
    notes: Sequence[str | None]
    own_model: Sequence[bool]  # which rows fell back on it
    reasons: Sequence[list[str]] | None = None  # a scorecard's, for each row


class Part(Protocol):
    """One party's part of a model."""

    @property
    def guest(self) -> str: ...

    @property
    def hosts(self) -> Sequence[str]: ...

    def read(self, dataset: str, offer: Offer) -> Prepared:
        """All of a dataset. It is called in a thread of its own."""


class GuestPart(Part, Protocol):
    @property
    def names(self) -> Sequence[str]:
        """Of the columns of scores."""

    @property
    def is_slow(self) -> bool:
        """Whether even a few rows must be prepared in a thread."""

    @property
    def needs_ids(self) -> bool: ...

    def keys(self, ids: Sequence[Id]) -> list[str]:
        """As the reader would spell them."""

    def prepare(self, ids: Sequence[Id], values: Sequence[Values], fallback: bool) -> Prepared: ...

    async def score(self, own: Prepared, fallback: bool, ask: Ask) -> Scores: ...


class HostPart(Part, Protocol):
    def answer(
        self, body: bytes, rows: NDArray[Any], known: list[bool], seeds: Mapping[str, bytes]
    ) -> bytes:
        """`rows` are those of the ids that are `known`. `seeds` are shared with the other hosts,
        by name, and serve this question alone."""

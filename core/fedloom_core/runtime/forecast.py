"""What can be told of a job before it runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import Seat

Seats = Mapping[str, Seat]  # of the parties whose files are at hand


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    blanks: int
    use: str


@dataclass
class Findings:
    """For one party's owner."""

    rows: int = 0
    columns: list[Column] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    @property
    def positive_class(self) -> str | None:
        return self.classes[1] if len(self.classes) == 2 else None

    @contextmanager
    def trying(self) -> Iterator[None]:
        try:
            yield
        except FedloomError as error:
            self.refusals.append(str(error))


@dataclass
class Forecast:
    parties: dict[str, Findings]
    matched: int | None = None  # known only with every party's file
    seconds: float = 0.0  # roughly, with all members on two cores
    bytes: float = 0.0

    @classmethod
    def for_(cls, seats: Seats) -> Forecast:
        return cls({name: Findings() for name in seats})

    @property
    def would_run(self) -> bool:
        return not any(findings.refusals for findings in self.parties.values())

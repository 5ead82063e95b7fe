"""What a page can show. Algorithms build these from plain numbers and text, never from markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

Tone = Literal["plain", "busy", "waiting", "good", "bad"]


@dataclass(frozen=True)
class Share:
    """A number that is shown as a percentage."""

    value: float


@dataclass(frozen=True)
class Bar:
    """A number with a bar beside it, which is full at ±`longest`."""

    value: float
    longest: float


@dataclass(frozen=True)
class Link:
    """To a path on the page's own server."""

    text: str
    path: str


@dataclass(frozen=True)
class Badge:
    """A state, in a word or two."""

    text: str
    tone: Tone


Cell = str | int | float | Share | Bar | Link | Badge | None


@dataclass(frozen=True)
class Axis:
    label: str
    unit: Literal["number", "whole", "share"] = "number"


@dataclass(frozen=True)
class Curve:
    """Points that are None or not finite are left out. A `guide` is a line to compare with."""

    name: str
    x: Sequence[float]
    y: Sequence[float | None]
    guide: bool = False


@dataclass(frozen=True)
class Chart:
    kind: ClassVar = "chart"

    title: str
    x: Axis
    y: Axis
    curves: Sequence[Curve]
    caption: str = ""


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        columns = range(len(self.headings))
        words = str | Link | Badge | None
        return [any(not isinstance(row[k], words) for row in self.rows) for k in columns]


@dataclass(frozen=True)
class Fact:
    label: str
    value: Cell
    remark: str = ""


@dataclass(frozen=True)
class Facts:
    """A few figures, shown large."""

    kind: ClassVar = "facts"

    facts: Sequence[Fact]


@dataclass(frozen=True)
class Bullets:
    """In the lines, as in a terminal, `backticks` mark names."""

    kind: ClassVar = "bullets"

    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Caveat:
    kind: ClassVar = "caveat"

    text: str


Exhibit = Chart | Table | Facts | Bullets | Caveat


@dataclass(frozen=True)
class Section:
    title: str
    exhibits: Sequence[Exhibit]
    lead: str = ""

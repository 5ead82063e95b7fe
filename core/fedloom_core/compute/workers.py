"""What an executor needs of this machine's threads, or of a cluster."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from fedloom_core.arrays import Octets


@dataclass(frozen=True, eq=False)
class Held:
    """Bytes that stay with the workers for as long as this object lives."""

    place: Any  # known to the workers that hold it


class Workers(Protocol):
    async def appetite(self) -> int:
        """How many calls must be under way to keep every core busy."""

    def start[Result](
        self, work: Callable[..., Result], arguments: Sequence[Any]
    ) -> asyncio.Future[Result]: ...

    async def hold(self, data: Octets, copy: Path | None) -> Held: ...


def with_data(arguments: Sequence[Any], fetch: Callable[[Any], Any]) -> list[Any]:
    return [fetch(given.place) if isinstance(given, Held) else given for given in arguments]

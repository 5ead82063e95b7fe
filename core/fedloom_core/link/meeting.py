"""One scope with some of a hub's visitors. It goes on for as long as a quorum stays."""

import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, Self

from google.protobuf.message import Message

from fedloom_core.errors import FedloomError, Setback
from fedloom_core.link.hub import Hub, Visit
from fedloom_core.link.link import Link
from fedloom_core.link.steps import Step

GRACE_SECONDS = 5  # for a dropped connection to come back


class NoQuorum(Setback):
    def __init__(self, quorum: int, left: int, absences: dict[str, str]) -> None:
        reasons = "".join(f"; {name}: {why}" for name, why in list(absences.items())[:5])
        super().__init__(f"it takes {quorum} parties, and only {left} remain{reasons}")


class Meeting:
    """On leaving it, whoever still waits in its scope is released."""

    def __init__(
        self, hub: Hub, visits: Iterable[Visit], path: str, quorum: int, deadline: float | None
    ) -> None:
        self.path, self.quorum, self._hub, self._deadline = path, quorum, hub, deadline
        self.called = {visit.name: visit for visit in visits}
        self.present = {name: visit.link.scope(path) for name, visit in self.called.items()}
        self.absences: dict[str, str] = {}
        self.stragglers: set[str] = set()  # those of the absent who may still be at work

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for visit in self.called.values():
            self._hub.spawn(visit.link.scope(self.path).adjourn())

    def excuse(self, name: str, why: str) -> None:
        del self.present[name]
        self.absences[name] = why

    def check_quorum(self, quorum: int = 0) -> None:
        if len(self.present) < (quorum := quorum or self.quorum):
            raise NoQuorum(quorum, len(self.present), self.absences)

    async def ask[Body: Message](
        self,
        question: Step[Any],
        body: Callable[[str], Any],
        answer: Step[Body],
        take: Callable[[Link, Body], Awaitable[None]] | None = None,
    ) -> dict[str, Body]:
        async def exchange(name: str, link: Link) -> Body:
            await link.send(question, body(name))
            return await link.recv(answer)

        return await self.gather(exchange, take)

    async def gather[Reply](
        self,
        exchange: Callable[[str, Link], Coroutine[Any, Any, Reply]],
        take: Callable[[Link, Reply], Awaitable[None]] | None = None,
        among: Iterable[str] | None = None,
    ) -> dict[str, Reply]:
        """Run `exchange` with each party at once, and `take` for each that ends in time.

        A party is excused if either raises, if it stays out of reach, or at the deadline. The
        deadline passes only once a quorum has replied.
        """
        names = list(self.present if among is None else among)
        tasks = {name: self._hub.spawn(exchange(name, self.present[name])) for name in names}
        replies, started = {}, time.monotonic()

        def trouble(name: str) -> str:
            if self._hub.away(name) > GRACE_SECONDS:
                return "its connection was lost"
            late = self._deadline and time.monotonic() - started > self._deadline
            if late and len(self.present) - len(tasks) >= self.quorum:
                return f"it missed the deadline of {self._deadline:g} s"
            return ""

        while tasks:
            self.check_quorum()
            await self._hub.until(lambda: any(t.done() or trouble(n) for n, t in tasks.items()))
            for name, task in list(tasks.items()):
                if task.done():
                    try:
                        reply = tasks.pop(name).result()
                        if take:
                            await take(self.present[name], reply)
                        replies[name] = reply
                    except FedloomError as error:
                        self.excuse(name, error.message)
                elif why := trouble(name):
                    del tasks[name]
                    self.excuse(name, why)
                    self.stragglers.add(name)
        self.check_quorum()
        return {name: replies[name] for name in names if name in replies}

"""The coordinator's end of a job in which parties come and go.

Each start of a party's worker is a visit, with a session of its own between just the two.
"""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.link import Link
from fedloom_core.link.session import Session
from fedloom_core.link.spool import Spool
from fedloom_core.link.steps import Role
from fedloom_core.link.transport import Transport
from fedloom_protos.v1.bodies_pb2 import Hello
from fedloom_protos.v1.jobs_pb2 import JobStatus
from fedloom_protos.v1.relay_pb2 import Envelope

POLL_SECONDS = 0.25  # being away is a matter of time, which no event marks


@dataclass(frozen=True, eq=False)
class Visit:
    name: str
    link: Link
    card: Hello


class _Branch:
    """One visit's part of the transport."""

    def __init__(self, trunk: Transport) -> None:
        self.arrivals: asyncio.Queue[Envelope] = asyncio.Queue()
        self.put, self.get, self.away = trunk.put, self.arrivals.get, trunk.away


class Hub:
    def __init__(
        self,
        transport: Transport,
        credentials: Credentials,
        job: JobStatus,
        roles: Mapping[str, Role],
        spool: Spool,
    ) -> None:
        self.job, self.parties = job, [name for name in roles if name != credentials.name]
        self.away = transport.away
        self.arrivals: asyncio.Queue[Visit] = asyncio.Queue()
        self.bytes_by_stage: Counter[str] = Counter()
        self._transport, self._credentials = transport, credentials
        self._roles, self._spool = roles, spool
        self._visits: dict[str, tuple[Session, _Branch]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._changed, self._over = asyncio.Event(), False
        self._fault: asyncio.Future[None] = asyncio.Future()

    async def run[Result](self, role: Coroutine[Any, Any, Result]) -> Result:
        playing = self.spawn(role)
        sorting = self.spawn(self._sort_arrivals())
        watched: list[asyncio.Future[Any]] = [playing, sorting, self._fault]
        (await asyncio.wait(watched, return_when=asyncio.FIRST_COMPLETED))[0].pop().result()
        self._over = True
        for session, _ in self._visits.values():
            self.spawn(session.say_goodbye())
        return playing.result()

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for session, _ in self._visits.values():
            session.close()

    def is_current(self, visit: Visit) -> bool:
        return self._visits[visit.name][0].cards.get(visit.name) is visit.card

    def spawn[Result](self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """A FedloomError ends only this task, since it is about one party. Others end the job."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def notify(self) -> None:
        self._changed.set()

    async def until(self, condition: Callable[[], object]) -> None:
        """It is tested when a task ends, on `notify`, and a few times a second."""
        while not condition():
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._changed.wait()

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        self._changed.set()
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, FedloomError) and not self._fault.done():
            self._fault.set_exception(error)

    async def _sort_arrivals(self) -> None:
        while True:
            envelope = await self._transport.get()
            name, life = envelope.header.sender, envelope.header.life
            if name not in self.parties:
                continue
            if name not in self._visits or self._visits[name][0].life != life:
                self._begin_visit(name, life)
            self._visits[name][1].arrivals.put_nowait(envelope)

    def _begin_visit(self, name: str, life: int) -> None:
        if name in self._visits:
            self._visits[name][0].close("it was restarted")
        pair = {member: self._roles[member] for member in (self._credentials.name, name)}
        branch = _Branch(self._transport)
        session = Session(branch, self._credentials, self.job, pair, self._spool, life)
        session.bytes_by_stage = self.bytes_by_stage
        self._visits[name] = session, branch
        self.spawn(self._greet(name, session))

    async def _greet(self, name: str, session: Session) -> None:
        await session.open()
        if self._over:
            await session.say_goodbye()
        else:
            self.arrivals.put_nowait(Visit(name, Link(session), session.cards[name]))

"""Who is there to be called, as parties arrive, leave and return."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from fedloom_algorithms.horizontal import steps
from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.nn.form import Form
from fedloom_algorithms.nn.schema import Schema
from fedloom_core.link.hub import Hub, Visit
from fedloom_core.link.meeting import GRACE_SECONDS, Meeting, NoQuorum
from fedloom_protos.v1.horizontal_pb2 import Description, Layout, News


@dataclass
class Entry:
    """How far one visit has come."""

    visit: Visit
    form: Form | None = None
    layout: Layout | None = None
    excuse: str = ""  # why it takes no part
    is_welcomed: bool = False
    owed: int = 0  # rounds that it has yet to finish
    is_straggling: bool = False


class Roll:
    def __init__(self, hub: Hub, options: Options, patience: float) -> None:
        self.hub, self._options, self._patience = hub, options, patience
        self.entries: dict[str, Entry] = {}
        self.notes: list[str] = []
        self.schema: asyncio.Future[Schema] = asyncio.Future()
        self.layout: asyncio.Future[Layout] = asyncio.Future()
        hub.spawn(self._admit_all())

    async def founders(self) -> tuple[Form, list[Visit]]:
        """The commonest form, and those who have it, once all that are expected have spoken."""
        await self.wait_for_all(lambda entry: entry.form)
        surveyed = [(e, e.form) for e in self._in_order() if e.form]
        self._check_quorum(len(surveyed))
        form = Form.commonest([own for _, own in surveyed])
        for entry, own in surveyed:
            self._leave_out(entry, own.misfit(form))
        founders = [entry.visit for entry, _ in surveyed if not entry.excuse]
        self._check_quorum(len(founders))
        return form, founders

    async def commonest_layout(self) -> Layout:
        await self.wait_for_all(lambda entry: entry.layout)
        layouts = [entry.layout.SerializeToString() for entry in self._in_order() if entry.layout]
        self._check_quorum(len(layouts))
        return Layout.FromString(Counter(layouts).most_common(1)[0][0])

    async def wait_for_all(self, is_done: Callable[[Entry], object]) -> None:
        def is_settled(name: str) -> bool:
            if not (entry := self.entries.get(name)):
                return name in self.hub.job.absent or self.hub.away(name) > self._patience
            return bool(is_done(entry) or entry.excuse) or self.hub.away(name) > GRACE_SECONDS

        await self.hub.until(lambda: all(map(is_settled, self.hub.parties)))

    async def ready(self) -> list[Visit]:
        """Waits for a quorum. Time runs only while too few are connected, however busy they are."""
        quorum, since = self._options.threshold, time.monotonic()

        def is_over() -> bool:
            nonlocal since
            if sum(not entry.excuse for entry in self.connected()) >= quorum:
                since = time.monotonic()
            hopeless = (
                sum(bool(e.excuse) for e in self.entries.values()) > len(self.hub.parties) - quorum
            )
            return (
                len(self._idle()) >= quorum or hopeless or time.monotonic() - since > self._patience
            )

        await self.hub.until(is_over)
        self._check_quorum(len(self._idle()))
        return self._idle()

    def connected(self) -> list[Entry]:
        return [entry for entry in self._in_order() if not self.hub.away(entry.visit.name)]

    @contextlib.contextmanager
    def meeting(self, visits: Iterable[Visit], loop: str, turn: str) -> Iterator[Meeting]:
        """With these parties, called from their `loop` into its scope `turn`."""
        entries = [self.entries[v.name] for v in visits if self.entries[v.name].visit is v]
        for entry in entries:
            entry.owed += loop == "train"
            self.hub.spawn(entry.visit.link.scope(loop).lead(steps.TURN, turn))
        called, options = [entry.visit for entry in entries], self._options
        with Meeting(
            self.hub, called, f"{loop}/{turn}", options.threshold, options.deadline
        ) as held:
            try:
                yield held
            finally:
                for entry in entries:
                    entry.is_straggling = entry.visit.name in held.stragglers

    def dismiss(self, visit: Visit, loop: str) -> None:
        self.hub.spawn(visit.link.scope(loop).lead(steps.TURN))

    def tell(self, progress: str = "", note: str = "", loss: float | None = None) -> None:
        if note in self.notes:
            return
        self.notes += [note] * bool(note)
        if (entry := self.entries.get(self.hub.job.submitter)) and entry in self.connected():
            news = News(progress=progress, note=note, loss=loss)
            self.hub.spawn(entry.visit.link.send(steps.NEWS, news))

    def _in_order(self) -> list[Entry]:
        entries = (self.entries[name] for name in self.hub.parties if name in self.entries)
        return [entry for entry in entries if self.hub.is_current(entry.visit)]

    def _idle(self) -> list[Visit]:
        fit = (e for e in self.connected() if e.layout == self.layout.result() and not e.excuse)
        return [entry.visit for entry in fit if not (entry.is_straggling and entry.owed)]

    def _check_quorum(self, count: int) -> None:
        if count < self._options.threshold:
            here = {entry.visit.name: entry.excuse for entry in self.connected()}
            reasons = {name: here.get(name, "it is not connected") for name in self.hub.parties}
            raise NoQuorum(self._options.threshold, count, {n: r for n, r in reasons.items() if r})

    def _leave_out(self, entry: Entry, why: str) -> None:
        if why:
            entry.excuse = why
            self.tell(note=f"{entry.visit.name} is left out: {why}.")

    async def _admit_all(self) -> None:
        while True:
            visit = await self.hub.arrivals.get()
            entry = self.entries[visit.name] = Entry(visit)
            self.hub.spawn(self._admit(entry))

    async def _admit(self, entry: Entry) -> None:
        link = entry.visit.link
        survey = await link.scope("agree").recv(steps.SURVEY)
        self._leave_out(entry, survey.excuse)
        entry.form = None if survey.excuse else Form.model_validate_json(survey.json)
        self.hub.notify()

        schema = await asyncio.shield(self.schema)
        self._leave_out(entry, entry.form.misfit(schema.form) if entry.form else "")
        for loop in ("agree/words", "agree/statistics"):
            await link.scope(loop).lead(steps.TURN)
        told = Description(json=schema.model_dump_json() * (not entry.excuse), excuse=entry.excuse)
        await link.scope("agree").send(steps.SCHEMA, told)
        if not entry.excuse:
            entry.layout = await link.scope("agree").recv(steps.LAYOUT)
            self.hub.notify()
            if entry.layout != await asyncio.shield(self.layout):
                self._leave_out(entry, "its model's layers differ from most parties'")
        entry.is_welcomed = True
        while True:
            self.hub.notify()
            await link.scope("train").recv(steps.READY)
            entry.owed -= 1

"""The round loop, which every horizontal algorithm shares:

    call some parties → send the model → they train → add their updates → step → checkpoint

Round 0 averages the parties' first weights. One turn after the last round only validates.
"""

import asyncio
import json
import random
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fedloom_algorithms.horizontal import agreement, steps
from fedloom_algorithms.horizontal.aggregation import visible
from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.horizontal.progress import Progress, Round
from fedloom_algorithms.horizontal.roll import Roll
from fedloom_algorithms.horizontal.server import State
from fedloom_algorithms.horizontal.update import Tally
from fedloom_algorithms.nn.settings import require_torch
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import to_tensor
from fedloom_core.link.hub import Hub, Visit
from fedloom_core.link.link import Link
from fedloom_core.link.meeting import Meeting
from fedloom_core.link.vectors import send_vector
from fedloom_protos.v1.horizontal_pb2 import Description, Excuse, Layout

if TYPE_CHECKING:
    from fedloom_algorithms.horizontal.aggregation import hidden

_MOST_FAILURES = 3  # rounds in a row


async def coordinator(
    hub: Hub, folder: Path, patience: float, algorithm: str, options: Options
) -> list[str]:
    if algorithm == "fedgen":
        require_torch()
    roll = Roll(hub, options, patience)
    for name in hub.job.absent:
        roll.notes.append(f"{name} was not connected at the start.")
    if progress := Progress.load(folder):
        roll.schema.set_result(progress.schema)
        roll.layout.set_result(progress.layout)
        await roll.wait_for_all(lambda entry: entry.is_welcomed)
        rounds = Rounds(roll, folder, algorithm, options, progress.layout)
    else:
        form, founders = await roll.founders()
        roll.schema.set_result(schema := await agreement.coordinator(roll, founders, form))
        roll.layout.set_result(layout := await roll.commonest_layout())
        await roll.wait_for_all(lambda entry: entry.is_welcomed)
        rounds = Rounds(roll, folder, algorithm, options, layout)
        progress = Progress(schema, layout, (await rounds.hold(0, await roll.ready(), None))[0])
    await rounds.train(progress)
    concluded = await rounds.conclude(progress)
    return [name for name in hub.parties if name not in concluded]


@dataclass
class Rounds:
    roll: Roll
    folder: Path
    algorithm: str
    options: Options
    layout: Layout

    @cached_property
    def _keeper(self) -> visible.Keeper | hidden.Keeper:
        if self.options.aggregation != "paillier":
            return visible.Keeper(self.options, self.layout)
        from fedloom_algorithms.horizontal.aggregation import hidden  # it loads the kernel

        return hidden.Keeper(self.options, self.layout, self.folder)

    async def train(self, progress: Progress) -> None:
        options, failures, patience = self.options, 0, self.options.patience or 0
        # A personal part goes on changing, and so would no longer fit an earlier shared one.
        keeps_best = bool(patience) and self.algorithm != "fedper" and options.share == "all"
        saving = asyncio.create_task(asyncio.sleep(0))
        while len(progress.history) <= options.rounds and not progress.is_stalled(patience):
            number, started = len(progress.history) + 1, time.perf_counter()
            await saving
            saving = asyncio.create_task(asyncio.to_thread(progress.checkpoint(self.folder).write))
            called = self._choose(number, await self.roll.ready())
            try:
                state, tally, parties = await self.hold(number, called, progress)
            except FedloomError as error:
                if (failures := failures + 1) == _MOST_FAILURES:
                    raise FedloomError(
                        f"{failures} rounds in a row failed: {error.message}"
                    ) from None
                self.roll.tell(note=f"Round {number} changed nothing: {error.message}.")
                progress.history.append(Round(number, 0, time.perf_counter() - started))
                continue
            failures = 0
            progress.judge(tally, [] if options.parties_per_round else parties, keeps_best)
            if number > options.rounds:
                break
            progress.state = state
            if self.algorithm == "fedgen":
                await self._train_generator(number, progress)
            seconds, loss = time.perf_counter() - started, tally.train_loss / tally.share
            progress.history.append(Round(number, len(parties), seconds, loss))
            self.roll.tell(_line(number, len(parties), tally), loss=loss)
        await saving

    async def hold(
        self, number: int, called: list[Visit], progress: Progress | None
    ) -> tuple[State, Tally, list[str]]:
        async def have_train(_: str, link: Link) -> Excuse:
            if progress:
                await send_vector(link, steps.MODEL, progress.state.weights)
                if self.algorithm == "fedgen":
                    await link.send(steps.GENERATOR, to_tensor(progress.generator))
            return await link.recv(steps.EXCUSE)

        async def check(_: Link, excuse: Excuse) -> None:
            if excuse.reason:
                raise FedloomError(excuse.reason)

        state = progress.state if progress else None
        with self.roll.meeting(called, "train", str(number)) as meeting:
            await self._keeper.open(meeting, state)
            await meeting.gather(have_train, check)
            state, tally, parties = await self._keeper.advance(meeting, state)
        for name, why in meeting.absences.items():
            if name not in parties:
                self.roll.tell(note=f"{name} missed a round: {why}.")
        return state, tally, parties

    async def conclude(self, progress: Progress) -> list[str]:
        entries = {e.visit.name: e for e in self.roll.connected() if e.is_welcomed}
        kept = progress.state.weights if progress.best_weights is None else progress.best_weights
        facts = progress.describe()
        facts["notes"], facts["rows"] = self.roll.notes, progress.schema.rows
        facts["history"] = facts["history"][: self.options.rounds]
        facts["best_round"] *= progress.best_weights is not None

        async def hand_over(name: str, link: Link) -> None:
            await link.send(
                steps.CONCLUSION, Description(json=json.dumps(facts), excuse=entries[name].excuse)
            )
            if not entries[name].excuse:
                await send_vector(link, steps.MODEL, kept)
            await link.recv(steps.READY)

        for entry in entries.values():
            self.roll.dismiss(entry.visit, "train")
        with Meeting(
            self.roll.hub, [e.visit for e in entries.values()], "finish", 1, None
        ) as meeting:
            return list(await meeting.gather(hand_over))

    def _choose(self, number: int, ready: list[Visit]) -> list[Visit]:
        count = min(self.options.parties_per_round or len(ready), len(ready))
        drawn = random.Random(f"{self.options.seed} {number}").sample(range(len(ready)), count)
        return [ready[position] for position in sorted(drawn)]

    async def _train_generator(self, number: int, progress: Progress) -> None:
        from fedloom_algorithms.horizontal.fedgen import train_generator
        from fedloom_algorithms.nn.network import compute

        progress.generator = await compute(
            f"{self.options.seed} generator {number}",
            lambda: train_generator(
                progress.generator, progress.state.weights, self.layout, progress.schema
            ),
        )


def _line(number: int, parties: int, tally: Tally) -> str:
    line = f"round {number}: {parties} parties, loss {tally.train_loss / tally.share:.4f}"
    if tally.validation_rows > 0:
        line += f", validation loss before it {tally.validation_loss / tally.validation_rows:.4f}"
    return line

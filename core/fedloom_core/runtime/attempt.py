"""One member's part in one attempt at a job, on any transport."""

import asyncio
import json
import secrets
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fedloom_core.crypto.tally import OPERATIONS
from fedloom_core.errors import FedloomError, Interruption, Setback
from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.hub import Hub
from fedloom_core.link.link import Link
from fedloom_core.link.session import Session
from fedloom_core.link.spool import Spool
from fedloom_core.link.transport import Transport
from fedloom_core.report.review import write_report
from fedloom_core.runtime.consent import ApprovalNeeded, check_offers
from fedloom_core.runtime.keeping import keep_model
from fedloom_core.runtime.plan import Plan
from fedloom_core.runtime.seat import Seat, state_folder
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.spec.offer import Offers
from fedloom_core.store.files import storage_error
from fedloom_protos.v1.jobs_pb2 import Failure, JobStatus, Outcome
from fedloom_protos.v1.node_pb2 import Event, Finished


def failed(job: JobStatus, name: str, error: BaseException) -> Finished:
    """An unforeseen error's text could hold anything, so only its owner sees it."""
    if isinstance(error, FedloomError):
        known = error
    elif isinstance(error, MemoryError):
        known = Setback("ran out of memory; give its machine more, or use less data")
    elif isinstance(error, OSError):
        known = storage_error(error)
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        known = FedloomError(
            f"fedloom met an internal error ({type(error).__name__}); please report it",
            detail=f"{error}, at {Path(place.filename).name}:{place.lineno}",
        )
    failure = Failure(party=known.party or name, message=known.message)
    failure.passing, failure.resumable = isinstance(known, Interruption), isinstance(known, Setback)
    leaves = known.leaves if isinstance(known, ApprovalNeeded) else []
    outcome = Outcome(job=job.id, attempt=job.attempt, failure=failure)
    return Finished(
        outcome=outcome, detail=known.detail, leaves={x.name: x.because for x in leaves}
    )


@dataclass
class Attempt:
    job: JobStatus
    plan: Plan
    credentials: Credentials
    folder: Path
    offers: Offers | None  # the coordinator has no data
    emit: Callable[[Event], None]
    patience: float
    _end: Session | Hub | None = None

    @cached_property
    def life(self) -> int | None:
        if not self.plan.open_house:
            return 0
        return secrets.randbits(63) + 1 if self.offers else None

    async def run(self, transport: Transport) -> Finished:
        try:
            return await self._play(transport)
        except Exception as error:
            return failed(self.job, self.credentials.name, error)

    def close(self) -> None:
        """Only when the whole job is over: until then, peers may still be sending."""
        if self._end:
            self._end.close()

    async def _play(self, transport: Transport) -> Finished:
        outcome = Outcome(job=self.job.id, attempt=self.job.attempt)
        report: dict[str, object] = {}
        seconds: dict[str, float] = {}
        if self.offers:
            seat = self._take_seat(self.offers)
            data = await asyncio.to_thread(self.plan.read, seat)
            session = await self._open(transport)
            done = await self.plan.party(link := Link(session), seat, data)
            await keep_model(link, seat, self.plan, done)
            if done.sections:
                await asyncio.to_thread(write_report, seat, self.plan, done)
            report = {"rows": done.rows, "metrics": done.metrics, "facts": done.facts}
            report["seconds"] = seconds = seat.seconds
            await session.say_goodbye()
        elif house := self.plan.open_house:
            spool, state = Spool(self.folder), state_folder(self.folder, self.job.id)
            self._end = hub = Hub(transport, self.credentials, self.job, self.plan.roles, spool)
            outcome.absent.extend(await hub.run(house.coordinator(hub, state, self.patience)))
        else:
            assert self.plan.coordinator
            session = await self._open(transport)
            await self.plan.coordinator(Link(session))
            await session.say_goodbye()
        assert self._end
        outcome.bytes_by_stage.update(self._end.bytes_by_stage)
        return Finished(
            outcome=outcome, report=json.dumps(report), seconds=seconds, operations=OPERATIONS
        )

    async def _open(self, transport: Transport) -> Session:
        roles, spool = self.plan.roles, Spool(self.folder)
        if self.plan.open_house:
            roles = {name: roles[name] for name in (self.credentials.name, COORDINATOR)}
        session = Session(transport, self.credentials, self.job, roles, spool, self.life or 0)
        self._end = session
        await session.open()
        return session

    def _take_seat(self, offers: Offers) -> Seat:
        from fedloom_core.runtime.offered import check_uses

        name, job = self.credentials.name, self.plan.job
        if to_ask := check_offers(self.plan, name, offers):
            raise ApprovalNeeded(to_ask)
        for dataset in job.parties[name].datasets:
            check_uses(job.parties[name], offers.data[dataset])
        status = self.job
        return Seat(
            name, status.id, job, status.submitter, offers, self.folder, self.emit, status.attempt
        )

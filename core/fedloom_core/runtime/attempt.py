"""One member's part in one attempt at a job, on any transport."""

import dataclasses
import json
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.link import Link
from fedloom_core.link.session import Session
from fedloom_core.link.transport import Transport
from fedloom_core.runtime.consent import check_offer
from fedloom_core.runtime.plan import Plan
from fedloom_core.runtime.seat import Seat
from fedloom_core.spec.offer import Offer
from fedloom_protos.v1.jobs_pb2 import Failure, JobStatus, Outcome
from fedloom_protos.v1.node_pb2 import Event, Finished


def failed(job: JobStatus, name: str, error: BaseException) -> Finished:
    """An unforeseen error's text could hold anything, so only its owner sees it."""
    if isinstance(error, FedloomError):
        known = error
    elif isinstance(error, MemoryError):
        known = FedloomError("ran out of memory; give its machine more, or use less data")
    elif isinstance(error, OSError):
        cure = "check its disk and its folder's permissions"
        known = FedloomError(
            f"a file could not be used ({error.strerror}); {cure}", detail=str(error)
        )
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        known = FedloomError(
            f"fedloom met an internal error ({type(error).__name__}); please report it",
            detail=f"{error}, at {Path(place.filename).name}:{place.lineno}",
        )
    failure = Failure(party=known.party or name, message=known.message)
    outcome = Outcome(job=job.id, attempt=job.attempt, failure=failure)
    return Finished(outcome=outcome, detail=known.detail)


@dataclass
class Attempt:
    job: JobStatus
    plan: Plan
    credentials: Credentials
    folder: Path
    offer: Offer | None  # the coordinator has no data
    emit: Callable[[Event], None]
    _session: Session | None = None

    async def run(self, transport: Transport) -> Finished:
        try:
            return await self._play(transport)
        except Exception as error:
            return failed(self.job, self.credentials.name, error)

    def close(self) -> None:
        """Only when the whole job is over: until then, peers may still be sending."""
        if self._session:
            self._session.close()

    async def _play(self, transport: Transport) -> Finished:
        seat = self._take_seat(self.offer) if self.offer else None
        session = Session(transport, self.credentials, self.job, self.plan.roles, self.folder)
        self._session = session
        await session.open()
        report = {}
        if seat:
            report = dataclasses.asdict(await self.plan.party(Link(session), seat))
            report["seconds"] = seat.seconds
        elif self.plan.coordinator:
            await self.plan.coordinator(Link(session))
        await session.say_goodbye()
        sent = session.bytes_by_stage
        outcome = Outcome(job=self.job.id, attempt=self.job.attempt, bytes_by_stage=sent)
        return Finished(outcome=outcome, report=json.dumps(report))

    def _take_seat(self, offer: Offer) -> Seat:
        """The file is read before the session opens, so a bad one stops the job unsent."""
        from fedloom_core.data.reader import read_table
        from fedloom_core.runtime.columns import check_uses

        name, job = self.credentials.name, self.plan.job
        check_offer(self.plan, name, offer)
        party = job.parties[name]
        check_uses(party, offer)
        assert offer.path
        vouched = offer.id is not None or self.job.submitter == name
        table = read_table(
            offer.path, party.id, encoding=party.encoding, decimal=party.decimal, vouched=vouched
        )
        return Seat(name, self.job.id, job, table, offer, self.folder, self.emit)

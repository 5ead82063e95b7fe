"""The node's standing connection. It dials out, so it opens no port to other members."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from http import HTTPStatus

import grpc

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.identity.expiry import warn_daily
from fedloom_core.link.circle import Refusal
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.transport.channels import WIRE_VERSION, dial, is_refusal
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.jobs_pb2_grpc import JobsStub
from fedloom_protos.v1.letters_pb2 import Letter
from fedloom_server.admission import Admission
from fedloom_server.jobs import NodeJobs

_RETRY_SECONDS = 0.05  # cheap: the channel itself backs off between real attempts
log = logging.getLogger(__name__)


class Attendance:
    def __init__(self, admission: Admission, credentials: Credentials) -> None:
        self._name, self._federation = admission.name, admission.federation
        self._outbox: asyncio.Queue[wire.NodeMessage] = asyncio.Queue()
        self._credentials, self._heard = credentials, time.monotonic()
        self.jobs = NodeJobs(admission, self._tell)
        self.channel = dial(self._federation.address, credentials)
        self.coordinator = JobsStub(self.channel)
        self.connected = asyncio.Event()

    def unreachable(self) -> FedloomError:
        return FedloomError(
            f"its node cannot reach the coordinator at {self._federation.address}; check that it "
            "runs there. `fedloom doctor DIR` finds the cause",
            party=self._name,
        )

    def check_line(self) -> None:
        if not self.connected.is_set():
            raise Refusal.of(self.unreachable(), HTTPStatus.SERVICE_UNAVAILABLE)

    def post(self, letter: Letter) -> None:
        if self.connected.is_set():
            self._outbox.put_nowait(wire.NodeMessage(letter=letter))

    async def keep(self, hear: Callable[[Letter], None]) -> None:
        """Ends only if the coordinator turns this node away."""
        warning = asyncio.create_task(warn_daily(self._credentials))
        try:
            await self._keep(hear)
        finally:
            warning.cancel()

    async def _keep(self, hear: Callable[[Letter], None]) -> None:
        complained = False
        while True:
            try:
                await self._attend(hear)
            except grpc.aio.AioRpcError as error:
                if is_refusal(error):
                    raise FedloomError(error.details() or "", party=self._name) from None
            except TimeoutError:
                pass
            silence = time.monotonic() - self._heard
            if self.connected.is_set():
                self.connected.clear()
                complained = False
            if silence > 1 and not complained:
                log.warning("%s. Trying again until it answers.", self.unreachable())
                complained = True
            if silence >= (limit := self._federation.silence_seconds):
                cure = "restart it or mend the network"
                await self.jobs.abandon(COORDINATOR, f"it has been silent for {limit:g} s; {cure}")
            await asyncio.sleep(_RETRY_SECONDS)

    async def _attend(self, hear: Callable[[Letter], None]) -> None:
        self._outbox = asyncio.Queue()
        call = self.coordinator.Attend(self._messages(self._outbox))
        try:
            while message := await asyncio.wait_for(call.read(), self._patience()):
                assert isinstance(message, wire.CoordinatorMessage)
                self._heard = time.monotonic()
                if not self.connected.is_set():
                    log.info("%s connected to %s", self._name, self._federation.address)
                    self.connected.set()
                if message.HasField("job"):
                    await self.jobs.obey(message.job)
                elif message.HasField("letter"):
                    hear(message.letter)
                else:
                    self.jobs.tick()
        finally:
            call.cancel()

    def _patience(self) -> float:
        """While jobs run, what is left of the silence that they can bear."""
        limit = self._federation.silence_seconds
        return self._heard + limit - time.monotonic() if self.jobs.is_busy() else limit

    async def _messages(
        self, outbox: asyncio.Queue[wire.NodeMessage]
    ) -> AsyncIterator[wire.NodeMessage]:
        arrival = self.jobs.arrival()
        arrival.wire_version = WIRE_VERSION
        yield wire.NodeMessage(arrival=arrival)
        while True:
            try:
                message = await asyncio.wait_for(outbox.get(), self._federation.heartbeat_seconds)
            except TimeoutError:
                message = wire.NodeMessage(heartbeat=wire.Heartbeat())
            yield message

    def _tell(self, message: wire.NodeMessage) -> None:
        """What is lost with a connection is said again when its job is next announced."""
        self._outbox.put_nowait(message)

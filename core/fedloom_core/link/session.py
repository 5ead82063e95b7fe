"""One member's sealed channels to the others in an attempt."""

import asyncio
import contextlib
from collections import Counter, defaultdict
from collections.abc import Mapping

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.decoding import Malformed, decode
from fedloom_core.link.inbox import Address, Adjourned, Inbox
from fedloom_core.link.sealing import Handshake, Seal
from fedloom_core.link.spool import Spool
from fedloom_core.link.steps import Role
from fedloom_core.link.transport import Transport
from fedloom_protos.v1.bodies_pb2 import Hello
from fedloom_protos.v1.jobs_pb2 import JobStatus
from fedloom_protos.v1.relay_pb2 import Envelope, Header

CHUNK_BYTES = 1 << 20  # gRPC refuses messages over 4 MiB
_LARGEST_SEALED = CHUNK_BYTES + 16  # with its tag
_LONGEST_PATH = 512
_HELLO, _ADJOURN, _GOODBYE = "<hello>", "<adjourn>", "<goodbye>"


class Session:
    def __init__(
        self,
        transport: Transport,
        credentials: Credentials,
        job: JobStatus,
        roles: Mapping[str, Role],
        spool: Spool,
        life: int = 0,
    ) -> None:
        self.name, self.roles = credentials.name, roles
        self.peers = [name for name in roles if name != self.name]
        self.bytes_by_stage: Counter[str] = Counter()
        self.cards: dict[str, Hello] = {}  # the peers' signed keys
        self._transport, self._job, self.life = transport, job, life
        self._here = (job.id, job.attempt, self.name)
        self._handshake = Handshake(credentials, job)
        self._inbox = Inbox(spool)
        self._seals: dict[str, Seal] = {}
        self._strangers: dict[tuple[str, bytes], bytes] = {}
        self._pump = asyncio.create_task(self._sort_arrivals())
        self._sending: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def open(self) -> None:
        """Returns when every member has accepted the job: until then no data moves."""
        hello = self._handshake.hello().SerializeToString()
        for peer in self.peers:
            await self._transport.put(Envelope(header=self._header(peer, "", _HELLO), chunk=hello))
        for peer in self.peers:
            await self.receive(peer, "", _HELLO)

    async def say_goodbye(self) -> None:
        for peer in self.peers:
            await self.send(peer, "", _GOODBYE, b"")

    async def adjourn(self, scope: str) -> None:
        """Waits in this scope, here and at the peers, end with Adjourned."""
        self._inbox.adjourn(scope)
        for peer in self.peers:
            await self.send(peer, "", _ADJOURN, scope.encode())

    def close(self, why: str = "its session was closed") -> None:
        self._pump.cancel()
        self._inbox.fail(FedloomError(why))
        self._inbox.adjourn("")

    def seed_with(self, peer: str, card: Hello | None = None) -> bytes:
        """A member that is not in this session is known by its card."""
        if card is None:
            return self._seals[peer].seed
        if (known := (peer, card.exchange_key)) not in self._strangers:
            self._strangers[known] = self._handshake.accept(peer, card).seed
        return self._strangers[known]

    async def send(self, peer: str, scope: str, step: str, body: bytes) -> None:
        if self._inbox.is_adjourned(scope):
            raise Adjourned
        async with self._sending[peer]:  # nonces count, so chunks must leave in order
            for index, start in enumerate(range(0, len(body) or 1, CHUNK_BYTES)):
                end = start + CHUNK_BYTES
                header = self._header(peer, scope, step, index, last=end >= len(body))
                chunk = memoryview(body)[start:end]
                await self._transport.put(self._seals[peer].close(header, chunk))
        if scope:
            self.bytes_by_stage[scope.partition("/")[0]] += len(body)

    async def receive(self, peer: str, scope: str, step: str) -> bytes:
        return await self._inbox.take(Address(peer, scope, step))

    def _header(self, to: str, scope: str, step: str, chunk: int = 0, last: bool = True) -> Header:
        return Header(
            job=self._job.id,
            attempt=self._job.attempt,
            scope=scope,
            step=step,
            sender=self.name,
            receiver=to,
            chunk=chunk,
            last=last,
            life=self.life,
        )

    async def _sort_arrivals(self) -> None:
        try:
            while True:
                self._sort(await self._transport.get())
        except Exception as failure:  # it is raised again in whoever waits
            self._inbox.fail(failure)
        with contextlib.suppress(Exception):
            while True:  # or what still comes would pile up in the transport
                await self._transport.get()

    def _sort(self, envelope: Envelope) -> None:
        header, sender = envelope.header, envelope.header.sender
        if sender not in self.peers:  # such as another party, where all speak only to the hub
            return
        if (header.job, header.attempt, header.receiver) != self._here:
            raise FedloomError(
                f"a message from {sender} was meant for another job or member; "
                "have the coordinator's operator look into it"
            )
        if len(envelope.chunk) > _LARGEST_SEALED or len(header.scope + header.step) > _LONGEST_PATH:
            raise Malformed("a message", sender)
        if sender not in self._seals:
            self.cards[sender] = decode(Hello, envelope.chunk, sender)
            self._seals[sender] = self._handshake.accept(sender, self.cards[sender])
            self._inbox.add(Address(sender, "", _HELLO), b"", last=True)
            return
        chunk = self._seals[sender].open(envelope)
        if header.step == _GOODBYE:
            self._inbox.finish(sender)
        elif header.step == _ADJOURN:
            self._inbox.adjourn(chunk[:_LONGEST_PATH].decode(errors="replace"))
        else:
            self._inbox.add(Address(sender, header.scope, header.step), chunk, header.last)

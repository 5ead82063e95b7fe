"""The asker's side of a circle: see `circle` for the messages."""

import asyncio
import itertools
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.circle import LARGEST_LETTER, Refusal, handshake
from fedloom_core.link.decoding import decode
from fedloom_core.link.sealing import Seal
from fedloom_protos.v1.letters_pb2 import Answer, Greeting, Introductions, Letter, Question

_KEY_SECONDS = 3600  # after which a circle is replaced
_UNAVAILABLE = HTTPStatus.SERVICE_UNAVAILABLE
_REFUSALS = {status.value: status for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST}


class _Forgotten(Refusal):
    pass


@dataclass
class _Circle:
    id: str
    seals: dict[str, Seal]
    numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    opened: float = field(default_factory=time.monotonic)


class Asker:
    """`check_line` raises a `Refusal` if this node is cut off, so that no peer gets the blame."""

    def __init__(
        self,
        credentials: Credentials,
        post: Callable[[Letter], None],
        check_line: Callable[[], None] = lambda: None,
    ) -> None:
        self._credentials, self._post, self._check_line = credentials, post, check_line
        self._circles: dict[tuple[str, ...], asyncio.Task[_Circle]] = {}
        self._pins: Mapping[str, str] = {}
        self._awaited: dict[tuple[str, int], asyncio.Queue[Letter]] = {}

    async def ask(
        self, peers: Sequence[str], question: Question, seconds: float
    ) -> dict[str, bytes]:
        """Every peer's answer, or a `Refusal` that names one, within `seconds`."""
        asked, deadline = tuple(peers), asyncio.get_running_loop().time() + seconds
        try:
            return await self._ask(asked, question, deadline)
        except _Forgotten:  # a peer has restarted
            return await self._ask(asked, question, deadline)

    def hear(self, reply: Letter) -> None:
        if replies := self._awaited.get((reply.circle, reply.number)):
            replies.put_nowait(reply)

    async def _ask(
        self, asked: tuple[str, ...], question: Question, deadline: float
    ) -> dict[str, bytes]:
        if (pins := self._credentials.pins()) is not self._pins:
            self._pins = pins  # every key is checked again
            self._circles.clear()
        opening = self._circles.get(asked)
        if not opening or _is_spent(opening):
            opening = self._circles[asked] = asyncio.create_task(self._open(asked, deadline))
        circle = opening.result() if opening.done() else await asyncio.shield(opening)
        try:
            return await self._put(circle, question, deadline)
        except _Forgotten:
            if self._circles.get(asked) is opening:
                del self._circles[asked]
            raise

    async def _open(self, asked: tuple[str, ...], deadline: float) -> _Circle:
        circle = _Circle(secrets.token_hex(16), {})
        own = handshake(self._credentials, circle.id, self._credentials.name, asked)
        greeting = Greeting(asked=asked, hello=own.hello())
        letters = {peer: Letter(greeting=greeting) for peer in asked}
        replies = await self._exchange(circle.id, 0, letters, deadline)
        hellos = {peer: reply.welcome for peer, reply in replies.items()}
        try:
            circle.seals = {peer: own.accept(peer, hello) for peer, hello in hellos.items()}
        except FedloomError as error:
            raise Refusal.of(error, _UNAVAILABLE) from None
        if len(asked) > 1:
            await self._put(circle, Question(introductions=Introductions(hellos=hellos)), deadline)
        return circle

    async def _put(self, circle: _Circle, question: Question, deadline: float) -> dict[str, bytes]:
        number, content = next(circle.numbers), question.SerializeToString()
        if len(content) > LARGEST_LETTER:
            message = "the question is too large to be sent; ask for fewer rows at once"
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        letters = {p: Letter(question=s.close_at(number, content)) for p, s in circle.seals.items()}
        replies = await self._exchange(circle.id, number, letters, deadline)
        return {peer: _body(seal, replies[peer]) for peer, seal in circle.seals.items()}

    async def _exchange(
        self, circle: str, number: int, letters: Mapping[str, Letter], deadline: float
    ) -> dict[str, Letter]:
        """Nothing is awaited before the letters are posted, so they leave in their order."""
        self._check_line()
        replies: dict[str, Letter] = {}
        arriving = self._awaited[circle, number] = asyncio.Queue()
        try:
            for peer, letter in letters.items():
                letter.peer, letter.circle, letter.number = peer, circle, number
                self._post(letter)
            async with asyncio.timeout_at(deadline):
                while len(replies) < len(letters):
                    if (reply := await arriving.get()).peer in letters:
                        replies[reply.peer] = _delivered(reply, self._credentials.name)
        except TimeoutError:
            self._check_line()
            raise Refusal(
                _UNAVAILABLE,
                "its node did not answer in time; check that it and the coordinator are running "
                "and can be reached, then ask again",
                party=", ".join(peer for peer in letters if peer not in replies),
            ) from None
        finally:
            del self._awaited[circle, number]
        return replies


def _is_spent(opening: asyncio.Task[_Circle]) -> bool:
    if not opening.done():
        return False
    return bool(opening.exception()) or time.monotonic() - opening.result().opened > _KEY_SECONDS


def _delivered(reply: Letter, asker: str) -> Letter:
    if reply.HasField("away"):
        message = "its node is not connected; have its owner start it, then ask again"
        raise Refusal(_UNAVAILABLE, message, party=reply.peer)
    if reply.HasField("forgotten"):
        message = (
            "its node does not accept this one's keys; ask again, and if it goes on, have its "
            f"operator run `fedloom trust {asker}=FINGERPRINT --as DIR`, "
            "with the fingerprint that `fedloom members` shows here"
        )
        raise _Forgotten(_UNAVAILABLE, message, party=reply.peer)
    return reply


def _body(seal: Seal, reply: Letter) -> bytes:
    try:
        answer = decode(Answer, seal.open_at(reply.number, reply.answer, reply.peer), reply.peer)
    except FedloomError as error:
        raise Refusal.of(error, _UNAVAILABLE) from None
    if answer.HasField("refused"):
        refused = answer.refused
        status = _REFUSALS.get(refused.status, HTTPStatus.BAD_GATEWAY)
        wait = refused.retry_seconds
        raise Refusal(status, refused.message, party=reply.peer, retry_seconds=wait)
    return answer.body

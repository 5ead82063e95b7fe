"""The side of a circle that is asked: see `circle` for the messages."""

import asyncio
import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus

from google.protobuf.message import DecodeError

from fedloom_core.crypto.seeds import derive
from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.identity.pins import Unconfirmed
from fedloom_core.link.circle import LARGEST_LETTER, Refusal, handshake
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.sealing import Handshake, Seal
from fedloom_core.spec.job import MOST_PARTIES
from fedloom_protos.v1.bodies_pb2 import Hello, Signal
from fedloom_protos.v1.letters_pb2 import Answer, Letter, Question, Refused

_CIRCLES_PER_ASKER = 64  # the least recently used is forgotten, and opened again if it is needed
_LONGEST_ID = 64
_MOST_IN_HAND = 64 << 20  # bytes of one asker's questions that await their answers
_BOOKKEEPING_BYTES = 4096  # for each of them
_LARGEST_GREETING = 1 << 16  # it is kept for as long as its circle
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Enquiry:
    question: Question
    asker: str
    asked: list[str]  # this node among them
    # One with each of the others that are asked. It serves this question alone, and both hold the
    # same only if they were asked the same.
    seeds: Mapping[str, bytes]


@dataclass
class _Circle:
    asked: list[str]
    own: Handshake
    seal: Seal
    seeds: dict[str, bytes] = field(default_factory=dict)
    latest: int = 0


class Answerer:
    """`respond` gives an answer's body, or raises a `Refusal`."""

    def __init__(
        self,
        credentials: Credentials,
        post: Callable[[Letter], None],
        respond: Callable[[Enquiry], Awaitable[bytes]],
    ) -> None:
        self._credentials, self._name = credentials, credentials.name
        self._post, self._respond = post, respond
        self._circles: dict[str, dict[str, _Circle]] = defaultdict(dict)
        self._pins: Mapping[str, str] = {}
        self._complained_of: set[str] = set()
        self._in_hand: Counter[str] = Counter()
        self._answering: set[asyncio.Task[None]] = set()

    def hear(self, letter: Letter) -> None:
        if len(letter.circle) > _LONGEST_ID:  # a reply would repeat it
            return
        try:
            if (pins := self._credentials.pins()) is not self._pins:
                self._pins = pins  # every key is checked again
                self._circles.clear()
                self._complained_of.clear()
            if letter.HasField("greeting"):
                self._welcome(letter)
            else:
                self._take_up(letter)
        except (FedloomError, DecodeError, KeyError, ValueError) as error:
            if isinstance(error, Unconfirmed) and letter.peer not in self._complained_of:
                self._complained_of.add(letter.peer)
                log.warning("%s", error)
            self._reply(letter, Letter(forgotten=Signal()))

    def _welcome(self, letter: Letter) -> None:
        if letter.ByteSize() > _LARGEST_GREETING or len(letter.greeting.asked) > MOST_PARTIES:
            raise Malformed("a greeting", letter.peer)
        asked = list(letter.greeting.asked)
        own = handshake(self._credentials, letter.circle, letter.peer, asked)
        seal, circles = own.accept(letter.peer, letter.greeting.hello), self._circles[letter.peer]
        circles[letter.circle] = _Circle(asked, own, seal)
        if len(circles) > _CIRCLES_PER_ASKER:
            del circles[next(iter(circles))]
        self._reply(letter, Letter(welcome=own.hello()))

    def _take_up(self, letter: Letter) -> None:
        circles = self._circles.get(letter.peer, {})
        circle = circles[letter.circle] = circles.pop(letter.circle)
        if letter.number <= circle.latest:
            return
        content = circle.seal.open_at(letter.number, letter.question, letter.peer)
        circle.latest, question = letter.number, Question.FromString(content)
        others = [name for name in circle.asked if name != self._name]
        if question.HasField("introductions"):
            self._send(letter, circle, _meet(circle, others, question.introductions.hellos))
            return
        purpose = f"question {letter.number} {hashlib.sha256(content).hexdigest()}"
        seeds = {name: derive(circle.seeds[name], purpose) for name in others}
        enquiry = Enquiry(question, letter.peer, circle.asked, seeds)
        self._begin(letter, circle, enquiry)

    def _begin(self, letter: Letter, circle: _Circle, enquiry: Enquiry) -> None:
        if self._in_hand[letter.peer] > _MOST_IN_HAND:
            message = "it has too many unanswered questions from this node; ask more slowly"
            no = Refusal(HTTPStatus.TOO_MANY_REQUESTS, message, retry_seconds=1)
            self._send(letter, circle, _refusing(no))
            return
        weight = {letter.peer: letter.ByteSize() + _BOOKKEEPING_BYTES}
        self._in_hand.update(weight)
        self._answering.add(task := asyncio.create_task(self._answer(letter, circle, enquiry)))
        task.add_done_callback(self._answering.discard)
        task.add_done_callback(lambda _: self._in_hand.subtract(weight))

    async def _answer(self, letter: Letter, circle: _Circle, enquiry: Enquiry) -> None:
        try:
            answer = Answer(body=await self._respond(enquiry))
            if len(answer.body) > LARGEST_LETTER:
                message = "its answer is too large to be sent; ask for less at once"
                raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        except Refusal as no:
            answer = _refusing(no)
        self._send(letter, circle, answer)

    def _send(self, letter: Letter, circle: _Circle, answer: Answer) -> None:
        sealed = circle.seal.close_at(letter.number, answer.SerializeToString())
        self._reply(letter, Letter(answer=sealed))

    def _reply(self, letter: Letter, reply: Letter) -> None:
        reply.peer, reply.circle, reply.number = letter.peer, letter.circle, letter.number
        self._post(reply)


def _meet(circle: _Circle, others: list[str], hellos: Mapping[str, Hello]) -> Answer:
    try:
        circle.seeds = {name: circle.own.accept(name, hellos[name]).seed for name in others}
    except Unconfirmed as error:
        return _refusing(Refusal.of(error, HTTPStatus.SERVICE_UNAVAILABLE))
    return Answer()


def _refusing(no: Refusal) -> Answer:
    refused = Refused(status=no.status, message=no.message, retry_seconds=no.retry_seconds)
    return Answer(refused=refused)

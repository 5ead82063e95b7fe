"""What a role speaks through. A message is found by its sender, scope and step."""

from collections.abc import AsyncIterator

from google.protobuf.message import Message

from fedloom_core.crypto.seeds import derive
from fedloom_core.link.decoding import decode
from fedloom_core.link.sealing import Post
from fedloom_core.link.session import Session
from fedloom_core.link.steps import Role, Step
from fedloom_protos.v1.bodies_pb2 import Hello, Turn


class Link:
    def __init__(self, session: Session, path: str = "") -> None:
        self._session, self.path = session, path
        self.name, self.role = session.name, session.roles[session.name]

    def scope(self, *parts: str | int) -> Link:
        """A link whose messages cannot be confused with this one's, so that protocols can nest."""
        return Link(self._session, "/".join(filter(None, [self.path, *map(str, parts)])))

    def members(self, role: Role) -> list[str]:
        """In the same order for everyone, and including this member."""
        return sorted(name for name, held in self._session.roles.items() if held in role)

    def peers(self, role: Role) -> list[str]:
        return [name for name in self.members(role) if name != self.name]

    def seed_with(self, peer: str) -> bytes:
        """A secret that only the two know, and that belongs to this scope."""
        return derive(self._session.seed_with(peer), self.path)

    def post_with(self, party: str, card: Hello) -> Post:
        """Boxes for this scope, to and from a party that only the coordinator can reach."""
        return Post(derive(self._session.seed_with(party, card), self.path), self.name, party)

    async def adjourn(self) -> None:
        await self._session.adjourn(self.path)

    async def send[Body: Message](
        self, step: Step[Body], body: Body, to: str | None = None
    ) -> None:
        """To one member, or to all that the step is for."""
        receivers = self.peers(step.receiver)
        if self.role not in step.sender or (to is not None and to not in receivers):
            raise TypeError(f"`{step.name}` is not for {self.name} to send to {to or 'anyone'}")
        if not isinstance(body, step.body):
            raise TypeError(f"`{step.name}` carries {step.body.__name__}")
        encoded = body.SerializeToString()
        for receiver in [to] if to else receivers:
            await self._session.send(receiver, self.path, step.name, encoded)

    async def recv[Body: Message](self, step: Step[Body], sender: str | None = None) -> Body:
        """From one member, who need not be named if only one sends this step."""
        senders = [name for name in self.peers(step.sender) if sender in (None, name)]
        if self.role not in step.receiver or len(senders) != 1:
            raise TypeError(f"`{step.name}` is not for {self.name} to get from one of {senders}")
        encoded = await self._session.receive(senders[0], self.path, step.name)
        return decode(step.body, encoded, senders[0])

    async def gather[Body: Message](self, step: Step[Body]) -> dict[str, Body]:
        """From all that send this step."""
        return {sender: await self.recv(step, sender) for sender in self.peers(step.sender)}

    async def lead(self, step: Step[Turn], *scope: str | int) -> None:
        """Call those who `follow` into a scope of this link or, with no scope, dismiss them."""
        await self.send(step, Turn(scope="/".join(map(str, scope))))

    async def follow(self, step: Step[Turn]) -> AsyncIterator[Link]:
        while scope := (await self.recv(step)).scope:
            yield self.scope(scope)

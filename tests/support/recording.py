"""All that each member of an in-process job is sent, after unsealing."""

import contextlib
from dataclasses import dataclass
from unittest import mock

from fedloom_core.link.link import Link
from fedloom_core.link.steps import Step


@dataclass(frozen=True)
class Message:
    sender: str
    receiver: str
    scope: str
    step: Step
    body: object


class Recording(list):
    def of(self, step, receiver=None):
        return [m for m in self if m.step is step and receiver in (None, m.receiver)]

    def undeclared(self, planned):
        """Steps that a plan lacks or never sends, or that a role reads with no disclosure."""
        faults = {m.step for m in self} ^ {*planned.steps, *planned.loop, *planned.last}
        for message in self:
            role = planned.roles[message.receiver]
            declared = {s for d in planned.disclosures if role in d.learner for s in d.through}
            if not (message.step.opaque or message.step in declared):
                faults.add(message.step)
        return sorted(step.name for step in faults)

    def bytes_to(self, receiver):
        return b"".join(m.body.SerializeToString() for m in self if m.receiver == receiver)


@contextlib.contextmanager
def recorded():
    recording, send = Recording(), Link.send

    async def record(link, step, body, to=None):
        for receiver in [to] if to else link.peers(step.receiver):
            recording.append(Message(link.name, receiver, link.path, step, body))
        await send(link, step, body, to)

    with mock.patch.object(Link, "send", record):
        yield recording

"""A protocol's vocabulary: its roles, and the steps in which they speak."""

from dataclasses import dataclass
from enum import Flag, auto

from google.protobuf.message import Message


class Role(Flag):
    GUEST = auto()
    HOST = auto()
    COORDINATOR = auto()
    PEER = auto()  # in a horizontal job, all parties are alike


GUEST, HOST, COORDINATOR, PEER = Role.GUEST, Role.HOST, Role.COORDINATOR, Role.PEER
PARTY = GUEST | HOST


@dataclass(frozen=True)
class Step[Body: Message]:
    """One kind of message. Unless it is `opaque` to its receiver, a disclosure must name it."""

    name: str
    sender: Role
    receiver: Role
    body: type[Body]
    carries: str
    opaque: bool = False

"""All that a link asks of the network."""

from typing import Protocol

from fedloom_protos.v1.relay_pb2 import Envelope


class Transport(Protocol):
    """Envelopes from one member to another arrive once, and in order.

    Both calls raise FedloomError once that can no longer be so.
    """

    async def put(self, envelope: Envelope) -> None:
        """Waits while too much is on its way to the same receiver."""

    async def get(self) -> Envelope: ...

    def away(self, name: str) -> float:
        """For how many seconds a member has been out of reach; 0 if it is in reach."""

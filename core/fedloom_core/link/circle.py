"""Keys between a node that asks and the nodes that answer it, outside any job.

    asker → each     greeting:  the circle's random id, who is asked, and a signed fresh key
    each → asker     welcome:   its own signed fresh key
    asker → each     question 1, if several are asked: the others' welcomes, for shared seeds
    asker → each     question n, sealed with the nonce n
    each → asker     answer n, sealed with the nonce n

Keys are made as in `sealing`. A node answers only rising numbers, and its key dies with the circle,
so the coordinator can neither read a question nor have one answered twice. Unlike a job's messages,
a question may be lost: the next one still opens.
"""

from collections.abc import Sequence
from http import HTTPStatus

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.sealing import Handshake

# A larger letter would break the standing connection that carries it.
LARGEST_LETTER = 3 << 20


class Refusal(FedloomError):
    """An error whose kind a program can act on. The kinds are HTTP's."""

    def __init__(
        self,
        status: HTTPStatus,
        message: str,
        *,
        party: str = "",
        detail: str = "",
        retry_seconds: int = 0,
    ) -> None:
        super().__init__(message, party=party, detail=detail)
        self.status, self.retry_seconds = status, retry_seconds

    @classmethod
    def of(cls, error: FedloomError, status: HTTPStatus) -> Refusal:
        if isinstance(error, Refusal):
            return error
        return cls(status, error.message, party=error.party, detail=error.detail)


def handshake(credentials: Credentials, circle: str, asker: str, asked: Sequence[str]) -> Handshake:
    return Handshake(credentials, ["fedloom circle", circle, asker, *asked])

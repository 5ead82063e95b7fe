"""What a peer's bytes become when they are not what the protocol says."""

from google.protobuf.message import DecodeError, Message

from fedloom_core.errors import FedloomError


class Malformed(FedloomError):
    def __init__(self, what: str, sender: str = "a member") -> None:
        super().__init__(
            f"{sender} sent {what} that is malformed or too large; "
            "run the same version of fedloom on every member"
        )


def decode[Body: Message](kind: type[Body], encoded: bytes, sender: str) -> Body:
    try:
        return kind.FromString(encoded)
    except DecodeError:
        raise Malformed(f"a `{kind.__name__}`", sender) from None

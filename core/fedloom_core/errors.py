"""The one error that users see."""


class FedloomError(Exception):
    """A cause and its cure, in words that may be sent to the other members of a job.

    `detail` is for the owner alone. It may hold ids, values and paths, and never leaves the node.
    `party` is filled in by whatever runs the role, when the code that raises does not know it.
    """

    def __init__(self, message: str, *, detail: str = "", party: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.party = party

    def __str__(self) -> str:
        text = f"{self.party}: {self.message}" if self.party else self.message
        return f"{text}\n{self.detail}" if self.detail else text


class Setback(FedloomError):
    """Not the job's fault: it can be resumed once someone has mended the cause."""


class Interruption(Setback):
    """A crash or a lost connection: a new worker may succeed unaided."""

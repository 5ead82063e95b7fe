"""`federation.toml`: what all members agree on. Each has its own copy, and trusts only that."""

import ipaddress
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

import tomli_w
from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from fedloom_core.spec.job import PartyName
from fedloom_core.spec.names import distinct_parties
from fedloom_core.spec.settings import Settings, read_toml
from fedloom_core.store.files import check_format, write_private

FORMAT = 1
FEDERATION_FILE = "federation.toml"


def split_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:([\w.-]+)|\[([0-9A-Fa-f:.]+)\]):(\d{1,5})", address)
    if not match or not 0 < int(match[3]) < 2**16:
        raise ValueError(f"`{address}` is not HOST:PORT; write it like example.org:7400")
    return match[1] or match[2], int(match[3])


def is_loopback(address: str) -> bool:
    host, _ = split_address(address)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Federation(Settings):
    format: int = FORMAT
    address: str
    parties: Annotated[list[PartyName], AfterValidator(distinct_parties)]
    coordinator_run_by: PartyName | None = None
    # A member that is not heard from for this long fails its jobs.
    silence_seconds: float = Field(45.0, ge=1, le=86400)
    _folder: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        split_address(self.address)
        return self

    @property
    def heartbeat_seconds(self) -> float:
        return min(2.0, self.silence_seconds / 5)

    @property
    def folder(self) -> Path | None:
        """Where it was loaded from: `trust` and `remove` change the file under a running daemon."""
        return self._folder

    def with_parties(self, parties: Iterable[str]) -> Federation:
        return self.parse(self.model_dump() | {"parties": list(dict.fromkeys(parties))}, "")

    @classmethod
    def load(cls, folder: Path) -> Federation:
        settings = read_toml(folder / FEDERATION_FILE)
        if isinstance(settings.get("format"), int):
            check_format(settings["format"], FORMAT, str(folder / FEDERATION_FILE))
        federation = cls.parse(settings, str(folder / FEDERATION_FILE))
        federation._folder = folder.resolve()
        return federation

    def save(self, folder: Path) -> None:
        write_private(
            folder / FEDERATION_FILE, tomli_w.dumps(self.model_dump(exclude_none=True)).encode()
        )

"""A node's record of every use of its datasets: JSON lines, each with the hash of all before it.

    hashᵢ = SHA-256(hashᵢ₋₁ ‖ entryᵢ without its hash)

No line can be changed, removed or moved without changing every later hash. Whoever can write the
file can still rewrite all of it from some line on; only a hash that is kept elsewhere shows that.
"""

import hashlib
import json
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fedloom_core.errors import FedloomError
from fedloom_core.store.files import check_format, storage_error

FORMAT = 1
FILE = "audit.jsonl"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Entry:
    event: str  # asked, approved, rejected, refused, used, online, or how a job ended
    by: str  # the member that submitted the job, or asked online
    datasets: list[str]
    job: str = ""
    algorithm: str = ""
    members: list[str] = field(default_factory=list)
    leaves: list[str] = field(default_factory=list)
    detail: str = ""
    time: str = field(default_factory=_now)
    format: int = FORMAT
    hash: str = ""


def _chained(previous: str, fields: dict[str, object]) -> str:
    text = json.dumps({key: fields[key] for key in fields.keys() - {"hash"}}, sort_keys=True)
    return hashlib.sha256((previous + text).encode()).hexdigest()


def verified(folder: Path) -> Iterator[Entry]:
    """Oldest first. It raises at the first line that does not follow from those before it."""
    previous = ""
    for number, line in enumerate(_whole_lines(folder / FILE), 1):
        try:
            fields = json.loads(line)
            if fields["hash"] != (previous := _chained(previous, fields)):
                raise ValueError
            check_format(fields["format"], FORMAT, str(folder / FILE))
            yield Entry(**fields)
        except ValueError, KeyError, TypeError:
            raise FedloomError(
                f"{folder / FILE} has been altered at line {number:,}, or just before it. Restore "
                "it from a backup, or move it away to begin a new one"
            ) from None


def _whole_lines(path: Path) -> Iterator[bytes]:
    """A last line with no end was cut off by a crash, and what it announced did not happen."""
    if path.exists():
        with path.open("rb") as file:
            yield from (line for line in file if line.endswith(b"\n"))


class AuditLog:
    """For the one daemon that writes it. An entry is on disk before what it records begins."""

    def __init__(self, folder: Path) -> None:
        self._path, self._head = folder / FILE, ""
        self._uses: deque[Entry] = deque()  # of the last day
        self._online: dict[tuple[str, str, str], str] = {}  # the minute of the latest entry
        for entry in verified(folder):
            self._follow(entry)
        self._size = sum(map(len, _whole_lines(self._path)))

    def record(self, entry: Entry) -> None:
        entry = replace(entry, hash=_chained(self._head, asdict(entry)))
        line = json.dumps(asdict(entry)).encode() + b"\n"
        try:
            self._path.touch(0o600)
            with self._path.open("r+b") as file:
                file.truncate(file.seek(self._size))
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise storage_error(error) from error
        self._size += len(line)
        self._follow(entry)

    def note_online(self, dataset: str, model: str, asker: str) -> None:
        """One entry stands for all of a minute's questions."""
        if self._online.get(key := (dataset, model, asker)) != (minute := _now()[:16]):
            self.record(Entry("online", asker, [dataset], detail=f"model {model}"))
            self._online[key] = minute

    def jobs_today(self, dataset: str, submitter: str) -> set[str]:
        self._forget_old_uses()
        return {use.job for use in self._uses if dataset in use.datasets and use.by == submitter}

    def _follow(self, entry: Entry) -> None:
        self._head = entry.hash
        if entry.event == "used":
            self._uses.append(entry)
            self._forget_old_uses()

    def _forget_old_uses(self) -> None:
        day_ago = datetime.now(UTC) - timedelta(days=1)
        while self._uses and datetime.fromisoformat(self._uses[0].time) < day_ago:
            self._uses.popleft()

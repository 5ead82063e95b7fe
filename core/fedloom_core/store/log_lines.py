"""The lines of a daemon's log, and the files that hold them."""

import json
import re
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

OLDER_FILES = 4


def log_file(folder: Path) -> Path:
    return folder / "logs" / "daemon.jsonl"


def older_log_files(folder: Path) -> list[Path]:
    """Oldest first. Some may not exist."""
    return [Path(f"{log_file(folder)}.{age}") for age in range(OLDER_FILES, 0, -1)]


@dataclass(frozen=True)
class LogLine:
    time: datetime
    level: str  # info, warning or error
    message: str
    job: str | None = None
    private: bool = False  # it may hold ids and values

    @classmethod
    def parse(cls, text: bytes) -> LogLine | None:
        """None for a line that a crash or a full disk has torn."""
        try:
            fields = json.loads(text)
            time, job = datetime.fromisoformat(fields["time"]), fields["job"]
            return cls(time, str(fields["level"]), str(fields["message"]), job, fields["private"])
        except ValueError, KeyError, TypeError:
            return None

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"time": self.time.isoformat(timespec="milliseconds")})

    def to_text(self) -> str:
        """On one line, so that a partner's words can neither forge a line nor redraw a terminal."""
        job, private = f"job {self.job}: " * bool(self.job), "(private) " * self.private
        text = f"{self.time:%Y-%m-%d %H:%M:%S} {self.level:<7} {job}{private}{self.message}"
        return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", text.replace("\n", " | "))

"""`fedloom logs`: the log in a daemon's folder, whether or not the daemon runs."""

import contextlib
import logging
import os
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from fedloom_core.errors import FedloomError
from fedloom_core.store.log_lines import LogLine, log_file, older_log_files

if TYPE_CHECKING:
    from fedloom.inputs import PathLike

_LEVELS = ("info", "warning", "error")
_POLL_SECONDS = 0.2


def logs(
    job_id: str | None = None,
    *,
    node: PathLike,
    level: str = "info",
    last: int | None = None,
    private: bool = True,
    follow: bool = False,
) -> Iterator[LogLine]:
    """Oldest first. `node` may be the coordinator's folder too.

    `private=False` leaves out the lines that may hold ids and values. `follow` waits for more.
    """
    folder, numbers = Path(node), logging.getLevelNamesMapping()
    if level not in _LEVELS:
        raise FedloomError(f"there is no level `{level}`; give one of {', '.join(_LEVELS)}")
    if not log_file(folder).is_file():
        raise FedloomError(f"{folder} holds no log; name the folder of a daemon that has run")

    def chosen(texts: Iterator[bytes]) -> Iterator[LogLine]:
        for line in filter(None, map(LogLine.parse, texts)):
            grave = numbers.get(line.level.upper(), 0) >= numbers[level.upper()]
            if grave and job_id in (None, line.job) and (private or not line.private):
                yield line

    def read() -> Iterator[LogLine]:
        with log_file(folder).open("rb") as newest:
            yield from deque(chosen(_so_far(folder, newest)), last)
            if follow:
                yield from chosen(_from_now_on(log_file(folder), newest))

    return read()


def _so_far(folder: Path, newest: BinaryIO) -> Iterator[bytes]:
    for path in older_log_files(folder):
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            yield from file
    yield from _whole_lines(newest)


def _from_now_on(path: Path, file: BinaryIO) -> Iterator[bytes]:
    try:
        while True:
            time.sleep(_POLL_SECONDS)
            with contextlib.suppress(FileNotFoundError):  # in the middle of a rotation
                rotated = not os.path.samestat(path.stat(), os.fstat(file.fileno()))
                yield from _whole_lines(file)
                if rotated:
                    file, older = path.open("rb"), file
                    older.close()
    finally:
        file.close()


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """One that is still being written is left for the next call."""
    while (text := file.readline()).endswith(b"\n"):
        yield text
    file.seek(-len(text), os.SEEK_CUR)

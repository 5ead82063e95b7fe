"""A daemon's log: all of it in a private file, and on standard error only what may leave.

Operators ship standard error to collectors, so nothing that may hold an id or a value goes there.
A call says which job it is about with `extra={"job": id}`, and that it is for the owner alone with
`"private": True`.
"""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

from fedloom_core.errors import FedloomError
from fedloom_core.store.log_lines import OLDER_FILES, LogLine, log_file

_FILE_BYTES = 8 << 20
_LONGEST_MESSAGE = 20_000
_OWN_LOGGERS = ("fedloom_core", "fedloom_server", "fedloom_coordinator")


def log_to_standard_error(as_json: bool = False) -> None:
    """Unless the program has set up logging already."""
    logging.basicConfig(handlers=[_Terminal(as_json)])


@contextlib.contextmanager
def keeping_log(folder: Path) -> Iterator[None]:
    root = logging.getLogger()
    for name in _OWN_LOGGERS:
        logging.getLogger(name).setLevel(logging.INFO)
    for handler in root.handlers:
        if not isinstance(handler, _Terminal | _File):  # those of a program that embeds us
            handler.addFilter(_may_leave)
    root.addHandler(file := _File(log_file(folder)))
    try:
        yield
    finally:
        root.removeHandler(file)
        with contextlib.suppress(OSError):
            file.close()


def _may_leave(record: logging.LogRecord) -> bool:
    return _public_text(record) == record.getMessage()


def _public_text(record: logging.LogRecord) -> str | None:
    if getattr(record, "private", False):
        return None
    if record.exc_info:  # an unforeseen error's text could hold anything
        kind = getattr(record.exc_info[0], "__name__", "unknown")
        return f"internal error in {record.name} ({kind}); `fedloom logs` has the details"
    if isinstance(record.args, tuple) and record.args:
        return str(record.msg) % tuple(map(_without_detail, record.args))
    return record.getMessage()


def _without_detail(value: object) -> object:
    if isinstance(value, FedloomError) and value.detail:
        return FedloomError(value.message, party=value.party)
    return value


def _line(record: logging.LogRecord, text: str) -> LogLine:
    time = datetime.fromtimestamp(record.created).astimezone()
    job = getattr(record, "job", None)
    return LogLine(time, record.levelname.lower(), text[:_LONGEST_MESSAGE], job)


class _Terminal(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._render = LogLine.to_json if as_json else LogLine.to_text

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError, TypeError, ValueError):
            if text := _public_text(record):
                sys.stderr.write(self._render(_line(record, text)) + "\n")
                sys.stderr.flush()


class _File(RotatingFileHandler):
    def __init__(self, path: Path) -> None:
        super().__init__(path, maxBytes=_FILE_BYTES, backupCount=OLDER_FILES, delay=True)
        self._complained = False

    def _open(self) -> io.TextIOWrapper:
        (path := Path(self.baseFilename)).parent.mkdir(mode=0o700, exist_ok=True)
        handle = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        if (size := os.fstat(handle).st_size) and not _ends_a_line(path, size):
            with contextlib.suppress(OSError):
                os.write(handle, b"\n")  # a crash tore the last line; spare the next
        return os.fdopen(handle, "a", encoding="utf-8")

    def format(self, record: logging.LogRecord) -> str:
        line = _line(record, super().format(record))
        return replace(line, private=not _may_leave(record)).to_json()

    def handleError(self, record: logging.LogRecord) -> None:
        """The usual report would print the record, private or not, on standard error."""
        if isinstance(error := sys.exception(), OSError) and not self._complained:
            self._complained = True
            complaint = "cannot write %s (%s); check the disk and the folder's permissions"
            logging.getLogger(__name__).error(complaint, self.baseFilename, error.strerror)


def _ends_a_line(path: Path, size: int) -> bool:
    with path.open("rb") as file:
        return os.pread(file.fileno(), 1, size - 1) == b"\n"

"""Files that are whole or absent, and that only their owner can read."""

import errno
import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fedloom_core.errors import FedloomError, Setback


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once it is safely written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    scratch = Path(name)
    try:
        yield scratch
        os.fsync(handle)
        scratch.replace(path)
    finally:
        os.close(handle)
        scratch.unlink(missing_ok=True)


def write_private(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


@contextmanager
def sole_use_of(folder: Path) -> Iterator[None]:
    """The system drops the lock with the process, so a crash leaves nothing to clean up."""
    with (folder / "daemon.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FedloomError(f"a daemon is already running in {folder}; stop it first") from None
        yield


def check_format(found: int, known: int, what: str) -> None:
    if found > known:
        raise FedloomError(
            f"{what} has format {found}, and this fedloom reads up to {known}; upgrade fedloom"
        )


def storage_error(error: OSError) -> Setback:
    # Libraries in Rust give the number only in their text.
    if error.errno in (errno.ENOSPC, errno.EDQUOT) or f"os error {errno.ENOSPC})" in str(error):
        return Setback("its disk is full; free some space there", detail=str(error))
    cure = "check its disk and its folder's permissions"
    return Setback(f"a file could not be used ({error.strerror}); {cure}", detail=str(error))

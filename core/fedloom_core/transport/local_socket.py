"""The socket in a node's folder. Whoever may enter the folder is the node's owner."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOCKET_FOLDER = "socket"


@contextmanager
def socket_address(folder: Path) -> Iterator[str]:
    """By way of a short link, since a socket's path may have only about 100 bytes."""
    with tempfile.TemporaryDirectory(prefix="fedloom-", dir="/tmp") as short:
        link = Path(short) / "node"
        link.symlink_to(folder.resolve() / SOCKET_FOLDER)
        yield f"unix:{link}/node.sock"

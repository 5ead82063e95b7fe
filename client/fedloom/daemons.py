"""`fedloom coordinator` and `fedloom node`. Each runs until it is interrupted.

`metrics_address` is a HOST:PORT, or "off". By default, metrics are on loopback.
"""

from collections.abc import Mapping
from pathlib import Path

from fedloom.inputs import PathLike
from fedloom_core.runtime.daemon import run_until_stopped


def coordinator(
    folder: PathLike, *, listen: str | None = None, metrics_address: str | None = None
) -> None:
    from fedloom_coordinator.daemon import serve

    run_until_stopped(serve(Path(folder), listen, metrics_address))


def node(
    folder: PathLike,
    *,
    data: Mapping[str, PathLike] | None = None,
    http: str | None = None,
    metrics_address: str | None = None,
) -> None:
    """`http` is the HOST:PORT of online scoring, in place of `address` under [online]."""
    from fedloom_server.daemon import serve

    paths = {name: Path(path).expanduser() for name, path in (data or {}).items()}
    run_until_stopped(serve(Path(folder), paths, http, metrics_address))

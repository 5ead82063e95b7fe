"""Commands that run the daemons, and read their logs."""

from typing import Annotated

from typer import Option, Typer

import fedloom
from fedloom.commands.arguments import Folder, pairs

app = Typer()


@app.command()
def coordinator(
    folder: Folder,
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="If not the federation's own port.")
    ] = None,
) -> None:
    """Run the coordinator."""
    _log_to_terminal()
    fedloom.coordinator(folder, listen=listen)


@app.command()
def node(
    folder: Folder,
    data: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Offer a file under a name.")
    ] = None,
    http: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Serve online scores here.")
    ] = None,
) -> None:
    """Run a party's node."""
    _log_to_terminal()
    fedloom.node(folder, data=pairs(data or []), http=http)


def _log_to_terminal() -> None:
    from fedloom_core.runtime.daemon import log_to_standard_error

    log_to_standard_error()

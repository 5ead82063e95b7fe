"""Commands that run the daemons, check their health and read their logs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import fedloom
from fedloom.commands.arguments import Folder, pairs
from fedloom.display import terminal

app = Typer()
Daemon = Annotated[Path, Option("--as", metavar="DIR", help="Your node's or coordinator's folder.")]
MetricsAddress = Annotated[
    str | None, Option(metavar="HOST:PORT", help="If not on loopback; `off` for no metrics.")
]
LogFormat = Annotated[Literal["text", "json"], Option(help="Of standard error.")]


@app.command()
def coordinator(
    folder: Folder,
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="If not the federation's own port.")
    ] = None,
    metrics_address: MetricsAddress = None,
    log_format: LogFormat = "text",
) -> None:
    """Run the coordinator."""
    _log_to_terminal(log_format)
    fedloom.coordinator(folder, listen=listen, metrics_address=metrics_address)


@app.command()
def node(
    folder: Folder,
    data: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Offer a file under a name.")
    ] = None,
    http: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Serve online scores here.")
    ] = None,
    metrics_address: MetricsAddress = None,
    log_format: LogFormat = "text",
) -> None:
    """Run a party's node."""
    _log_to_terminal(log_format)
    fedloom.node(folder, data=pairs(data or []), http=http, metrics_address=metrics_address)


@app.command()
def health(
    node: Daemon,
    alive: Annotated[bool, Option("--alive", help="A node need not be connected.")] = False,
) -> None:
    """Exit with 0 if a daemon is ready for jobs."""
    from fedloom.probing import health

    health(node=node, alive=alive)
    terminal.say("alive" if alive else "ready")


@app.command()
def logs(
    node: Daemon,
    job: Annotated[str | None, Argument(metavar="[JOB_ID]", help="Only this job's.")] = None,
    level: Annotated[str, Option(help="The least to show: info, warning or error.")] = "info",
    last: Annotated[int | None, Option("--last", "-n", min=0, help="Only this many.")] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Wait for more.")] = False,
    private: Annotated[bool, Option(help="The lines that may hold ids and values.")] = True,
    as_json: Annotated[bool, Option("--json", help="As JSON lines.")] = False,
) -> None:
    """Show a daemon's log, with the details that are for its owner alone."""
    lines = fedloom.logs(job, node=node, level=level, last=last, private=private, follow=follow)
    for line in lines:
        print(line.to_json() if as_json else line.to_text(), flush=follow)


def _log_to_terminal(form: str) -> None:
    from fedloom_core.runtime.logs import log_to_standard_error

    log_to_standard_error(as_json=form == "json")

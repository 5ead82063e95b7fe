"""Commands that set up and run a federation."""

from typing import Annotated

from typer import Argument, Option, Typer

import fedloom
from fedloom.commands.arguments import As, Folder, pairs
from fedloom.display import listings, terminal

app = Typer()


@app.command()
def init(
    folder: Folder,
    address: Annotated[str, Option(metavar="HOST:PORT", help="Where nodes reach the coordinator.")],
    party: Annotated[list[str], Option(metavar="NAME", help="Once for each party.")],
    coordinator_run_by: Annotated[
        str | None, Option(metavar="NAME", help="The party that runs the coordinator, if one does.")
    ] = None,
) -> None:
    """Make the folders, keys and certificates of a new federation."""
    made = fedloom.init(
        folder, address=address, parties=party, coordinator_run_by=coordinator_run_by
    )
    terminal.say("Give each folder to its member alone, who starts it with:")
    for name, path in made.items():
        is_party = name in party
        terminal.say(
            f"  fedloom node {path} --data NAME=FILE" if is_party else f"  fedloom {name} {path}"
        )
    terminal.say(f"Keep {folder / 'authority'} offline: its key can stand in for any member.")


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


@app.command()
def jobs(node: As) -> None:
    """List the jobs that your party is in."""
    listings.jobs(fedloom.jobs(node=node))


@app.command()
def cancel(job: Annotated[str, Argument(help="The job's id.")], node: As) -> None:
    """Stop a job."""
    listings.jobs([fedloom.cancel(job, node=node)])


@app.command()
def datasets(node: As) -> None:
    """List the datasets and columns that partners have offered you."""
    listings.datasets(fedloom.datasets(node=node))


def _log_to_terminal() -> None:
    from fedloom_core.runtime.daemon import log_to_standard_error

    log_to_standard_error()

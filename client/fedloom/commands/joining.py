"""Commands that found a federation, and change who is in it."""

from typing import Annotated

from typer import Option, Typer

import fedloom
from fedloom.commands.arguments import Folder
from fedloom.display import terminal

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

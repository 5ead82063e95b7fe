"""Commands for the owner of a running node: its jobs, its consent and its records."""

from typing import Annotated

from typer import Argument, Typer

import fedloom
from fedloom.commands.arguments import As
from fedloom.display import listings

app = Typer()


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

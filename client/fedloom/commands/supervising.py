"""Commands for the owner of a running node: its jobs, its consent and its records."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import fedloom
from fedloom.commands.arguments import As
from fedloom.display import consent, listings, results, terminal

app = Typer()
JobId = Annotated[str, Argument(metavar="JOB_ID")]


@app.command()
def jobs(node: As) -> None:
    """List the jobs that your party is in."""
    listings.jobs(fedloom.jobs(node=node))


@app.command()
def cancel(job: JobId, node: As) -> None:
    """Stop a job."""
    listings.jobs([fedloom.cancel(job, node=node)])


@app.command()
def resume(
    job: JobId,
    node: As,
    out: Annotated[Path | None, Option(metavar="DIR", help="Copy your results here.")] = None,
) -> None:
    """Go on with an interrupted job, and follow it. Ctrl-C cancels it."""
    results.result(fedloom.resume(job, node=node, out=out, listener=terminal.update))


@app.command()
def datasets(node: As) -> None:
    """List the datasets and columns that partners have offered you."""
    listings.datasets(fedloom.datasets(node=node))


@app.command()
def approvals(node: As) -> None:
    """Show the jobs that wait for your approval."""
    consent.requests(fedloom.approvals(node=node), node)


@app.command()
def approve(job: JobId, node: As) -> None:
    """Give a waiting job the leave that it asks for."""
    request = fedloom.approve(job, node=node)
    terminal.say(f"Approved {request.job} for {request.submitter}: {', '.join(request.leaves)}.")


@app.command()
def reject(
    job: JobId, node: As, reason: Annotated[str, Option(help="Every member sees it.")] = ""
) -> None:
    """Refuse a waiting job."""
    terminal.say(f"Rejected {fedloom.reject(job, node=node, reason=reason).job}.")


@app.command()
def audit(
    node: As,
    last: Annotated[int, Option(min=0, help="How many entries to show; all are verified.")] = 50,
    through: Annotated[
        str | None, Option(metavar="HASH", help="A hash noted earlier, which must still be there.")
    ] = None,
) -> None:
    """Show and verify the record of every use of your datasets."""
    consent.audit(fedloom.audit(node=node, through=through), last)

"""Commands that train, or look ahead to a training."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import fedloom
from fedloom.commands.arguments import (
    As,
    Guard,
    InProcess,
    JobFile,
    MaybeAs,
    Out,
    Set,
    changed,
    guards_given,
)
from fedloom.display import findings, results, terminal

app = Typer()


@app.command()
def demo(
    kind: Annotated[
        str, Argument(help="vertical, trees, scorecard, horizontal, pvfed or transfer.")
    ] = "vertical",
    out: Out = Path("fedloom-demo"),
    protocol: Annotated[str | None, Option(help="exact, coordinated or two-party.")] = None,
) -> None:
    """Run a real federation on this machine, on bundled data."""
    from fedloom.demonstration import job_file

    results.result(fedloom.demo(kind, out, protocol=protocol, listener=terminal.update))
    terminal.say(f"\nNext, see who learnt what: fedloom explain {job_file(out, kind, protocol)}")


@app.command()
def run(
    job: JobFile,
    out: Out,
    changes: Set = None,
    guard: Guard = None,
    in_process: InProcess = False,
) -> None:
    """Run a job on files on this machine."""
    done = fedloom.run(
        job,
        out,
        changes=changed(changes),
        guards=guards_given(guard),
        in_process=in_process,
        listener=terminal.update,
    )
    results.result(done)


@app.command()
def check(job: JobFile, node: MaybeAs = None, changes: Set = None, guard: Guard = None) -> None:
    """Show how each file is read, and whether the job would run. Nothing is sent."""
    forecast = fedloom.check(job, node=node, changes=changed(changes), guards=guards_given(guard))
    findings.forecast(forecast)
    if not forecast.would_run:
        sys.exit(1)


@app.command()
def explain(job: JobFile, node: MaybeAs = None, changes: Set = None) -> None:
    """Show who would learn what from a job."""
    findings.explanation(fedloom.explain(job, node=node, changes=changed(changes)))


@app.command()
def submit(
    job: JobFile,
    node: As,
    out: Annotated[Path | None, Option(metavar="DIR", help="Copy your results here.")] = None,
    changes: Set = None,
) -> None:
    """Submit a job through your node, and follow it. Ctrl-C cancels it."""
    results.result(
        fedloom.submit(job, node=node, out=out, changes=changed(changes), listener=terminal.update)
    )


@app.command()
def split(
    file: Annotated[Path, Argument(help="A CSV or .npz file.")],
    out: Out,
    by: Annotated[str, Option(help="rows, columns, label, value or dirichlet.")] = "rows",
    parties: Annotated[int | None, Option(help="By default 4; by columns, 2.")] = None,
    label: Annotated[str | None, Option(metavar="NAME", help="The column to predict.")] = None,
    id: Annotated[str, Option(metavar="NAME", help="The id column, if there is one.")] = "id",
    column: Annotated[str | None, Option(metavar="NAME", help="For --by value.")] = None,
    alpha: Annotated[float, Option(help="For dirichlet: smaller is more uneven.")] = 0.5,
    classes_per_party: Annotated[int | None, Option(min=1, help="For --by label.")] = None,
    columns: Annotated[
        str | None, Option(metavar="A,B,C", help="The names, for a file with no header.")
    ] = None,
    seed: int = 0,
) -> None:
    """Deal one file out to pretend parties, for experiments."""
    *files, (job, _) = fedloom.split(
        file,
        out,
        by=by,
        parties=parties,
        label=label,
        id=id,
        column=column,
        alpha=alpha,
        classes_per_party=classes_per_party,
        seed=seed,
        columns=columns.split(",") if columns else None,
    ).items()
    for path, rows in files:
        terminal.say(f"{path}  {rows:,} rows")
    terminal.say(f"\nNext: fedloom run {job} --out {out / 'model'}")

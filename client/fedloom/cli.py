"""The `fedloom` command. Each subcommand calls the function of the same name in the package."""

import io
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import fedloom
from fedloom import display

app = typer.Typer(
    help="Train one model with other organisations, without sharing data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

JobFile = Annotated[Path, Argument(metavar="JOB", help="A job file (TOML).")]
Folder = Annotated[Path, Argument(metavar="DIR")]
As = Annotated[Path, Option("--as", metavar="DIR", help="The folder of your running node.")]
MaybeAs = Annotated[Path | None, Option("--as", metavar="DIR", help="The folder of your node.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where the results go.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change the job, as in rounds=5 or model.kind=cnn."),
]
InProcess = Annotated[bool, Option("--in-process", help="Run all roles in this process.")]


@app.command()
def demo(
    kind: Annotated[str, Argument(help="vertical, horizontal, pvfed or transfer.")] = "vertical",
    out: Out = Path("fedloom-demo"),
    protocol: Annotated[str | None, Option(help="exact, coordinated or two-party.")] = None,
) -> None:
    """Run a real federation on this machine, on bundled data."""
    from fedloom.demonstration import job_file

    display.result(fedloom.demo(kind, out, protocol=protocol, listener=display.update))
    display.say(f"\nNext, see who learnt what: fedloom explain {job_file(out, kind, protocol)}")


@app.command()
def run(
    job: JobFile,
    out: Out,
    changes: Set = None,
    guard: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Change a guard, as its owner.")
    ] = None,
    in_process: InProcess = False,
) -> None:
    """Run a job on files on this machine."""
    done = fedloom.run(
        job,
        out,
        changes=_changes(changes),
        guards=_pairs(guard or [], "--guard", "min_rows=50"),
        in_process=in_process,
        listener=display.update,
    )
    display.result(done)


@app.command()
def predict(
    model: Annotated[str, Argument(help="A training's --out folder or, with --as, its job's id.")],
    data: Annotated[
        list[str], Option(metavar="PARTY=FILE", help="For each party. With --as, a dataset's name.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="Where the scores go.")],
    node: MaybeAs = None,
    in_process: InProcess = False,
) -> None:
    """Score new rows with a trained model."""
    scored = fedloom.predict(
        model, data=_data(data), out=out, node=node, in_process=in_process, listener=display.update
    )
    display.result(scored)


@app.command()
def adapt(
    model: Annotated[Path, Argument(help="A horizontal job's --out folder, or a party's in it.")],
    data: Annotated[str, Option(metavar="[NAME=]FILE", help="Your own labelled rows.")],
    out: Out,
    steps: Annotated[int | None, Option(min=0, help="Gradient steps.")] = None,
    validation: Annotated[float | None, Option(min=0, max=1, help="The share held out.")] = None,
) -> None:
    """Fit a shared model to a party that took no part in training it."""
    display.result(
        fedloom.adapt(model, data=_data([data]), out=out, steps=steps, validation=validation)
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
    ).items()
    for path, rows in files:
        display.say(f"{path}  {rows:,} rows")
    display.say(f"\nNext: fedloom run {job} --out {out / 'model'}")


@app.command()
def explain(job: JobFile, node: MaybeAs = None, changes: Set = None) -> None:
    """Show who would learn what from a job."""
    display.explanation(fedloom.explain(job, node=node, changes=_changes(changes)))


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
    display.say("Give each folder to its member alone, who starts it with:")
    for name, path in made.items():
        is_party = name in party
        display.say(
            f"  fedloom node {path} --data NAME=FILE" if is_party else f"  fedloom {name} {path}"
        )
    display.say(f"Keep {folder / 'authority'} offline: its key can stand in for any member.")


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
) -> None:
    """Run a party's node."""
    _log_to_terminal()
    fedloom.node(folder, data=_pairs(data or []))


@app.command()
def submit(
    job: JobFile,
    node: As,
    out: Annotated[Path | None, Option(metavar="DIR", help="Copy your results here.")] = None,
    changes: Set = None,
) -> None:
    """Submit a job through your node, and follow it. Ctrl-C cancels it."""
    display.result(
        fedloom.submit(job, node=node, out=out, changes=_changes(changes), listener=display.update)
    )


@app.command()
def jobs(node: As) -> None:
    """List the jobs that your party is in."""
    display.jobs(fedloom.jobs(node=node))


@app.command()
def cancel(job: Annotated[str, Argument(help="The job's id.")], node: As) -> None:
    """Stop a job."""
    display.jobs([fedloom.cancel(job, node=node)])


def _pairs(given: list[str], flag: str = "--data", like: str = "bank=loans.csv") -> dict[str, str]:
    pairs = {name.strip(): value for name, _, value in (item.partition("=") for item in given)}
    if len(pairs) < len(given) or not all(name and value for name, value in pairs.items()):
        raise fedloom.FedloomError(f"give {flag} once for each name, as in {flag} {like}")
    return pairs


def _data(given: list[str]) -> str | dict[str, str]:
    return given[0] if len(given) == 1 and "=" not in given[0] else _pairs(given)


def _changes(given: list[str] | None) -> dict[str, object]:
    from fedloom.inputs import typed

    return {key: typed(text) for key, text in _pairs(given or [], "--set", "rounds=5").items()}


def _log_to_terminal() -> None:
    from fedloom_core.runtime.daemon import log_to_standard_error

    log_to_standard_error()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # not under nohup
            signal.signal(number, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        app(prog_name="fedloom")
    except fedloom.FedloomError as error:
        display.error(str(error))
        sys.exit(1)
    except OSError as error:
        display.error(f"{error}; check the path, its permissions and the free space")
        sys.exit(1)

"""The `fedloom` command. Each subcommand calls the function of the same name in the package."""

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
InProcess = Annotated[bool, Option("--in-process", help="Run all roles in this process.")]


@app.command()
def demo(
    out: Out = Path("fedloom-demo"),
    protocol: Annotated[str, Option(help="exact, coordinated or two-party.")] = "exact",
) -> None:
    """Run a real federation on this machine, on bundled data."""
    from fedloom.sample import job_file

    display.result(fedloom.demo(out, protocol=protocol, listener=display.update))
    display.say(
        f"\nNext, see who learnt what: fedloom explain {out / 'input' / job_file(protocol)}"
    )


@app.command()
def run(
    job: JobFile,
    out: Out,
    guard: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Change a guard, as its owner.")
    ] = None,
    in_process: InProcess = False,
) -> None:
    """Run a job on files on this machine."""
    guards = _pairs(guard or [], "--guard", "min_rows=50")
    display.result(
        fedloom.run(job, out, guards=guards, in_process=in_process, listener=display.update)
    )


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
        model, data=_pairs(data), out=out, node=node, in_process=in_process, listener=display.update
    )
    display.result(scored)


@app.command()
def explain(job: JobFile, node: MaybeAs = None) -> None:
    """Show who would learn what from a job."""
    display.explanation(fedloom.explain(job, node=node))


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
) -> None:
    """Submit a job through your node, and follow it. Ctrl-C cancels it."""
    display.result(fedloom.submit(job, node=node, out=out, listener=display.update))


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


def _log_to_terminal() -> None:
    from fedloom_core.runtime.daemon import log_to_standard_error

    log_to_standard_error()


def main() -> None:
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

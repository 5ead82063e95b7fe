"""The `fedloom` command."""

import io
import signal
import sys

import typer

import fedloom
from fedloom.commands import joining, operating, supervising, training, using
from fedloom.display import terminal

app = typer.Typer(
    help="Train one model with other organisations, without sharing data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (training, using, supervising, operating, joining):
    app.add_typer(group.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # not under nohup
            signal.signal(number, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        app(prog_name="fedloom")
    except fedloom.FedloomError as error:
        terminal.error(str(error))
        sys.exit(1)
    except OSError as error:
        terminal.error(f"{error}; check the path, its permissions and the free space")
        sys.exit(1)

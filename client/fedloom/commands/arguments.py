"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fedloom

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
Guard = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="Change a guard, as its owner.")
]


def pairs(given: list[str], flag: str = "--data", like: str = "bank=loans.csv") -> dict[str, str]:
    pairs = {name.strip(): value for name, _, value in (item.partition("=") for item in given)}
    if len(pairs) < len(given) or not all(name and value for name, value in pairs.items()):
        raise fedloom.FedloomError(f"give {flag} once for each name, as in {flag} {like}")
    return pairs


def datasets_given(given: list[str]) -> str | dict[str, str]:
    return given[0] if len(given) == 1 and "=" not in given[0] else pairs(given)


def changed(given: list[str] | None) -> dict[str, object]:
    from fedloom.inputs import typed

    return {key: typed(text) for key, text in pairs(given or [], "--set", "rounds=5").items()}


def guards_given(given: list[str] | None) -> dict[str, str]:
    return pairs(given or [], "--guard", "min_rows=50")

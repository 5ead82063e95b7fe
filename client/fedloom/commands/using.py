"""Commands for a trained model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import fedloom
from fedloom.commands.arguments import InProcess, MaybeAs, Out, datasets_given
from fedloom.display import listings, results, terminal

app = Typer()


Model = Annotated[
    str, Argument(help="A training's --out folder or, with --as, a model's name or its job's id.")
]
Data = Annotated[
    list[str], Option(metavar="PARTY=FILE", help="For each party. With --as, a dataset's name.")
]
models = Typer(help="List, show, export and retire models.", no_args_is_help=True)
app.add_typer(models, name="models")


@app.command()
def predict(
    model: Model,
    data: Data,
    out: Annotated[Path, Option(metavar="FILE", help="Where the scores go.")],
    node: MaybeAs = None,
    fallback: Annotated[
        bool, Option("--fallback", help="Give ids that a host lacks the guest's own model.")
    ] = False,
    in_process: InProcess = False,
) -> None:
    """Score new rows with a trained model."""
    scored = fedloom.predict(
        model,
        data=datasets_given(data),
        out=out,
        node=node,
        fallback=fallback,
        in_process=in_process,
        listener=terminal.update,
    )
    results.result(scored)


@app.command()
def evaluate(
    model: Model,
    data: Data,
    label: Annotated[str | None, Option(metavar="NAME", help="If not as in training.")] = None,
    node: MaybeAs = None,
    in_process: InProcess = False,
) -> None:
    """Measure a trained model on later labels."""
    measured = fedloom.evaluate(
        model,
        data=datasets_given(data),
        label=label,
        node=node,
        in_process=in_process,
        listener=terminal.update,
    )
    results.result(measured)


@app.command()
def adapt(
    model: Annotated[Path, Argument(help="A horizontal job's --out folder, or a party's in it.")],
    data: Annotated[str, Option(metavar="[NAME=]FILE", help="Your own labelled rows.")],
    out: Out,
    steps: Annotated[int | None, Option(min=0, help="Gradient steps.")] = None,
    validation: Annotated[float | None, Option(min=0, max=1, help="The share held out.")] = None,
) -> None:
    """Fit a shared model to a party that took no part in training it."""
    results.result(
        fedloom.adapt(
            model, data=datasets_given([data]), out=out, steps=steps, validation=validation
        )
    )


@models.command("list")
def list_models(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A folder of results.")] = Path(),
    node: MaybeAs = None,
) -> None:
    """List the models in a folder, or on your node."""
    listings.models(fedloom.models.list(node or folder))


@models.command()
def show(model: Model, node: MaybeAs = None) -> None:
    """Show a model's manifest."""
    for manifest in fedloom.models.show(model, node=node):
        listings.manifest(manifest)


@models.command()
def export(model: Model, out: Out, node: MaybeAs = None) -> None:
    """Copy a model's files, without any row's scores."""
    for file in fedloom.models.export(model, out, node=node):
        terminal.say(str(file))


@models.command()
def retire(
    model: Model,
    node: MaybeAs = None,
    undo: Annotated[bool, Option("--undo", help="Let it score again.")] = False,
) -> None:
    """Stop a model from scoring. No file is removed."""
    listings.models(fedloom.models.retire(model, node=node, undo=undo))

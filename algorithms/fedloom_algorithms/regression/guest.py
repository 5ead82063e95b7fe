"""The guest's side of a training job."""

from dataclasses import replace

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.regression import local_fit, review
from fedloom_algorithms.regression.model import Linear, ModelPart
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.steps import CLEARED, TERMS, WIDTH
from fedloom_algorithms.regression.training import train
from fedloom_algorithms.vertical.guest_rows import GuestRows, Matched
from fedloom_algorithms.vertical.results import Trained, guest_results
from fedloom_algorithms.vertical.scoring import ask_hosts, prepared
from fedloom_core.arrays import Floats
from fedloom_core.data.encoding import Encoding, fit_encoding
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.bodies_pb2 import Signal
from fedloom_protos.v1.regression_pb2 import Terms


async def guest(link: Link, seat: Seat, given: GuestRows, options: Options) -> Report:
    rows = await matched_rows(link, seat, given.own.table.id_column, required=True)

    with seat.stage(link, "prepare", "encoding columns and checking guards") as scope:
        ready = Matched.of(seat, given, rows, options)
        encoding, notes = encoding_of(ready, options)
        await scope.send(TERMS, terms := terms_for(ready, encoding, options))
        seat.tell(*notes)
        fewest, y = terms.min_category_rows, ready.training.y
        own, _ = fit_encoding(ready.alone.table, ready.names, min_category_rows=fewest)
        alone = fit_alone(ready, own, terms)
        if ready.later:
            encoding.encode(ready.later.table)  # a fault in it must not wait until after training
        widths = {host: width.value for host, width in (await scope.gather(WIDTH)).items()}
        ready.guard.check_batches(y, ready.split.batches, max(widths.values()))
        ready.guard.check_history(seat, ready.training.table.ids, y, ready.split.batches, widths)
        await scope.send(CLEARED, Signal())

    done, z = await fit(link, seat, ready, encoding, alone, terms, options)
    shown = replace(done, sections=lambda: [*done.sections(), review.coefficients(seat)])
    return await guest_results(link, seat, ready, shown, z)


def encoding_of(ready: Matched, options: Options) -> tuple[Encoding, list[str]]:
    if len(ready.response.classes) > 2 and options.protocol != "exact":
        raise FedloomError(
            f"the label has more than two classes, which `{options.protocol}` cannot fit; "
            'set protocol = "exact" under [options], which needs an independent coordinator'
        )
    fewest = ready.guard.limits.min_category_rows
    return fit_encoding(ready.training.table, ready.names, min_category_rows=fewest)


def terms_for(ready: Matched, encoding: Encoding, options: Options) -> Terms:
    return Terms(
        family=ready.response.kind,
        outputs=ready.response.family.outputs,
        penalty=ready.response.penalty(options.l2),
        min_category_rows=ready.guard.limits.min_category_rows,
        max_leverage=ready.guard.limits.max_leverage,
        guest_width=encoding.width,
    )


def fit_alone(ready: Matched, encoding: Encoding, terms: Terms) -> Linear:
    x, response = encoding.encode(ready.alone.table), ready.response
    weights = local_fit.fit(x, response.family, response.targets(ready.alone), terms.penalty)
    return Linear(encoding=encoding, weights=weights.tolist())


async def fit(
    link: Link,
    seat: Seat,
    ready: Matched,
    encoding: Encoding,
    alone: Linear,
    terms: Terms,
    options: Options,
) -> tuple[Trained, Floats]:
    """The joint model, and the matched rows' total scores."""
    response, split, x = ready.response, ready.split, encoding.encode(ready.training.table)
    targets = response.targets(ready.training)
    trainer = await train(link, seat, options, terms, x, targets, split)

    with seat.stage(link, "score", f"scoring {len(ready.rows):,} rows") as scope:
        weights = trainer.column_weights
        fields = {"encoding": encoding, "response": response, "alone": alone}
        part = ModelPart.of(link, seat.job_id, weights=weights.tolist(), **fields)
        z = (await ask_hosts(scope, part, prepared(part, ready.matched.table))).z
        if response.kind == "binary" and options.protocol != "exact":
            gain, shift = local_fit.calibration(z[split.train], response.family, targets)
            z, weights = gain * z + shift, gain * weights
            weights[-1] += shift
            part = part.model_copy(update={"weights": weights.tolist(), "host_gain": gain})

    facts: dict[str, object] = {"losses": trainer.losses}
    if not options.descends:
        facts["converged"] = trainer.converged
        if not trainer.converged:
            passes = len(trainer.losses)
            seat.tell(
                f"Training stopped after {passes} passes, unconverged; raise `epochs` or `l2`."
            )
    course = review.training(options, response, trainer.losses, trainer.converged)
    return Trained(part, x, lambda: [course], facts), z

"""The source's side of a transfer job."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.label_guard import LabelGuard, check_size
from fedloom_algorithms.blocks.overview import matched_counts, overview
from fedloom_algorithms.nn.fitting import fit
from fedloom_algorithms.nn.holdings import Holdings
from fedloom_algorithms.nn.judging import judge
from fedloom_algorithms.nn.network import Network, compute
from fedloom_algorithms.nn.own import STOPPING_SHARE, OwnNetwork, schema_for
from fedloom_algorithms.nn.schema import Examples, Schema
from fedloom_algorithms.nn.settings import ModelSettings
from fedloom_algorithms.transfer import calibration, protocol, steps
from fedloom_algorithms.transfer.features import Features
from fedloom_algorithms.transfer.objective import Layer
from fedloom_algorithms.transfer.options import Options
from fedloom_algorithms.transfer.results import Course
from fedloom_core.arrays import Floats, Integers, Singles
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.link import Link
from fedloom_core.link.steps import HOST
from fedloom_core.report.exhibits import Section
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.bodies_pb2 import Signal
from fedloom_protos.v1.transfer_pb2 import TransferTerms

LEAST_WIDTH = 3


@dataclass(frozen=True)
class Own:
    ids: list[str]
    examples: Examples
    network: Network


def read(seat: Seat, options: Options, settings: ModelSettings) -> Own:
    holdings = Holdings.read(seat, "unique", 0, options.seed)
    holdings.tell_unlabelled(seat)
    rows = holdings.train
    if len({(label or "").casefold() for label in rows.spelt_labels()}) != 2:
        raise FedloomError(
            "`transfer` needs a label with exactly two classes; name another, or make one that "
            "sets one class against the rest"
        )
    schema = schema_for(seat, rows, [], settings, "classes")
    schema = _positive_last(schema, seat.party.positive)
    network = OwnNetwork.build(seat, schema, rows, settings, options).network
    return Own(rows.ids, schema.examples(rows), network)


async def source(link: Link, seat: Seat, own: Own, options: Options) -> Report:
    schema, labels = own.network.schema, own.examples.y.astype(float)
    rows = await matched_rows(link, seat, own.ids, required=True)
    is_held = splits.lots([own.ids[row] for row in rows], options.seed) < options.validation
    shared, held_out = rows[~is_held], rows[is_held]

    with seat.stage(link, "alone", "training on its own rows") as scope:
        guard, batch = LabelGuard(seat.offer.guards, schema.classes), [np.arange(len(shared))]
        check_size(guard.limits, labels[rows], batch)
        guard.check_batches(labels[shared], batch, LEAST_WIDTH)
        terms = TransferTerms(
            classes=schema.classes,
            source_width=min(protocol.MOST_SOURCE_WIDTH, own.network.head().in_features + 1),
            most_width=_widest(guard, labels[shared], options.columns + 1),
            max_leverage=guard.limits.max_leverage,
        )
        await scope.send(steps.TERMS, terms)
        train = np.setdiff1d(np.arange(len(own.ids)), held_out)
        pretrain = partial(_pretrained, own, train, options)
        extracted = await compute(f"{options.seed} source", pretrain)
        width = (await scope.recv(steps.WIDTH)).value
        guard.check_batches(labels[shared], batch, width)
        ids, widths = [own.ids[row] for row in shared], dict.fromkeys(link.peers(HOST), width)
        shaping = seat.job.model_dump_json(include={"options", "model"})
        guard.check_history(seat, ids, labels[shared], batch, widths, shaping)
        await scope.send(steps.CLEARED, Signal())

    with seat.stage(link, "train", "encrypting") as scope:
        h, y = _features(extracted, train, terms.source_width), 2 * labels - 1
        phi = y[train] @ h[train] / len(train)
        layer = Layer.at_source(h[shared], y[shared], phi, options)
        course = Course(layer, partial(seat.progress, scope))
        keys = await protocol.train(
            scope, seat.checkpoints, layer, width, options, course.end_round
        )

    with seat.stage(link, "score", "handing over the model") as scope:
        await scope.send(steps.PHI, to_tensor(phi @ layer.w))
        await calibration.at_source(scope, keys, y[shared])
        s = from_tensor(await scope.recv(steps.HELD_OUT_SCORES), np.float64)
    outputs, check = {}, own.examples.take(held_out)
    if len(check):
        outputs = {"validation": np.column_stack([0 * s, s]), "alone": own.network.outputs(check.x)}
    metrics = {name: schema.measure(check.y, given) for name, given in outputs.items()}

    def sections() -> list[Section]:
        models = {"validation": "The target's model", "alone": f"{seat.name} alone"}
        named = {models[key]: given for key, given in outputs.items()}
        caption = f"The target's model has only the target's columns, and {seat.name} only its own."
        if not named:
            caption = "No rows were held out, so the target's model cannot be judged."
        return [
            overview(matched_counts(len(shared), len(held_out)), metrics, models, caption),
            *([judge(schema, check.y, named, held_out=True)] if named else []),
            course.section(),
        ]

    counts = {"train_rows": len(shared), "validation_rows": len(held_out)}
    classes = {"classes": list(schema.classes), "positive_class": schema.classes[1]}
    facts = {**counts, **classes, "weight_changes": course.moves}
    return Report(len(rows), metrics, facts, sections=sections)


def _positive_last(schema: Schema, positive: str | None) -> Schema:
    names = [name.casefold() for name in schema.classes]
    if positive is None or positive.strip().casefold() == names[1]:
        return schema
    if positive.strip().casefold() != names[0]:
        raise FedloomError(
            "`positive` must name one of the two classes; correct it, or leave it out",
            detail=f"The classes are {', '.join(schema.classes)}.",
        )
    turned = {"classes": schema.classes[::-1], "class_rows": schema.class_rows[::-1]}
    return schema.model_copy(update=turned)


def _widest(guard: LabelGuard, y: Floats, asked: int) -> int:
    allowed = (width for width in range(asked, LEAST_WIDTH, -1) if not guard.shortfall(y, width))
    return next(allowed, LEAST_WIDTH)


def _pretrained(own: Own, train: Integers, options: Options) -> Singles:
    """The extractor's output for every row."""
    lots = splits.lots([own.ids[row] for row in train], f"{options.seed} stopping")
    stopping, rest = np.split(train[np.argsort(lots)], [int(STOPPING_SHARE * len(train)) + 1])
    fit(own.network, own.examples.take(rest), own.examples.take(stopping), options)
    return own.network.extract(own.examples.x)


def _features(extracted: Singles, train: Integers, width: int) -> Floats:
    """Padded to the width that the target was told before the extractor was trained."""
    h = Features.fit(extracted[train], extracted[train], width).of(extracted)
    return np.pad(h, [(0, 0), (width - h.shape[1], 0)])

"""The target's side of a transfer job. It ends with a network that scores on its own."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from fedloom_algorithms.blocks import splits
from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.host_guard import check_batch_rows
from fedloom_algorithms.blocks.overview import matched_counts, overview
from fedloom_algorithms.nn.holdings import read_own
from fedloom_algorithms.nn.network import Network, compute
from fedloom_algorithms.nn.own import OwnNetwork, schema_for
from fedloom_algorithms.nn.schema import Examples
from fedloom_algorithms.nn.settings import ModelSettings
from fedloom_algorithms.nn.source import Source
from fedloom_algorithms.nn.stored import part_of
from fedloom_algorithms.transfer import calibration, protocol, steps
from fedloom_algorithms.transfer.features import Features, without_exposed_rows
from fedloom_algorithms.transfer.objective import Layer
from fedloom_algorithms.transfer.options import Options
from fedloom_algorithms.transfer.pretraining import pretrained
from fedloom_algorithms.transfer.results import Course, spread
from fedloom_core.arrays import Floats
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.link import Link
from fedloom_core.report.exhibits import Section
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing
from fedloom_protos.v1.bodies_pb2 import Count

# With no labels to go by, only a wide code keeps what the source's label will need.
_DEFAULT_MODEL = {"kind": "mlp", "hidden": [256, 256]}


@dataclass(frozen=True)
class Own:
    rows: Source
    model: OwnNetwork


def read(seat: Seat, options: Options, settings: ModelSettings) -> Own:
    if settings.kind is None:
        settings = settings.model_copy(
            update=_DEFAULT_MODEL | settings.model_dump(exclude_unset=True)
        )
    rows = replace(read_own(seat, seat.party.data, "unique"), labels=None)
    schema = schema_for(seat, rows, [], settings)
    columns = len(schema.encoding.columns) if schema.encoding else np.prod(schema.shape)
    if columns < (least := seat.offer.guards.min_columns):
        raise FedloomError(
            f"it has fewer than {least} usable columns, and its scores would show the source "
            "their values; give it more columns"
        )
    unnamed = schema.model_copy(update={"classes": ("0", "1")})
    return Own(rows, OwnNetwork.build(seat, unnamed, rows, settings, options))


async def target(link: Link, seat: Seat, own: Own, options: Options) -> Report:
    network, ids = own.model.network, own.rows.ids
    rows = await matched_rows(link, seat, ids, required=True)
    is_held = splits.lots([ids[row] for row in rows], options.seed) < options.validation
    shared, held_out, x = rows[~is_held], rows[is_held], network.schema.inputs(own.rows)

    with seat.stage(link, "alone", "training an autoencoder on its own rows") as scope:
        terms = await scope.recv(steps.TERMS)
        check_batch_rows(len(shared), terms.source_width, seat.offer.guards)
        network.schema = network.schema.model_copy(update={"classes": tuple(terms.classes)})
        pretrain = partial(pretrained, network, x, options)
        extracted = await compute(f"{options.seed} target", pretrain)
        features = Features.fit(extracted, extracted[shared], terms.most_width)
        h = without_exposed_rows(features.of(extracted[shared]), terms.max_leverage)
        if alone := int((h[:, -1] == 0).sum()):
            seat.tell(
                f"Shared rows that stand alone, and would show their label, are unused: {alone}."
            )
        await scope.send(steps.WIDTH, Count(value=features.width))
        await scope.recv(steps.CLEARED)

    with seat.stage(link, "train", "encrypting") as scope:
        course = Course(layer := Layer.at_target(h, options), partial(seat.progress, scope))
        keys = await protocol.train(
            scope, seat.checkpoints, layer, terms.source_width, options, course.end_round
        )

    with seat.stage(link, "score", f"scoring {len(ids):,} rows") as scope:
        weights = layer.w @ from_tensor(await scope.recv(steps.PHI), np.float64)
        gain, shift = await calibration.at_target(scope, keys, h, weights)
        direct, bias = features.folded(gain * weights)
        _set_head(network, direct, bias + shift)
        outputs = await compute("", partial(network.outputs, x))
        await scope.send(steps.HELD_OUT_SCORES, to_tensor(outputs[held_out, 1]))
        own.model.save(seat, options)
        split = np.full(len(ids), "unshared", object)
        split[shared], split[held_out] = "train", "validation"
        with replacing(seat.results / "scores.csv") as path:
            write_csv(path, {"id": ids, "split": split.tolist(), **network.schema.columns(outputs)})
    classes = {"classes": list(terms.classes), "positive_class": terms.classes[1]}
    part = part_of(network, ids, Examples(x, np.zeros(0)), outputs)

    def sections() -> list[Section]:
        counts = matched_counts(len(shared), len(held_out)) | {"Rows scored": len(ids)}
        why = "The target sees no labels, so its model's figures are in the source's report."
        scores = network.schema.columns(outputs)["score"]
        groups = {"Matched rows": scores[rows], "Its other rows": np.delete(scores, rows)}
        return [overview(counts, {}, {}, why), spread(groups, terms.classes[1]), course.section()]

    facts: dict[str, object] = {**classes, "weight_changes": course.moves}
    return Report(len(rows), facts=facts, part=part, sections=sections)


@torch.no_grad()
def _set_head(network: Network, weights: Floats, bias: float) -> None:
    head = network.head()
    head.weight.zero_()[-1] = torch.from_numpy(weights)
    head.bias.zero_()[-1] = bias

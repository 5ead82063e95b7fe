"""A host's side of a training job."""

from dataclasses import replace

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.host_guard import check_batch_rows
from fedloom_algorithms.blocks.parts import describe
from fedloom_algorithms.regression.columns import check_enough, fit_host_encoding
from fedloom_algorithms.regression.families import Targets
from fedloom_algorithms.regression.model import FILE, ModelPart
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.results import host_report
from fedloom_algorithms.regression.scoring import send_scores
from fedloom_algorithms.regression.steps import CLEARED, TERMS, WIDTH
from fedloom_algorithms.regression.training import Split, train
from fedloom_core.link.link import Link
from fedloom_core.runtime.offered import feature_names
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.bodies_pb2 import Count


async def host(link: Link, seat: Seat, options: Options) -> Report:
    names = feature_names(seat.table, seat.party, seat.offer)
    table = seat.table.take(await matched_rows(link, seat, seat.table.ids, required=True))

    with seat.stage(link, "prepare", "encoding columns") as scope:
        split, terms = Split.of(table.ids, options), await scope.recv(TERMS)
        check_batch_rows(min(map(len, split.batches)), terms.guest_width, seat.offer.guards)
        encoding, notes = fit_host_encoding(
            table.take(split.train), names, terms.min_category_rows, terms.max_leverage
        )
        seat.tell(*notes)
        x = encoding.encode(table)
        check_enough(encoding, x[split.train], terms.outputs, seat.offer.guards)
        await scope.send(WIDTH, Count(value=encoding.width))
        await scope.recv(CLEARED)

    no_targets = Targets.none(len(split.train), terms.outputs)
    trainer = await train(link, seat, options, terms, x[split.train], no_targets, split)

    with seat.stage(link, "score", f"scoring {len(table):,} rows") as scope:
        part = ModelPart.of(link, seat.job_id, encoding, trainer.column_weights)
        await send_scores(scope, part.scores(x))
        part.save(seat.results)
    stored = describe([FILE], encoding, table.take(split.train).ids, [x[split.train]])
    return replace(host_report(seat, len(table)), part=stored)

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
from fedloom_algorithms.regression.scoring import answer_with_scores, send_scores
from fedloom_algorithms.regression.split import Split, later_table
from fedloom_algorithms.regression.steps import CLEARED, TERMS, WIDTH
from fedloom_algorithms.regression.training import train
from fedloom_core.data.encoding import Encoding
from fedloom_core.data.table import Table
from fedloom_core.link.link import Link
from fedloom_core.runtime.offered import feature_names
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.bodies_pb2 import Count
from fedloom_protos.v1.regression_pb2 import Terms


async def host(link: Link, seat: Seat, options: Options, rematches: bool) -> Report:
    names, later = feature_names(seat.table, seat.party, seat.offer), later_table(seat)
    table = seat.table.take(await matched_rows(link, seat, seat.table.ids, required=True))

    with seat.stage(link, "prepare", "encoding columns") as scope:
        split, terms = Split.of(table.ids, options), await scope.recv(TERMS)
        encoding, notes = guarded_encoding(seat, table, names, split, terms)
        seat.tell(*notes)
        x = encoding.encode(table)
        check_enough(encoding, x[split.train], terms.outputs, seat.offer.guards)
        for rule in encoding.columns:
            later.find(rule.name)
        await scope.send(WIDTH, Count(value=encoding.width))
        await scope.recv(CLEARED)

    no_targets = Targets.none(len(split.train), terms.outputs)
    trainer = await train(link, seat, options, terms, x[split.train], no_targets, split)

    with seat.stage(link, "score", f"scoring {len(table):,} rows") as scope:
        part = ModelPart.of(link, seat.job_id, encoding, trainer.column_weights)
        await send_scores(scope, part.scores(x))
        part.save(seat.results)
    rows = len(table)
    if rematches:
        rows += await answer_with_scores(link, seat, part, later, "rematch", "validate")
    stored = describe([FILE], encoding, table.take(split.train).ids, [x[split.train]])
    return replace(host_report(seat, rows), part=stored)


def guarded_encoding(
    seat: Seat, matched: Table, names: list[str], split: Split, terms: Terms
) -> tuple[Encoding, list[str]]:
    check_batch_rows(min(map(len, split.batches)), terms.guest_width, seat.offer.guards)
    training = matched.take(split.train)
    return fit_host_encoding(training, names, terms.min_category_rows, terms.max_leverage)

"""A host's side of a training job."""

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.host_guard import check_batch_rows
from fedloom_algorithms.regression import review
from fedloom_algorithms.regression.columns import check_enough, fit_host_encoding
from fedloom_algorithms.regression.model import ModelPart
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.steps import CLEARED, TERMS, WIDTH
from fedloom_algorithms.regression.training import train
from fedloom_algorithms.vertical.families import Targets
from fedloom_algorithms.vertical.host_rows import HostRows
from fedloom_algorithms.vertical.results import Trained, host_results
from fedloom_algorithms.vertical.scoring import answer_guest, prepared
from fedloom_algorithms.vertical.split import Split
from fedloom_core.arrays import Floats
from fedloom_core.data.encoding import Encoding
from fedloom_core.data.table import Table
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.bodies_pb2 import Count
from fedloom_protos.v1.regression_pb2 import Terms


async def host(link: Link, seat: Seat, given: HostRows, options: Options) -> Report:
    rows = await matched_rows(link, seat, given.table.id_column, required=True)

    with seat.stage(link, "prepare", "encoding columns") as scope:
        (table, split), terms = given.matched(rows, options), await scope.recv(TERMS)
        encoding, notes = guarded_encoding(seat, table, given.names, split, terms)
        seat.tell(*notes)
        x = encoding.encode(training := table.take(split.train))
        check_enough(encoding, x, terms.outputs, seat.offer.guards)
        encoding.encode(table.take(split.held_out))  # a fault must not wait until after training
        given.check_later([rule.name for rule in encoding.columns])
        await scope.send(WIDTH, Count(value=encoding.width))
        await scope.recv(CLEARED)

    part = await fit(link, seat, table, split, encoding, x, terms, options)
    done = Trained(part, x, lambda: [review.coefficients(seat)])
    return await host_results(link, seat, training, len(table), done, given.later)


async def fit(
    link: Link,
    seat: Seat,
    matched: Table,
    split: Split,
    encoding: Encoding,
    x: Floats,
    terms: Terms,
    options: Options,
) -> ModelPart:
    no_targets = Targets.none(len(split.train), terms.outputs)
    trainer = await train(link, seat, options, terms, x, no_targets, split)

    with seat.stage(link, "score", f"scoring {len(matched):,} rows") as scope:
        weights = trainer.column_weights.tolist()
        part = ModelPart.of(link, seat.job_id, encoding=encoding, weights=weights)
        await answer_guest(scope, part, prepared(part, matched))
    return part


def guarded_encoding(
    seat: Seat, matched: Table, names: list[str], split: Split, terms: Terms
) -> tuple[Encoding, list[str]]:
    check_batch_rows(min(map(len, split.batches)), terms.guest_width, seat.offer.guards)
    training = matched.take(split.train)
    return fit_host_encoding(training, names, terms.min_category_rows, terms.max_leverage)

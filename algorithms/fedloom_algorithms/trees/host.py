"""A host's side of a trees job."""

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.histograms import Binned
from fedloom_algorithms.blocks.host_guard import check_batch_rows
from fedloom_algorithms.trees import protocol, review, steps
from fedloom_algorithms.trees.cuts import Cut, Limits, draw_columns
from fedloom_algorithms.trees.model import Forest, TreesPart
from fedloom_algorithms.trees.options import Options
from fedloom_algorithms.vertical.host_rows import HostRows, too_few_columns
from fedloom_algorithms.vertical.results import Trained, host_results
from fedloom_core.crypto.paillier import PublicKey
from fedloom_core.data.bins import Bins
from fedloom_core.data.encoding import fit_bins
from fedloom_core.data.table import Table
from fedloom_core.link.link import Link
from fedloom_core.runtime.checkpoints import basis
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.spec.offer import Guards
from fedloom_protos.v1.bodies_pb2 import Signal


async def host(link: Link, seat: Seat, given: HostRows, options: Options) -> Report:
    rows, guards = await matched_rows(link, seat, given.table.id_column, True), seat.offer.guards

    with seat.stage(link, "prepare", "binning columns") as scope:
        (table, split), terms = given.matched(rows, options), await scope.recv(steps.TERMS)
        bins, notes = guarded_bins(
            training := table.take(split.train), given.names, options, guards
        )
        seat.tell(*notes)
        binned, limits = Binned.of(bins, table), Limits(terms.min_leaf_rows, guards.min_bin_rows)
        given.check_later([rule.name for rule in bins])
        await scope.send(steps.READY, Signal())

    with seat.stage(link, "train", "growing trees") as scope:
        key, cuts = PublicKey.from_message(await scope.recv(steps.KEY)), list[Cut]()
        data = basis(binned.codes)
        async for tree in scope.follow(steps.TURN):
            if kept := await seat.checkpoints.recall(tree, data):
                cuts += [Cut(*numbers) for numbers in kept["cuts"].tolist()]
                continue
            number = int(tree.path.rpartition("/")[2])
            columns = draw_columns(len(bins), options, number, seat.name)
            taken = await protocol.host(
                tree, seat.executor, key, binned, columns, terms.outputs, limits
            )
            cuts += taken
            await seat.checkpoints.keep(tree, data, cuts=taken)
            seat.progress(scope, f"tree {number}")
        forest = Forest(bins=bins, cuts=cuts[: (await scope.recv(steps.KEPT)).value])

    part = TreesPart.of(link, seat.job_id, forest=forest)
    inputs, facts = binned.codes[split.train], review.importance(part)
    done = Trained(part, inputs, lambda: review.sections(part, []), facts)
    return await host_results(link, seat, training, len(table), done, given.later)


def guarded_bins(
    training: Table, names: list[str], options: Options, guards: Guards
) -> tuple[list[Bins], list[str]]:
    check_batch_rows(len(training), 0, guards)
    bins, notes = fit_bins(training, names, options.bins, guards.min_category_rows)
    if len(bins) < guards.min_columns:
        raise too_few_columns(guards.min_columns)
    return bins, notes

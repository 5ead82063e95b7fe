"""The guest's side of a trees job."""

import numpy as np

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.histograms import Binned, Keyholder
from fedloom_algorithms.trees import protocol, review, steps
from fedloom_algorithms.trees.boosting import Booster, Grown, cuts_by_party
from fedloom_algorithms.trees.cuts import Cut
from fedloom_algorithms.trees.model import Forest, Tree, TreesPart
from fedloom_algorithms.trees.options import Options
from fedloom_algorithms.vertical.guest_rows import GuestRows, Matched
from fedloom_algorithms.vertical.results import Trained, guest_results
from fedloom_core.data.encoding import fit_bins
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.steps import HOST
from fedloom_core.runtime.checkpoints import basis
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.spec.offer import LOWERING_A_GUARD
from fedloom_protos.v1.bodies_pb2 import Count
from fedloom_protos.v1.trees_pb2 import TreeTerms


async def guest(link: Link, seat: Seat, given: GuestRows, options: Options) -> Report:
    rows, limits = (
        await matched_rows(link, seat, given.own.table.id_column, True),
        seat.offer.guards,
    )

    with seat.stage(link, "prepare", "binning columns") as scope:
        ready = Matched.of(seat, given, rows, options)
        response, train, leaf_rows = ready.response, ready.split.train, limits.min_leaf_rows
        binned, notes = own_bins(ready, options)
        outputs = response.family.outputs
        await scope.send(steps.TERMS, TreeTerms(outputs=outputs, min_leaf_rows=leaf_rows))
        seat.tell(*notes)
        alone = await _alone(seat.name, ready, options)
        await scope.gather(steps.READY)

    with seat.stage(link, "train", "growing trees") as scope:
        booster = Booster(seat.name, binned, ready.matched, train, response, options, leaf_rows)
        keys = await Keyholder.announce(
            scope, steps.KEY, seat.executor, options.key_bits, len(train) * options.trees
        )
        data = basis(binned.codes, ready.matched.y)
        for number in booster.turns(limits.local_trees):
            if number <= limits.local_trees:  # the first trees' nodes say most about the labels
                booster.add(await booster.grow(number, booster.gradients(number)))
            else:
                await scope.lead(steps.TURN, number)
                booster.add(
                    await _with_hosts(scope.scope(number), seat, booster, number, keys, data)
                )
            seat.progress(
                scope, f"tree {number}: loss {booster.losses[-1]:.6f}", booster.losses[-1]
            )
        await scope.lead(steps.TURN)
        forest = booster.forest()
        for host in link.peers(HOST):
            await scope.send(steps.KEPT, Count(value=cuts_by_party(forest.trees)[host]), to=host)

    part = TreesPart.of(link, seat.job_id, response=response, forest=forest, alone=alone)
    facts = {"losses": booster.losses, "trees": len(forest.trees), **review.importance(part)}
    done = Trained(part, binned.codes[train], lambda: review.sections(part, booster.losses), facts)
    return await guest_results(link, seat, ready, done, booster.kept_z)


def own_bins(ready: Matched, options: Options) -> tuple[Binned, list[str]]:
    if options.trees <= (limits := ready.guard.limits).local_trees:
        raise FedloomError(
            f"the first {limits.local_trees} trees use only the guest's columns, so no host would "
            f"take part; raise `trees`, or lower `local_trees`. {LOWERING_A_GUARD}"
        )
    bins, notes = fit_bins(
        ready.training.table, ready.names, options.bins, limits.min_category_rows
    )
    if ready.later:
        Binned.of(bins, ready.later.table)  # a fault in it must not wait until after training
    return Binned.of(bins, ready.matched.table), notes


async def _with_hosts(
    link: Link, seat: Seat, booster: Booster, number: int, keys: Keyholder, data: str
) -> Grown:
    if kept := await seat.checkpoints.recall(link, based_on := data + basis(booster.z)):
        cuts = [Cut(c, low, high, bool(blank)) for c, low, high, blank in kept["cuts"].tolist()]
        return Grown(Tree.model_validate_json(str(kept["tree"])), cuts, kept["leaf_of"])
    gradients, (rows, outputs) = booster.gradients(number), booster.z.shape
    await protocol.send_gradients(link, keys, gradients, rows)
    hosts = [protocol.HostsColumns(link, host, keys, outputs) for host in link.peers(HOST)]
    grown = await booster.grow(number, gradients, hosts)
    await seat.checkpoints.keep(
        link,
        based_on,
        tree=grown.tree.model_dump_json(),
        cuts=grown.own_cuts,
        leaf_of=grown.leaf_of,
    )
    return grown


async def _alone(name: str, ready: Matched, options: Options) -> Forest:
    limits, rows = ready.guard.limits, ready.alone
    bins, _ = fit_bins(rows.table, ready.names, options.bins, limits.min_category_rows)
    binned, every = Binned.of(bins, rows.table), np.arange(len(rows.y))
    booster = Booster(name, binned, rows, every, ready.response, options, limits.min_leaf_rows)
    for number in booster.turns():
        booster.add(await booster.grow(number, booster.gradients(number)))
    return booster.forest()

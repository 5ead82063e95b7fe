"""A scorecard's training. [[x]] is x under the guest's key.

    guest → host    [[yᵢ·2³² + 1]] for each training row
    host → guest    those, added up in each fine bin of each of its columns, which it shuffles
    guest → host    the columns that it selects, and how their bins are merged
    host → guest    those of them in which no row stands alone
    guest → host    their weights of evidence, if its guards allow so many counts

Then comes a logistic regression, on each party's weights of evidence.
"""

import asyncio
from dataclasses import replace

import numpy as np

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.histograms import Keyholder, encrypted_sums, packed, recv_rows
from fedloom_algorithms.blocks.host_guard import check_batch_rows
from fedloom_algorithms.regression import guest as guests
from fedloom_algorithms.regression import host as hosts
from fedloom_algorithms.regression.columns import check_enough
from fedloom_algorithms.regression.steps import TERMS
from fedloom_algorithms.scorecard import points, steps
from fedloom_algorithms.scorecard.columns import FineBins, as_counts, equations, from_counts, select
from fedloom_algorithms.scorecard.merging import Grouping
from fedloom_algorithms.scorecard.model import Card
from fedloom_algorithms.scorecard.options import Options
from fedloom_algorithms.vertical.guest_rows import GuestRows, Matched
from fedloom_algorithms.vertical.host_rows import HostRows, too_few_columns
from fedloom_algorithms.vertical.labels import Sample
from fedloom_algorithms.vertical.part import StoredPart
from fedloom_algorithms.vertical.results import Trained, guest_results, host_results
from fedloom_core.crypto.paillier import PublicKey
from fedloom_core.crypto.randomness import Stream
from fedloom_core.data.encoding import Encoding
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.regression_pb2 import Terms
from fedloom_protos.v1.trees_pb2 import BinCounts, Groupings, PackedSums


async def guest(link: Link, seat: Seat, given: GuestRows, options: Options) -> Report:
    rows = await matched_rows(link, seat, given.own.table.id_column, required=True)

    with seat.stage(link, "bin", "binning columns and weighing evidence") as scope:
        ready = Matched.of(seat, given, rows, options)
        encoding, notes = own_evidence(seat, ready.training, ready.names, options)
        ready = replace(
            ready, response=ready.response.model_copy(update={"points": options.points})
        )
        await scope.send(TERMS, terms := guests.terms_for(ready, encoding, options))
        seat.tell(*notes)
        own, _ = own_evidence(seat, ready.alone, ready.names, options)
        alone = guests.fit_alone(ready, own, terms)
        if ready.later:
            encoding.encode(ready.later.table)  # a fault in it must not wait until after training
        await _weigh_for_hosts(scope, seat, ready, options)

    done, z = await guests.fit(link, seat, ready, encoding, alone, terms, options)
    await link.scope("score").send(steps.GAIN, to_tensor(np.array(dict(done.part)["host_gain"])))
    card = _card(seat, done.part, options, 1)
    shown = replace(done, part=card, sections=lambda: [*done.sections(), points.section(card)])
    return await guest_results(link, seat, ready, shown, z)


async def host(link: Link, seat: Seat, given: HostRows, options: Options) -> Report:
    rows, guards = await matched_rows(link, seat, given.table.id_column, True), seat.offer.guards

    with seat.stage(link, "bin", "binning columns") as scope:
        (table, split), terms = given.matched(rows, options), await scope.recv(TERMS)
        check_batch_rows(len(split.train), terms.guest_width, guards)
        # The order lasts from attempt to attempt, so that checkpoints still fit.
        order = Stream(seat.checkpoints.secret("columns"), "").permutation(len(given.names))
        names, training = [given.names[k] for k in order.tolist()], table.take(split.train)
        fine, notes = FineBins.fit(
            training, names, seat.offer.bins, options.bins, terms.min_category_rows
        )
        if len(fine.fixed) < guards.min_columns:
            raise too_few_columns(guards.min_columns)
        weighed = await _have_weighed(scope, seat, fine, terms, guards.min_columns)
        encoding, more = fine.encoding(weighed)
        seat.tell(*notes, *more)
        check_enough(encoding, x := encoding.encode(training), terms.outputs, guards)
        given.check_later([rule.name for rule in encoding.columns])

    part = await hosts.fit(link, seat, table, split, encoding, x, terms, options)
    gain = float(from_tensor(await link.scope("score").recv(steps.GAIN), np.float64))
    card = _card(seat, part, options, gain)
    done = Trained(card, x, lambda: [points.section(card)])
    return await host_results(link, seat, training, len(table), done, given.later)


def own_evidence(
    seat: Seat, rows: Sample, names: list[str], options: Options
) -> tuple[Encoding, list[str]]:
    if len(rows.classes) != 2:
        raise FedloomError('a scorecard is for two classes; use algorithm = "logistic" or "trees"')
    if rows.y.min() == rows.y.max():
        raise FedloomError("the training rows have only one class; lower `validation`")
    fewest = seat.offer.guards.min_category_rows
    fine, notes = FineBins.fit(rows.table, names, seat.offer.bins, options.bins, fewest)
    encoding, more = fine.encoding(select(fine.counted(rows.y), options, fewest))
    return encoding, notes + more


async def _weigh_for_hosts(link: Link, seat: Seat, ready: Matched, options: Options) -> None:
    y, fewest, chosen = ready.training.y, seat.offer.guards.min_category_rows, {}
    keys = await Keyholder.announce(link, steps.KEY, seat.executor, options.key_bits, len(y))
    await keys.send_rows(link, steps.LABELS, as_counts(y))
    for name, sent in (await link.gather(steps.COUNTS)).items():
        sums = await asyncio.to_thread(keys.open_sums, sent.sums.parts, sum(sent.sums.counts), 1)
        columns = from_counts(sums[:, 0], sent.sums.counts, sent.ordered, sent.fixed)
        selected = select(columns, options, fewest, sent.least_columns)
        wanted = len(selected)
        while len(selected) > sent.least_columns and ready.guard.shortfall(y, equations(selected)):
            selected.popitem()
        if len(selected) < wanted:
            seat.tell(f"{name}'s weakest columns are left out: more would show it your labels.")
        groups = {k: Groupings.Column(groups=found.groups) for k, found in selected.items()}
        await link.send(steps.GROUPS, Groupings(columns=groups), to=name)
        safe = from_tensor(await link.recv(steps.SAFE, name), np.int64).tolist()
        chosen[name] = {k: found for k, found in selected.items() if k in safe}

    widths = {name: equations(found) for name, found in chosen.items()}
    ready.guard.check_batches(y, ready.split.batches, max(widths.values()))
    binning = f"scorecard {options.bins} {options.min_bin_share} {options.min_information}"
    ready.guard.check_history(
        seat, ready.training.table.ids, y, ready.split.batches, widths, binning
    )
    for name, found in chosen.items():
        weighed = {k: Groupings.Column(**vars(grouping)) for k, grouping in found.items()}
        await link.send(steps.WEIGHTS, Groupings(columns=weighed), to=name)


async def _have_weighed(
    link: Link, seat: Seat, fine: FineBins, terms: Terms, least: int
) -> dict[int, Grouping]:
    key = PublicKey.from_message(await link.recv(steps.KEY))
    labels = await recv_rows(link, steps.LABELS, seat.executor, key, len(fine.binned.codes), 1)
    sums = await encrypted_sums(labels, fine.binned, *fine.everywhere)
    counts = PackedSums(counts=np.diff(fine.binned.starts).tolist(), parts=packed(sums, 1))
    sent = BinCounts(sums=counts, ordered=fine.ordered, fixed=fine.fixed, least_columns=least)
    await link.send(steps.COUNTS, sent)
    groups = {k: list(c.groups) for k, c in (await link.recv(steps.GROUPS)).columns.items()}
    safe = fine.without_loners(groups, terms.max_leverage)
    await link.send(steps.SAFE, to_tensor(np.array(safe, np.int64)))
    weighed = (await link.recv(steps.WEIGHTS)).columns.items()
    return {k: Grouping(list(c.groups), list(c.weights), c.information) for k, c in weighed}


def _card(seat: Seat, part: StoredPart, options: Options, gain: float) -> Card:
    per_unit = options.points[1] * gain
    card = Card(**dict(part), points_per_unit=per_unit, reasons=options.reasons)
    points.write_points(card, seat.results)
    return card

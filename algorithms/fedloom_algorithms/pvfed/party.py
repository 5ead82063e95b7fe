"""A party's side of pvFed.

    once          train alone: f = output layer ∘ extractor; freeze the extractor
    each round
    1   party → C     its local encoder, distilled from its extractor's outputs
    2   C → party     the global encoder, distilled from the combined vectors
    3   party         train a new head on [extractor output ‖ global vector]

Validation rows, and rows with no label, lend their features to step 1. With assisted alignment, an
id takes part if two parties have it, and a party's encoders have rows for its own such ids only.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_algorithms.blocks.assisted import tagged
from fedloom_algorithms.blocks.tags import send_list
from fedloom_algorithms.nn.holdings import Holdings, divide
from fedloom_algorithms.nn.network import compute
from fedloom_algorithms.nn.own import STOPPING_SHARE, OwnNetwork, schema_for
from fedloom_algorithms.nn.settings import ModelSettings
from fedloom_algorithms.nn.source import Source
from fedloom_algorithms.pvfed import results, steps
from fedloom_algorithms.pvfed.learner import Learner
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.spec.offer import LOWERING_A_GUARD
from fedloom_protos.v1.bodies_pb2 import Count, Signal

_FEWEST_ROWS = 5  # to train a head on, and to judge it by
_MOST_VALUES = 400_000_000  # an encoder stays under protobuf's 2 GiB


@dataclass(frozen=True)
class Own:
    rows: Holdings
    model: OwnNetwork

    @cached_property
    def ids(self) -> list[str]:
        files = self.rows.train, self.rows.held_out, *self.rows.unlabelled
        return sorted({key for rows in files for key in rows.ids})


def read(seat: Seat, options: Options, settings: ModelSettings) -> Own:
    rows = Holdings.read(seat, "repeated", options.validation, options.seed)
    schema = schema_for(seat, rows.train, [rows.held_out, *rows.unlabelled], settings)
    return Own(rows, OwnNetwork.build(seat, schema, rows.train, settings, options))


async def party(link: Link, seat: Seat, own: Own, options: Options) -> Report:
    others = [replace(own.rows.held_out, labels=None), *own.rows.unlabelled]
    # When assisted, one party alone may match nothing. Its guard then stops the job.
    matched = await matched_rows(link, seat, own.ids, required=not options.is_assisted)
    shared = [own.ids[row] for row in matched]
    seed, network = f"{options.seed} {seat.name}", own.model.network

    with seat.stage(link, "alone", "training alone") as scope:
        train, stopping = checked_split(seat, own, set(shared), options)
        await scope.send(steps.CLEARED, Signal())
        await scope.gather(steps.CLEARED)
        start = partial(Learner, network, train, stopping, others, shared, options)
        learner = await compute(seed, start)

    losses = []
    with seat.stage(link, "train", "sharing encoders") as scope:
        if options.is_assisted:
            tags = await tagged(scope, pl.Series(shared), seat.executor)
            await send_list(scope, steps.ROW_TAGS, tags)
        async for turn in scope.follow(steps.TURN):
            local = await compute(seed, learner.local_encoder)
            await turn.send(steps.LOCAL_ENCODER, to_tensor(local))
            encoder = from_tensor(await turn.recv(steps.GLOBAL_ENCODER), np.float32)
            gained = await compute(f"{seed} {turn.path}", partial(learner.round, encoder))
            await turn.send(steps.GAINED, Count(value=int(gained)))
            losses.append((learner.joint_loss, learner.alone_loss))
            beside = "loss {:.4f}, and {:.4f} alone".format(*losses[-1])
            seat.progress(scope, f"round {len(losses)}: {beside}", learner.joint_loss)

    with seat.stage(link, "score", "scoring its own rows"):
        finish = partial(results.finish, seat, own.rows, own.model, learner, options, losses)
        return await compute(seed, finish)


def checked_split(
    seat: Seat, own: Own, shared: set[str], options: Options
) -> tuple[Source, Source]:
    """The rows to train on, and those that decide when to stop."""
    train, stop = divide(own.rows.train, STOPPING_SHARE, f"{options.seed} stopping")
    width = max(own.model.network.head().in_features, options.dimensions)
    holders = "another party has too" if options.is_assisted else "all parties have"
    if len(shared) < (least := seat.offer.guards.min_rows):
        raise FedloomError(
            f"pvFed needs at least {least:,} ids that {holders}, and there are "
            f"{len(shared):,}; check the ids, or leave out the party with the fewest. "
            f"{LOWERING_A_GUARD}"
        )
    if min(sum(key in shared for key in rows.ids) for rows in (train, stop)) < _FEWEST_ROWS:
        raise FedloomError(
            f"too few of its labelled rows have ids that {holders}; label more of those, "
            "or lower `validation`"
        )
    if len(shared) * width > _MOST_VALUES:
        raise FedloomError(
            f"an encoder would have over {_MOST_VALUES:,} values; use fewer ids, or a narrower "
            "last hidden layer"
        )
    return train, stop

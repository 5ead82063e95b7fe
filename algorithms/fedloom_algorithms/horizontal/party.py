"""A party's side of a horizontal job. It may start at any round."""

import asyncio
import contextlib
import json
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch

from fedloom_algorithms.horizontal import agreement, results, steps
from fedloom_algorithms.horizontal.aggregation import visible
from fedloom_algorithms.horizontal.aggregation.masking import Ledger
from fedloom_algorithms.horizontal.learner import Learner
from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.horizontal.update import objection
from fedloom_algorithms.nn.architectures import Blueprint
from fedloom_algorithms.nn.form import Form
from fedloom_algorithms.nn.holdings import Holdings
from fedloom_algorithms.nn.network import compute, usable_device
from fedloom_algorithms.nn.schema import Schema
from fedloom_algorithms.nn.settings import ModelSettings
from fedloom_algorithms.nn.stored import load_tensors, save_tensors
from fedloom_core.arrays import Singles
from fedloom_core.data.reader import NoRows
from fedloom_core.errors import FedloomError
from fedloom_core.link.bodies import from_tensor
from fedloom_core.link.inbox import Adjourned
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_protos.v1.bodies_pb2 import Signal
from fedloom_protos.v1.horizontal_pb2 import Description, Excuse

if TYPE_CHECKING:
    from fedloom_algorithms.horizontal.aggregation import hidden

type Contributor = visible.Contributor | hidden.Contributor
_PERSONAL = "personal.safetensors"


@dataclass(frozen=True)
class Own:
    """Rows that cannot be used give an excuse, and the job goes on without them."""

    blueprint: Blueprint
    device: torch.device
    survey: Description
    rows: Holdings | None = None


def read(seat: Seat, options: Options, model: ModelSettings) -> Own:
    own = partial(
        Own, Blueprint.of(model, seat.offers), usable_device(seat.offers.device or options.device)
    )
    task = next((party.task for party in seat.job.parties.values() if party.task), None)
    rows = None
    try:
        rows = Holdings.read(seat, "optional", options, f"{options.seed} {seat.name}")
        rows.tell_unlabelled(seat)
        form = Form.of(rows.train, task, model.scale)
        if len(rows.held_out):
            Form.of(rows.held_out, task, model.scale)
    except FedloomError as error:
        if not (rows or isinstance(error, NoRows)):
            raise
        seat.tell(*filter(None, [error.detail]))
        return own(Description(excuse=error.message))
    return own(Description(json=form.model_dump_json()), rows)


async def party(link: Link, seat: Seat, own: Own, options: Options) -> Report:
    listening, ledger = asyncio.create_task(_pass_on_news(link, seat)), Ledger(seat.state)
    try:
        with seat.stage(link, "agree", "agreeing on one encoding") as scope:
            learner = await _join(scope, seat, own, options, ledger)
        contributor = learner and _contributor(learner, seat, ledger)
        with seat.stage(link, "train", "training") as scope:
            async for turn in scope.follow(steps.TURN):
                assert learner and contributor
                with contextlib.suppress(Adjourned):
                    await _round(turn, seat, learner, contributor)
                await scope.send(steps.READY, Signal())
        with seat.stage(link, "finish", "saving the model, and training alone to compare") as scope:
            conclusion = await scope.recv(steps.CONCLUSION)
            final = (
                await contributor.model(scope) if contributor and not conclusion.excuse else None
            )
            await scope.send(steps.READY, Signal())
            facts = json.loads(conclusion.json)
            if learner is None or final is None:
                return results.without_model(seat, facts)
            work = partial(results.finish, seat, learner, own.blueprint, final, facts)
            return await compute(f"{options.seed} {seat.name} finish", work)
    finally:
        listening.cancel()


async def _join(
    link: Link, seat: Seat, own: Own, options: Options, ledger: Ledger
) -> Learner | None:
    await link.send(steps.SURVEY, own.survey)
    if own.rows:
        min_rows = seat.offer.guards.min_category_rows
        await agreement.party(link, own.rows, min_rows, options.threshold, ledger)
    told = await link.recv(steps.SCHEMA)
    if told.excuse or not (rows := own.rows):
        return None
    schema = Schema.model_validate_json(told.json)

    def build() -> Learner:
        train, held_out = schema.examples(rows.train), schema.examples(rows.held_out)
        results.tell_what_is_unused(seat, rows, schema, len(train) + len(held_out))
        network = own.blueprint.network(schema, own.device)
        network.prepare(train.x[:2])
        learner = Learner(network, seat.job.algorithm, options, train, held_out)
        if learner.sharing.personal and (seat.state / _PERSONAL).exists():
            network.restore(load_tensors(seat.state / _PERSONAL))
        return learner

    learner = await compute(f"{options.seed} weights", build)
    await link.send(steps.LAYOUT, learner.sharing.layout)
    return learner


def _contributor(learner: Learner, seat: Seat, ledger: Ledger) -> Contributor:
    if learner.options.aggregation == "paillier":
        from fedloom_algorithms.horizontal.aggregation import hidden  # it loads the kernel

        return hidden.Contributor(learner.options, learner.sharing.layout, seat.state)
    return visible.Contributor(learner.options, learner.sharing.layout, ledger)


async def _round(link: Link, seat: Seat, learner: Learner, contributor: Contributor) -> None:
    number, parties = int(link.path.rpartition("/")[2]), len(seat.job.parties)
    await contributor.open(link)
    work = partial(learner.first_weights, parties)
    if number:
        start, generator = await contributor.model(link), np.zeros(0, np.float32)
        if learner.algorithm == "fedgen":
            generator = from_tensor(await link.recv(steps.GENERATOR), np.float32)
        work = partial(learner.round, start, generator, parties, number)
    seed = f"{learner.options.seed} {seat.name} {number}"
    vector = await compute(seed, partial(_checked, work, seat, learner))
    await link.send(steps.EXCUSE, Excuse(reason=vector if isinstance(vector, str) else ""))
    if not isinstance(vector, str):
        await contributor.contribute(link, vector)


def _checked(work: partial[Singles], seat: Seat, learner: Learner) -> Singles | str:
    """The update, or why there is none. A bad round must not spoil the personal layers either."""
    network, personal = learner.network, learner.sharing.personal
    before = network.snapshot(personal)
    try:
        vector = work()
        if not (excuse := objection(vector, len(seat.job.parties))):
            if personal:
                save_tensors(seat.state / _PERSONAL, network.snapshot(personal))
            return vector
    except (RuntimeError, ValueError, IndexError) as error:  # what torch raises in an owner's model
        seat.tell(f"Training failed: {error}")
        excuse = f"its training failed ({type(error).__name__}); its owner has the details"
    network.restore(before)
    return excuse


async def _pass_on_news(link: Link, seat: Seat) -> None:
    with contextlib.suppress(FedloomError):
        while news := await link.recv(steps.NEWS):
            if news.note:
                seat.tell(news.note)
            else:
                loss = news.loss if news.HasField("loss") else None
                seat.progress(link.scope("train"), news.progress, loss)

"""The training stage, which guest and hosts enter alike: a trainer, driving a protocol."""

from collections.abc import AsyncIterator, Awaitable, Callable
from fractions import Fraction
from functools import partial

from fedloom_algorithms.regression import sampling
from fedloom_algorithms.regression.block import Block
from fedloom_algorithms.regression.classic import coordinated, two_party
from fedloom_algorithms.regression.exact import direct
from fedloom_algorithms.regression.exact import protocol as exact
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.regression.task import Task
from fedloom_algorithms.regression.trainer import Point, Trainer
from fedloom_algorithms.vertical import families
from fedloom_algorithms.vertical.families import Targets
from fedloom_algorithms.vertical.split import Split
from fedloom_core.arrays import Floats
from fedloom_core.link.link import Link
from fedloom_core.link.steps import COORDINATOR, GUEST
from fedloom_core.runtime.checkpoints import Checkpoints, basis
from fedloom_core.runtime.seat import Seat
from fedloom_protos.v1.regression_pb2 import Terms

_LEARNING_RATE = 0.1


async def train(
    link: Link,
    seat: Seat,
    options: Options,
    terms: Terms,
    x: Floats,
    targets: Targets,
    split: Split,
) -> Trainer:
    family, is_guest = families.family(terms.family, terms.outputs), link.role is GUEST
    with seat.stage(link, "train", "encrypting") as scope:
        if sample_rows := sampling.sample_size(len(x), options):
            x, targets = sampling.shuffled(x, targets, options.seed)
        if options.descends:
            block = Block.plain(x, terms.penalty, intercept=is_guest)
        else:
            block = Block.whitened(x, terms.penalty, family.curvature, intercept=is_guest)
        trainer = Trainer(scope, block, family.outputs, partial(seat.progress, scope), sample_rows)
        if sample_rows and not is_guest:
            trainer.objects_to_sample = sampling.has_loner(x, sample_rows, terms.max_leverage)
        if options.descends:
            rate = options.learning_rate or _LEARNING_RATE
            points = trainer.descent(split.batches, options.most_epochs, rate)
        else:
            quadratic = options.protocol != "exact" or family.name == "linear"
            points = trainer.lbfgs(options.most_epochs, quadratic)
        points = _unanswered(
            scope, seat.checkpoints, basis(block.integers, targets.t, targets.offset), points
        )
        task = Task(
            family, block, targets, options.key_bits, seat.checkpoints, seat.executor, points
        )
        await _role(link, options)(scope, task)
    return trainer


async def _unanswered(
    link: Link, checkpoints: Checkpoints, data: str, points: AsyncIterator[Point]
) -> AsyncIterator[Point]:
    """The trainer is deterministic, so a later attempt comes to the same points."""
    async for point in points:
        scope, based_on = link.scope(point.name), f"{data} {point.size} {basis(point.weights)}"
        if kept := await checkpoints.recall(scope, based_on):
            point.gradient, point.loss = kept["gradient"], Fraction(str(kept["loss"]))
        else:
            yield point
            await checkpoints.keep(scope, based_on, gradient=point.gradient, loss=str(point.loss))


def _role(link: Link, options: Options) -> Callable[[Link, Task], Awaitable[None]]:
    if options.protocol == "two-party":
        return two_party.party
    if options.protocol == "coordinated":
        return coordinated.guest if link.role is GUEST else coordinated.host
    if not link.members(COORDINATOR):
        return direct.party
    return exact.guest if link.role is GUEST else exact.host

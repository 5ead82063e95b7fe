"""The trainers. Each chooses points for a protocol to evaluate, and ends with this party's weights.

async for point in trainer:
    point.answer(Xₚᵀr at point.weights, this party's part of the loss)
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from fedloom_algorithms.blocks.secure_sum import collect, contribute
from fedloom_algorithms.regression.block import Block
from fedloom_algorithms.regression.lbfgs import Lbfgs, Trial
from fedloom_algorithms.regression.steps import DOT_PRODUCTS, EPOCH_LOSS, MOVE
from fedloom_core.arrays import Floats, Integers
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST
from fedloom_protos.v1.regression_pb2 import Move

_SUM_BITS = 96
_DIVERGED = 2.0  # the scaled labels give a loss under 0.7 at the start


@dataclass
class Point:
    """Weights at which the gradient is wanted, on some rows."""

    name: str
    block: Block
    weights: Floats
    rows: slice | Integers
    is_origin: bool

    @property
    def size(self) -> int:
        return len(self.block.x[self.rows] if isinstance(self.rows, slice) else self.rows)

    @property
    def share(self) -> float:
        """Of all rows. On a sample, terms with labels are those of all rows, times this."""
        return self.size / len(self.block.x)

    @property
    def scores(self) -> Floats:
        return self.block.x[self.rows] @ self.weights

    def answer(self, gradient: Floats, loss: float | Fraction) -> None:
        """Both are sums over the rows, without the penalty. A share of the loss must be exact."""
        rows, pull = self.size, self.block.penalty * self.weights
        self.gradient = gradient / rows + pull
        self.loss = Fraction(loss) / rows + Fraction(np.vdot(pull, self.weights) / 2)


class Span:
    """This party's share of the gradients so far, from which L-BFGS mixes every point."""

    def __init__(self, block: Block, outputs: int, sample_rows: int = 0) -> None:
        self._block, self._sample = block, slice(sample_rows)
        self._gradients = np.zeros((0, block.x.shape[1], outputs))

    def mix(self, coefficients: Floats) -> Floats:
        return np.tensordot(coefficients[: len(self._gradients)], self._gradients, 1)

    def point(self, trial: Trial) -> Point:
        name, rows = (
            f"pass/{len(self._gradients) + 1}",
            self._sample if trial.on_sample else slice(None),
        )
        is_origin = not trial.coefficients.any()
        return Point(name, self._block, self.mix(trial.coefficients), rows, is_origin)

    def extend(self, gradient: Floats) -> Floats:
        """Returns the new gradient's dot products with all, itself last."""
        self._gradients = np.concatenate([self._gradients, gradient[None]])
        return np.tensordot(self._gradients, gradient)


@dataclass
class Trainer:
    link: Link
    block: Block
    outputs: int
    progress: Callable[[str, float | None], None]  # with the loss, if this party learns it
    sample_rows: int = 0  # the first ones
    objects_to_sample: bool = False

    def __post_init__(self) -> None:
        self.weights = np.zeros((self.block.x.shape[1], self.outputs))
        self.losses: list[float] = []  # only the guest learns them
        self.converged = False

    def lbfgs(self, most_passes: int, quadratic: bool) -> AsyncIterator[Point]:
        return self._lead(Lbfgs(most_passes, quadratic)) if self._is_guest else self._follow()

    async def descent(
        self, batches: list[Integers], epochs: int, rate: float
    ) -> AsyncIterator[Point]:
        for epoch in range(1, epochs + 1):
            loss = Fraction(0)
            for number, rows in enumerate(batches, 1):
                name, is_origin = f"epoch/{epoch}/batch/{number}", epoch == number == 1
                yield (point := Point(name, self.block, self.weights, rows, is_origin))
                self.weights = self.weights - rate * point.gradient
                loss += point.loss * len(rows) / len(self.block.x)
            await self._end_epoch(epoch, loss)

    @property
    def column_weights(self) -> Floats:
        """On the standardised columns, and last the intercept."""
        return self.block.basis @ self.weights

    @property
    def _is_guest(self) -> bool:
        return self.link.role is GUEST

    async def _lead(self, search: Lbfgs) -> AsyncIterator[Point]:
        span = Span(self.block, self.outputs, self.sample_rows)
        for trial in search.trials():
            move = Move(coefficients=trial.coefficients.tolist(), on_sample=trial.on_sample)
            await self.link.send(MOVE, move)
            yield (point := span.point(trial))
            objections, loss, *products = await collect(self.link.scope(point.name), DOT_PRODUCTS)
            search.has_sample = bool(self.sample_rows) and not objections
            search.observe(
                float(point.loss + Fraction(loss, 2**_SUM_BITS)),
                span.extend(point.gradient) + [part / 2**_SUM_BITS for part in products],
                trial.on_sample,
            )
            if not trial.on_sample:
                self._record("pass", search.loss)
        best = search.best[: search.passes]
        await self.link.send(MOVE, Move(coefficients=best.tolist(), final=True))
        self.weights, self.converged = span.mix(best), search.converged

    async def _follow(self) -> AsyncIterator[Point]:
        span, passes = Span(self.block, self.outputs, self.sample_rows), 0
        while not (move := await self.link.recv(MOVE)).final:
            yield (point := span.point(Trial(np.array(move.coefficients), move.on_sample)))
            parts: list[float | Fraction] = [
                float(self.objects_to_sample),
                point.loss,
                *span.extend(point.gradient).tolist(),
            ]
            await contribute(self.link.scope(point.name), DOT_PRODUCTS, parts, _SUM_BITS)
            if not move.on_sample:
                self.progress(f"pass {(passes := passes + 1)}", None)
        self.weights = span.mix(np.array(move.coefficients))

    async def _end_epoch(self, epoch: int, loss: Fraction) -> None:
        scope = self.link.scope("epoch", epoch)
        if not self._is_guest:
            await contribute(scope, EPOCH_LOSS, [loss], _SUM_BITS)
            return self.progress(f"epoch {epoch}", None)
        (theirs,) = await collect(scope, EPOCH_LOSS)
        self._record("epoch", float(loss + Fraction(theirs, 2**_SUM_BITS)))
        if self.losses[-1] > _DIVERGED:
            raise FedloomError("training diverged; lower `learning_rate`, or leave it out")
        return None

    def _record(self, unit: str, loss: float) -> None:
        self.losses.append(loss)
        self.progress(f"{unit} {len(self.losses)}: loss {loss:.6f}", loss)

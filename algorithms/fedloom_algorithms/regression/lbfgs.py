"""L-BFGS with full memory, for one who never sees a gradient whole.

From w = 0, every point, step and gradient is a mix of the gradients g₀, g₁, … evaluated so far.
So a vector here is its coefficients, and all that is needed of the gradients is G = [gᵢ·gⱼ],
which is the sum of the parties' own parts.

With many rows, a sample stands in for them between passes over all. Its objective is tilted,

    L̃(w) = L_sample(w) + w·(∇L(v) − ∇L_sample(v)),

so that it has the true gradient at the latest full pass v. Its minimum is then off only by as much
as the sample's curvature is, so each full pass gains about a digit.
"""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from fedloom_core.arrays import Floats

# In whitened coordinates, where a step of length 1 moves a typical score by 1 or 2.
_SMALL_STEP, _SMALL_GRADIENT = 1e-4, 1.5e-5
_SUFFICIENT_DECREASE = 1e-4
_LOSS_NOISE = 1e-8  # from fixed point
_SAMPLE_ACCURACY, _MOST_SAMPLE_PASSES = 0.01, 30  # between two full passes
_POOR_GAIN = 0.5  # a gradient that shrinks by less shows that the sample misleads


class Trial(NamedTuple):
    coefficients: Floats
    on_sample: bool


class _Spot(NamedTuple):
    w: Floats
    loss: float
    g: Floats


_Search = Generator[Trial, None, _Spot]


class Lbfgs:
    """After each of `trials`, call `observe`. In the end, `best` holds the answer."""

    def __init__(self, most_passes: int, quadratic: bool) -> None:
        self._quadratic, self._most_passes = quadratic, most_passes
        self._gram = np.zeros((most_passes, most_passes))
        self._pairs: list[tuple[Floats, Floats]] = []  # steps, and the gradient's changes
        self.best = np.zeros(most_passes)
        self.passes, self.converged = 0, False
        self.has_sample = False  # it may be set until the first trial has been observed
        self.loss = self._trial_loss = np.inf

    def observe(self, loss: float, dot_products: Floats, on_sample: bool = False) -> None:
        """The loss at the trial point, and its gradient's products with g₀, …, and itself."""
        k = self.passes
        self._gram[k, : k + 1] = self._gram[: k + 1, k] = dot_products
        self._trial_loss, self.passes = loss, k + 1
        self.loss = self.loss if on_sample else min(self.loss, loss)

    def trials(self) -> Iterator[Trial]:
        at = yield from self._evaluate(self.best, None)
        if self.has_sample:
            at = yield from self._by_sample(at)
        at = yield from self._descend(at, None, self._most_passes)
        self.converged = self._has_arrived(at.g, 0)
        self.best = at.w + self._direction(at.g) * self.converged

    def _by_sample(self, at: _Spot) -> _Search:
        tilt = np.zeros(self._most_passes)
        end = yield from self._evaluate(at.w, tilt)
        while not self._has_arrived(at.g, 0) and self.passes < self._most_passes // 2:
            tilt = tilt + (shift := at.g - end.g)
            start = _Spot(at.w, end.loss + self._dot(shift, at.w), at.g)
            end = yield from self._descend(start, tilt, self.passes + _MOST_SAMPLE_PASSES)
            before, after = at, (yield from self._evaluate(end.w, None))
            at = after if after.loss <= before.loss + _LOSS_NOISE else before
            if self._norm(at.g) > _POOR_GAIN * self._norm(before.g):
                self._pairs = []
                break
        return at

    def _descend(self, at: _Spot, tilt: Floats | None, until: int) -> _Search:
        """On all rows or, with a tilt, on the sample."""
        enough = 0 if tilt is None else _SAMPLE_ACCURACY * self._norm(at.g)
        d = self._direction(at.g)
        while not self._has_arrived(at.g, enough) and self.passes < until:
            d *= min(1, (1 + self._norm(at.w)) * 2 / self._norm(d))  # no wild leaps
            trial = yield from self._evaluate(at.w + d, tilt)
            change, slope = trial.g - at.g, self._dot(at.g, d)
            bend = self._dot(change, d)
            flat_at = -slope / bend if bend > 0 else 1.0  # where the slope along d would vanish
            if self._quadratic:
                d, change = flat_at * d, flat_at * change
                trial = _Spot(at.w + d, at.loss + flat_at * slope / 2, at.g + change)
                self.loss = trial.loss if tilt is None else self.loss
            elif trial.loss > at.loss + _SUFFICIENT_DECREASE * slope + _LOSS_NOISE:
                d *= np.clip(flat_at, 0.1, 0.5)
                continue
            if bend > 0:
                self._pairs.append((d, change))
            at, d = trial, self._direction(trial.g)
        return at

    def _evaluate(self, w: Floats, tilt: Floats | None) -> _Search:
        yield Trial(w[: self.passes], tilt is not None)
        g = np.eye(1, self._most_passes, self.passes - 1).ravel()
        if tilt is None:
            return _Spot(w, self._trial_loss, g)
        return _Spot(w, self._trial_loss + self._dot(tilt, w), g + tilt)

    def _has_arrived(self, g: Floats, enough: float) -> bool:
        if enough:
            return self._norm(g) < max(enough, _SMALL_GRADIENT / 10)
        return self._norm(g) < _SMALL_GRADIENT and self._norm(self._direction(g)) < _SMALL_STEP

    def _dot(self, a: Floats, b: Floats) -> float:
        k = self.passes
        return float(a[:k] @ self._gram[:k, :k] @ b[:k])

    def _norm(self, a: Floats) -> float:
        return math.sqrt(max(self._dot(a, a), 0.0))

    def _direction(self, g: Floats) -> Floats:
        """The two-loop recursion."""
        pairs = [(s, y, self._dot(s, y)) for s, y in self._pairs]
        q, alphas = g.copy(), []
        for s, y, sy in reversed(pairs):
            alphas.append(self._dot(s, q) / sy)
            q -= alphas[-1] * y
        if pairs:
            _, y, sy = pairs[-1]
            q *= sy / self._dot(y, y)
        for (s, y, sy), alpha in zip(pairs, reversed(alphas), strict=True):
            q += (alpha - self._dot(y, q) / sy) * s
        return -q

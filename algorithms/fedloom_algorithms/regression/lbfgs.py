"""L-BFGS with full memory, for one who never sees a gradient whole.

From w = 0, every point, step and gradient is a mix of the gradients g₀, g₁, … evaluated so far.
So a vector here is its coefficients, and all that is needed of the gradients is G = [gᵢ·gⱼ],
which is the sum of the parties' own parts.
"""

import math
from collections.abc import Iterator

import numpy as np

from fedloom_core.arrays import Floats

# In whitened coordinates, where a step of length 1 moves a typical score by 1 or 2.
_SMALL_STEP, _SMALL_GRADIENT = 1e-4, 1.5e-5
_SUFFICIENT_DECREASE = 1e-4
_LOSS_NOISE = 1e-8  # from fixed point


class Lbfgs:
    """After each of `trials`, call `observe`. In the end, `best` holds the answer."""

    def __init__(self, most_passes: int, quadratic: bool) -> None:
        self._quadratic, self._most_passes = quadratic, most_passes
        self._gram = np.zeros((most_passes, most_passes))
        self._steps: list[Floats] = []
        self._changes: list[Floats] = []
        self.best = np.zeros(most_passes)
        self.passes, self.converged = 0, False
        self.loss = self._trial_loss = np.inf

    def observe(self, loss: float, dot_products: Floats) -> None:
        """The loss at the trial point, and its gradient's products with g₀, …, and itself."""
        k = self.passes
        self._gram[k, : k + 1] = self._gram[: k + 1, k] = dot_products
        self._trial_loss, self.passes = loss, k + 1
        self.loss = min(self.loss, loss)

    def trials(self) -> Iterator[Floats]:
        yield self.best[:0]
        loss, g = self._trial_loss, self._latest()
        d = self._direction(g)
        while not self._is_small(d, g):
            if self.passes == self._most_passes:
                return
            d *= min(1, (1 + self._norm(self.best)) * 2 / self._norm(d))  # no wild leaps
            yield (self.best + d)[: self.passes]
            change, slope = self._latest() - g, self._dot(g, d)
            bend = self._dot(change, d)
            flat_at = -slope / bend if bend > 0 else 1.0  # where the slope along d would vanish
            if self._quadratic:
                d, change = flat_at * d, flat_at * change
                self.loss = loss = loss + flat_at * slope / 2
            elif self._trial_loss <= loss + _SUFFICIENT_DECREASE * slope + _LOSS_NOISE:
                loss = self._trial_loss
            else:
                d *= np.clip(flat_at, 0.1, 0.5)
                continue
            if bend > 0:
                self._steps.append(d)
                self._changes.append(change)
            self.best, g = self.best + d, g + change
            d = self._direction(g)
        self.best, self.converged = self.best + d, True

    def _is_small(self, d: Floats, g: Floats) -> bool:
        return self._norm(d) < _SMALL_STEP and self._norm(g) < _SMALL_GRADIENT

    def _latest(self) -> Floats:
        return np.eye(1, self._most_passes, self.passes - 1).ravel()

    def _dot(self, a: Floats, b: Floats) -> float:
        k = self.passes
        return float(a[:k] @ self._gram[:k, :k] @ b[:k])

    def _norm(self, a: Floats) -> float:
        return math.sqrt(max(self._dot(a, a), 0.0))

    def _direction(self, g: Floats) -> Floats:
        """The two-loop recursion."""
        pairs = [(s, y, self._dot(s, y)) for s, y in zip(self._steps, self._changes, strict=True)]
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

"""The joint objective. Each party p has frozen features Hₚ, and trains one linear layer Wₚ:

    uₚ = HₚWₚ,    Φ = φW_S,    φ = mean of y·h_S over all the source's rows,    s = u_T·Φ

    L = mean over shared rows of (log 2 − ys/2 + s²/8 + γ‖u_S − u_T‖²)  +  λ/2·Σₚ‖Wₚ‖²

Multiplied out, it is the same for both, with q the other party:

    ∂L/∂Wₚ = −XₚᵀX_q·W_q/n  +  ¼·PₚWₚ·K_q  +  (2γ·HₚᵀHₚ/n + λ)·Wₚ,    Kₚ = WₚᵀPₚWₚ

    source    X = 2γ·H + ½·yφ    P = φᵀφ
    target    X = H              P = HᵀH/n

The rows come in only through XₚᵀX_q, which never changes.
"""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.transfer.options import Options
from fedloom_core.arrays import Floats

_MOMENTUM = 0.4


@dataclass
class Layer:
    x: Floats
    p: Floats
    own: Floats  # the last term's matrix
    w: Floats
    _velocity: Floats | float = 0.0

    @classmethod
    def at_source(cls, h: Floats, y: Floats, phi: Floats, options: Options) -> Layer:
        """At W = 0 no gradient moves, so Φ starts as about the first unit vector."""
        w = _small(h, options)
        w[:, 0] += phi / (np.linalg.norm(phi) or 1)
        x = 2 * options.gamma * h + np.outer(y, phi) / 2
        return cls(x, np.outer(phi, phi), _own(h, options), w)

    @classmethod
    def at_target(cls, h: Floats, options: Options) -> Layer:
        return cls(h, h.T @ h / len(h), _own(h, options), _small(h, options))

    @property
    def k(self) -> Floats:
        return self.w.T @ self.p @ self.w

    def descend(self, others_terms: Floats) -> Floats:
        """Given the first two terms, one step. Whitened features keep their curvature near 1."""
        gradient = others_terms + self.own @ self.w
        rate = 1 / (1 + 2 * np.linalg.eigvalsh(self.own)[-1])
        self._velocity = _MOMENTUM * self._velocity - rate * gradient
        self.w = self.w + self._velocity
        return gradient


def _own(h: Floats, options: Options) -> Floats:
    return np.asarray((2 * options.gamma * h.T @ h + options.l2 * np.eye(h.shape[1])) / len(h))


def _small(h: Floats, options: Options) -> Floats:
    rng = np.random.default_rng(options.seed % 2**63)
    return rng.normal(scale=0.01, size=(h.shape[1], options.dimensions))

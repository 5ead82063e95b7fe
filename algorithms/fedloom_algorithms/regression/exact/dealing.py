"""The coordinator's answer to a pass: shares of the mean f(z) and the loss A(z) of every row."""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.regression.exact.cross_products import RESIDUAL_BITS
from fedloom_core.arrays import Floats
from fedloom_core.crypto import fixed_point
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.seeds import new_seed
from fedloom_core.crypto.shares import Share, words_to_hide
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_protos.v1.regression_pb2 import Shares

LOSS_BITS = 28
_LOSS_CAP_BITS = 27  # one row at the cap is enough to fail a trial


@dataclass(frozen=True)
class Dealt:
    mean: Share
    loss: Share

    @classmethod
    def from_seed(cls, seed: bytes, shape: tuple[int, ...], bound_bits: int) -> Dealt:
        stream = Stream(seed, "shares")
        return cls(
            Share.random(stream, shape, words_to_hide(RESIDUAL_BITS + bound_bits + 1)),
            Share.random(stream, shape[:1], words_to_hide(LOSS_BITS + _LOSS_CAP_BITS)),
        )

    @classmethod
    def from_message(cls, message: Shares) -> Dealt:
        return cls(*(Share(from_tensor(part, np.uint16)) for part in (message.mean, message.loss)))

    def to_message(self) -> Shares:
        return Shares(mean=to_tensor(self.mean.words), loss=to_tensor(self.loss.words))


def deal(mean: Floats, loss: Floats, bound_bits: int) -> tuple[Dealt, bytes]:
    """The guest's shares, and the seed of the hosts'."""
    f = fixed_point.encode(mean, RESIDUAL_BITS, RESIDUAL_BITS + bound_bits + 1)
    a = fixed_point.encode(np.minimum(loss, 2.0**_LOSS_CAP_BITS), LOSS_BITS)
    while True:
        hosts = Dealt.from_seed(seed := new_seed(), mean.shape, bound_bits)
        try:
            return Dealt(hosts.mean.plus(f), hosts.loss.plus(a)), seed
        except OverflowError:  # for one row in 2⁴⁰
            continue

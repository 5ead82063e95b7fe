"""Joint training under Paillier, in the notation of `objective`. There is no third party.

    once
        exchange public keys
        source → target    [[xᵢ]], each row in one plaintext
        target → source    [[D + R]], where D = X_TᵀX_S, and R is random and 40 bits wider
        so D = U − R: the source holds U, and the target R

    each round, both alike, with ± their share's sign
    1   send [[±W]] and [[K]], under your own key
    2   under the other's key, compute [[share·(∓W_q) + ¼nPW·K_q + mask]], and send it
    3   decrypt what the other sent, add your own share's part, and return it
    4   unmask and update

The wide shares cancel modulo n. Nothing is encrypted twice, and a round does not touch the rows.
"""

from asyncio import to_thread
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_algorithms.blocks.opening import opened, unmask
from fedloom_algorithms.transfer import steps
from fedloom_algorithms.transfer.objective import Layer
from fedloom_algorithms.transfer.options import Options
from fedloom_core.arrays import Floats
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.fixed_point import encode
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.paillier import Ciphertexts, PrivateKey, PublicKey
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.shares import Share, words_to_hide
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST
from fedloom_core.runtime.checkpoints import Checkpoints, basis
from fedloom_protos.v1 import bodies_pb2 as wire

MOST_SOURCE_WIDTH = 16
_X_BITS, _W_BITS = 16, 24
_D_BITS = 62  # by Cauchy and Schwarz, if each column's sum of squares has no more
_WORDS = words_to_hide(_D_BITS + 1)
# Room for a share of D, or for n times a gradient, in the smallest key.
_PACKING = Packing.holding(1 << 16 * _WORDS, 1 << 2047)


@dataclass(frozen=True)
class Keys:
    own: PrivateKey
    encryptor: Encryptor
    other: PublicKey

    @classmethod
    async def exchange(cls, link: Link, bits: int, encryptions: int) -> Keys:
        own = await to_thread(PrivateKey.generate, bits)
        await link.send(steps.OWN_KEY, own.public_key.to_message())
        encryptor = await to_thread(Encryptor, own, encryptions)
        return cls(own, encryptor, PublicKey.from_message(await link.recv(steps.OWN_KEY)))


async def train(
    link: Link,
    checkpoints: Checkpoints,
    layer: Layer,
    other_width: int,
    options: Options,
    progress: Callable[[str], None],
) -> Keys:
    rows, sign = len(layer.x), 1 if link.role is GUEST else -1
    expected = 2 * rows * (link.role is GUEST) + options.rounds * len(layer.w)
    keys = await Keys.exchange(link, options.key_bits, expected)
    if kept := await checkpoints.recall(link, based_on := basis(layer.x)):
        share = Share(kept["share"])
    else:
        share = await _share_products(link, keys, layer.x, other_width)
        await checkpoints.keep(link, based_on, share=share.words)
    for number in range(1, options.rounds + 1):
        scope, w = link.scope("round", number), sign * encode(layer.w, _W_BITS, _W_BITS + 10)
        parts = _PACKING.pack_rows(np.vstack([w, encode(layer.k, _W_BITS, _W_BITS + 20)]))
        await scope.send(steps.PARTS, await to_thread(keys.encryptor.encrypt, parts))
        theirs, masks = keys.other.read(await scope.recv(steps.PARTS)), keys.other.masks(len(w))
        await scope.send(steps.TO_OPEN, await to_thread(_masked_terms, layer, share, theirs, masks))
        own_part = [-_PACKING.pack(row) for row in share.integers().T @ w.astype(object)]
        masked = await scope.recv(steps.TO_OPEN)
        await scope.send(steps.OPENED, await to_thread(opened, keys.own, masked, own_part))
        sums = _unpacked(unmask(keys.other, await scope.recv(steps.OPENED), masks), w.shape[1])
        gradient = layer.descend(sums.astype(float) / rows / 2 ** (2 * _X_BITS + _W_BITS))
        progress(f"round {number}: gradient {np.linalg.norm(gradient):.5f}")
    return keys


async def _share_products(link: Link, keys: Keys, x: Floats, other_width: int) -> Share:
    """This party's share of D, with a row for each of its own columns."""
    encode(np.square(x).sum(axis=0), 2 * _X_BITS, _D_BITS)
    integers = encode(x, _X_BITS)
    if link.role is GUEST:
        packed = _PACKING.pack_rows(integers)
        await link.send(steps.ROWS, await to_thread(keys.encryptor.encrypt, packed))
        sums = await to_thread(keys.own.open, await link.recv(steps.SHARE))
        return Share.of(_unpacked(sums, x.shape[1]).T, _WORDS)
    r = Share.random(Stream.private(), (x.shape[1], other_width), _WORDS)
    d = await to_thread(keys.other.read(await link.recv(steps.ROWS)).dot, integers)
    masks = [_PACKING.pack(row) for row in r.integers()]
    await link.send(steps.SHARE, await to_thread(d.rerandomised, masks))
    return r


def _masked_terms(
    layer: Layer, share: Share, theirs: Ciphertexts, masks: list[int]
) -> wire.Ciphertexts:
    w, k = theirs[: -layer.w.shape[1]], theirs[-layer.w.shape[1] :]
    factors = encode(len(layer.x) / 4 * layer.p @ layer.w, 2 * _X_BITS)
    first = w.dot_words(np.ascontiguousarray(share.words.swapaxes(0, 1)))
    return (first + k.dot(factors.T)).rerandomised(masks)


def _unpacked(plaintexts: list[int], count: int) -> NDArray[Any]:
    return np.array([_PACKING.unpack(plaintext, count) for plaintext in plaintexts], object)

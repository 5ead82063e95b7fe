"""The `two-party` protocol, in the notation of `residuals`. Guest and host do the same.

    once
        exchange public keys
    each batch
    1   send [[uₚ]], under your own key
    2   under the other's key, compute [[Xₚᵀr + mask]] = Xₚᵀ[[u_other]] + Xₚᵀuₚ + mask, and send it
    3   decrypt what the other sent, and return it
    4   unmask and update

There is no third party. uₚ rides along as a last column of Xₚ, for this party's part of the loss.
"""

from asyncio import to_thread

import numpy as np

from fedloom_algorithms.blocks.encrypted_rows import (
    EncryptedRows,
    arriving,
    encrypted,
    send_all,
    while_sending,
)
from fedloom_algorithms.blocks.opening import opened, unmask
from fedloom_algorithms.regression import steps
from fedloom_algorithms.regression.classic.residuals import (
    EXPECTED_EPOCHS,
    UNPACKED,
    loss_constant,
    own_part,
    to_gradient,
    to_loss,
)
from fedloom_algorithms.regression.task import Task
from fedloom_core.arrays import Integers
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.paillier import Ciphertexts, PrivateKey, PublicKey
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST
from fedloom_protos.v1 import bodies_pb2 as wire


async def party(link: Link, task: Task) -> None:
    own_key = await to_thread(PrivateKey.generate, task.key_bits)
    await link.send(steps.OWN_KEY, own_key.public_key.to_message())
    encryptor = Encryptor(own_key, EXPECTED_EPOCHS * len(task.block.x))
    other_key = PublicKey.from_message(await link.recv(steps.OWN_KEY))
    async for point in task.points:
        scope, x, u = link.scope(point.name), task.block.integers[point.rows], own_part(task, point)
        theirs = await while_sending(
            send_all(scope, steps.OWN_PART, encrypted(task.executor, encryptor, UNPACKED, u)),
            EncryptedRows.collect(
                task.executor, other_key, arriving(scope, steps.OWN_PART), len(u)
            ),
        )
        masks = other_key.masks(x.shape[1] + 1)
        await scope.send(steps.TO_OPEN, await _masked_sums(x, u, theirs, masks))
        await scope.send(steps.OPENED, opened(own_key, await scope.recv(steps.TO_OPEN)))
        *sums, squares = unmask(other_key, await scope.recv(steps.OPENED), masks)
        constant = loss_constant(task, len(u)) if link.role is GUEST else 0
        point.answer(to_gradient(sums), to_loss(task, squares) + constant)


async def _masked_sums(
    x: Integers, u: Integers, theirs: EncryptedRows, masks: list[int]
) -> wire.Ciphertexts:
    # Rounding the party's own terms to 53 bits costs less than the fixed point already has.
    own = np.column_stack([x, u]).T.astype(float) @ u[:, 0].astype(float)
    plus = [int(term) + mask for term, mask in zip(own, masks, strict=True)]
    sums = Ciphertexts.join([await theirs.dot(x), await theirs.dot(u)])
    return await to_thread(sums.rerandomised, plus)

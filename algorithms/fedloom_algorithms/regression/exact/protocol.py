"""The `exact` protocol. With z = Σₚ Xₚwₚ, and A, f and t as in `families`:

    once
        parties                   exchange encrypted rows, and get Xₚᵀt  (`cross_products`)
    each pass
    1   parties → coordinator     Xₚwₚ with decoys, shuffled, signed and masked  (`veil`)
    2   coordinator → parties     additive shares of f(z) and A(z); the hosts' go as a seed
    3   parties                   undo the shuffle and the signs
    4   parties                   get Xₚᵀf(z) from their shares  (`cross_products`)

    gradient = Xₚᵀf(z) + Xₚᵀt        loss = ΣA(z) + Σₚ wₚ·Xₚᵀt

A pass on the sample has the first terms over its rows, and the second over all rows, scaled down.

It assumes that the coordinator colludes with no party. `disclosures` says what each role learns.
"""

from fractions import Fraction

import numpy as np

from fedloom_algorithms.regression.exact.cross_products import RESIDUAL_BITS, CrossProducts
from fedloom_algorithms.regression.exact.dealing import LOSS_BITS, Dealt, deal
from fedloom_algorithms.regression.exact.veil import Veil, unveil
from fedloom_algorithms.regression.steps import (
    EVALUATION,
    GUEST_SHARES,
    HOST_SHARES,
    TURN,
    VEIL_SEED,
    VEILED_SCORES,
)
from fedloom_algorithms.regression.task import Task
from fedloom_algorithms.vertical import families
from fedloom_core.crypto import fixed_point
from fedloom_core.crypto.seeds import new_seed
from fedloom_core.crypto.shares import Share
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.link import Link
from fedloom_core.link.steps import HOST, PARTY
from fedloom_protos.v1.bodies_pb2 import Seed
from fedloom_protos.v1.regression_pb2 import Evaluation


async def guest(link: Link, task: Task) -> None:
    family, targets = task.family, task.targets
    seed = task.checkpoints.secret("decoys") + new_seed()
    bound_bits = family.bound_bits(len(targets.t))
    await link.send(VEIL_SEED, Seed(value=seed))
    await link.send(EVALUATION, Evaluation(family=family.name, bound_bits=bound_bits))
    veil = Veil(seed, family, len(targets.t), link.members(PARTY), link.name)
    x = await CrossProducts.exchange_rows(link, task, bound_bits)
    x_t = await x.times(link, _share_of_t(task, bound_bits))
    async for point in task.points:
        its_x_t, constant = x_t * point.share, targets.constant * point.share
        if point.is_origin and family.symmetry:  # f(0) = 0, so there is nothing to ask
            point.answer(its_x_t, family.evaluate(point.scores, 1)[1].sum() + constant)
            continue
        await link.lead(TURN, point.name)
        scope = link.scope(point.name)
        disguise = veil.disguise(scope.path, point.size)
        hidden = disguise.hide(veil.decoys.pad(point.scores + targets.offset[point.rows]))
        await scope.send(VEILED_SCORES, to_tensor(hidden))
        shares = Dealt.from_message(await scope.recv(GUEST_SHARES))
        x_f = await x.times(scope, disguise.restore(shares.mean))
        sum_a = Fraction(disguise.real_rows(shares.loss).total(), 2**LOSS_BITS)
        point.answer(x_f + its_x_t, sum_a + Fraction(np.vdot(point.weights, its_x_t) + constant))
    await link.lead(TURN)


async def host(link: Link, task: Task) -> None:
    family, rows = task.family, len(task.block.x)
    bound_bits = family.bound_bits(rows)
    veil = Veil((await link.recv(VEIL_SEED)).value, family, rows, link.members(PARTY), link.name)
    x = await CrossProducts.exchange_rows(link, task, bound_bits)
    x_t = await x.times(link, _share_of_t(task, bound_bits))
    counts_loss = link.name == link.members(HOST)[0]  # all hosts hold the same share
    async for point in task.points:
        its_x_t = x_t * point.share
        if point.is_origin and family.symmetry:
            point.answer(its_x_t, 0)
            continue
        scope = link.scope(point.name)
        disguise = veil.disguise(scope.path, point.size)
        hidden = disguise.hide(veil.decoys.pad(point.scores))
        await scope.send(VEILED_SCORES, to_tensor(hidden))
        shares = Dealt.from_seed((await scope.recv(HOST_SHARES)).value, hidden.shape, bound_bits)
        x_f = await x.times(scope, disguise.restore(shares.mean))
        sum_a = -Fraction(counts_loss * disguise.real_rows(shares.loss).total(), 2**LOSS_BITS)
        point.answer(x_f + its_x_t, sum_a + Fraction(float(np.vdot(point.weights, its_x_t))))


async def coordinator(link: Link) -> None:
    asked = await link.recv(EVALUATION)
    async for scope in link.follow(TURN):
        z = unveil(
            [from_tensor(m, np.uint64) for m in (await scope.gather(VEILED_SCORES)).values()]
        )
        f, a = families.family(asked.family, z.shape[1]).evaluate(z, 2.0**asked.bound_bits)
        for_guest, seed = deal(f, a, asked.bound_bits)
        await scope.send(HOST_SHARES, Seed(value=seed))
        await scope.send(GUEST_SHARES, for_guest.to_message())


def _share_of_t(task: Task, bound_bits: int) -> Share:
    t = fixed_point.encode(task.targets.t, RESIDUAL_BITS, RESIDUAL_BITS + bound_bits)
    return Share.whole(t, RESIDUAL_BITS + bound_bits)

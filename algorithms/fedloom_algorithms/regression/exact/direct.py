"""The `exact` protocol for linear regression with one host, which needs no coordinator.

The residual is already shared: r = (X_g·w_g − y) + X_h·w_h. So each pass is step 4 of `protocol`
alone. The loss is quadratic, and so follows from the gradients: L(w) = L(0) + ½·w·(g(0) + g(w)).
"""

import numpy as np

from fedloom_algorithms.regression.exact.cross_products import RESIDUAL_BITS, CrossProducts
from fedloom_algorithms.regression.task import Task
from fedloom_core.arrays import Floats
from fedloom_core.crypto import fixed_point
from fedloom_core.crypto.shares import Share
from fedloom_core.link.link import Link
from fedloom_core.link.steps import GUEST

# Labels have unit variance, but parts far larger than their sum arise from collinear columns.
_PART_BITS = RESIDUAL_BITS + 25


async def party(link: Link, task: Task) -> None:
    bound_bits = _PART_BITS + 1 - RESIDUAL_BITS
    x = await CrossProducts.exchange_rows(link, task, bound_bits)

    async def times(scope: Link, part: Floats) -> Floats:
        u = fixed_point.encode(part, RESIDUAL_BITS, _PART_BITS)
        return await x.times(scope, Share.whole(u if link.role is GUEST else -u, _PART_BITS))

    x_t = await times(link, task.targets.t)
    async for point in task.points:
        x_z = 0 if point.is_origin else await times(link.scope(point.name), point.scores)
        its_x_t, constant = x_t * point.share, task.targets.constant * point.share
        point.answer(x_z + its_x_t, constant + np.vdot(point.weights, its_x_t + x_z / 2))

"""The coordinator's side of pvFed: it combines the local encoders, until no party gains."""

from asyncio import to_thread

import numpy as np

from fedloom_algorithms.pvfed import steps
from fedloom_algorithms.pvfed.combining import combiner, scaled
from fedloom_algorithms.pvfed.encoder import distil
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.link import Link


async def coordinator(link: Link, options: Options) -> None:
    combine, encoder = await to_thread(combiner, options), None
    for number in range(1, options.rounds + 1):
        await link.lead(steps.TURN, "round", number)
        scope = link.scope("round", number)
        local = await scope.gather(steps.LOCAL_ENCODER)
        vectors = await to_thread(combine, [from_tensor(t, np.float32) for t in local.values()])
        encoder = distil(encoder, np.arange(len(vectors)), scaled(vectors))
        await scope.send(steps.GLOBAL_ENCODER, to_tensor(encoder))
        if not any(gained.value for gained in (await scope.gather(steps.GAINED)).values()):
            break
    await link.lead(steps.TURN)

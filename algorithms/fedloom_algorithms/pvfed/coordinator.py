"""The coordinator's side of pvFed: it combines the local encoders, until no party gains."""

from asyncio import to_thread

import numpy as np

from fedloom_algorithms.blocks.matchmaker import numbered
from fedloom_algorithms.pvfed import steps
from fedloom_algorithms.pvfed.combining import combiner, over_all_ids, scaled
from fedloom_algorithms.pvfed.encoder import distil
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.link import Link


async def coordinator(link: Link, options: Options) -> None:
    combine, encoder = await to_thread(combiner, options), None
    places = await numbered(link, steps.ROW_TAGS) if options.is_assisted else {}
    for number in range(1, options.rounds + 1):
        await link.lead(steps.TURN, "round", number)
        scope = link.scope("round", number)
        local = await scope.gather(steps.LOCAL_ENCODER)
        tables = {party: from_tensor(table, np.float32) for party, table in local.items()}
        places = places or {party: np.arange(len(table)) for party, table in tables.items()}
        vectors = await to_thread(combine, over_all_ids(tables, places))
        encoder = distil(encoder, np.arange(len(vectors)), scaled(vectors))
        for party, own in places.items():
            await scope.send(steps.GLOBAL_ENCODER, to_tensor(encoder[own]), to=party)
        if not any(gained.value for gained in (await scope.gather(steps.GAINED)).values()):
            break
    await link.lead(steps.TURN)

"""`masked` and `plain` aggregation, in which the coordinator keeps the model."""

import numpy as np

from fedloom_algorithms.horizontal import steps
from fedloom_algorithms.horizontal.aggregation import masking
from fedloom_algorithms.horizontal.aggregation.masking import Ledger, check_size
from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.horizontal.server import State, advance
from fedloom_algorithms.horizontal.update import FIGURES, Tally, dequantise, quantise
from fedloom_core.arrays import Singles
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.meeting import Meeting
from fedloom_core.link.vectors import recv_pieces, recv_vector, send_vector
from fedloom_protos.v1.bodies_pb2 import Count
from fedloom_protos.v1.horizontal_pb2 import Layout


class Contributor:
    def __init__(self, options: Options, layout: Layout, ledger: Ledger) -> None:
        self._options, self._layout, self._ledger = options, layout, ledger

    async def open(self, link: Link) -> None:
        """There is no key to agree."""

    async def model(self, link: Link) -> Singles:
        return await recv_vector(link, steps.MODEL, self._layout.size, np.float32)

    async def contribute(self, link: Link, vector: Singles) -> None:
        if self._options.aggregation == "masked":
            quorum, ledger = self._options.threshold, self._ledger
            await masking.contribute(
                link, len(vector), lambda at: quantise(vector[at]), quorum, ledger
            )
        else:
            await send_vector(link, steps.UPDATE, vector)
            await link.send(steps.SENT, Count(value=len(vector)))


class Keeper:
    def __init__(self, options: Options, layout: Layout) -> None:
        self._options, self._layout = options, layout

    async def open(self, meeting: Meeting, state: State | None) -> None:
        """There is no key to agree."""

    async def advance(
        self, meeting: Meeting, state: State | None
    ) -> tuple[State, Tally, list[str]]:
        size = self._layout.size + FIGURES
        if self._options.aggregation == "masked":
            words, parties = await masking.collect(meeting, size)
            total = dequantise(words)
        else:
            total, parties = await _plain_sum(meeting, size)
        return *advance(state, total, self._layout, self._options), parties


async def _plain_sum(meeting: Meeting, size: int) -> tuple[Singles, list[str]]:
    total = np.zeros(size, np.float32)

    async def add(link: Link, sent: Count) -> None:
        check_size(sent, size)
        whole = [piece async for piece in recv_pieces(link, steps.UPDATE, size, np.float32)]
        if not all(np.isfinite(values).all() for _, values in whole):
            raise FedloomError("its update holds NaN or infinite values")
        for piece, values in whole:
            total[piece] += values

    return total, list(await meeting.gather(lambda _, link: link.recv(steps.SENT), add))

"""Long vectors, as a run of messages that each fit one chunk, so that none is ever copied whole."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_core.link.bodies import from_tensor, to_tensor
from fedloom_core.link.decoding import Malformed
from fedloom_core.link.link import Link
from fedloom_core.link.session import CHUNK_BYTES
from fedloom_core.link.steps import Step
from fedloom_protos.v1.bodies_pb2 import Tensor


def pieces(size: int, item_bytes: int) -> Iterator[slice]:
    step = (CHUNK_BYTES - 64) // item_bytes
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


async def send_vector(link: Link, step: Step[Tensor], vector: NDArray[Any]) -> None:
    for piece in pieces(len(vector), vector.itemsize):
        await link.send(step, to_tensor(vector[piece]))


async def recv_pieces[Number: np.number[Any]](
    link: Link, step: Step[Tensor], size: int, kind: type[Number]
) -> AsyncIterator[tuple[slice, NDArray[Number]]]:
    for piece in pieces(size, np.dtype(kind).itemsize):
        values = from_tensor(await link.recv(step), kind)
        if values.shape != (piece.stop - piece.start,):  # numpy would spread one number over it
            raise Malformed(f"a piece of `{step.name}`")
        yield piece, values


async def recv_vector[Number: np.number[Any]](
    link: Link, step: Step[Tensor], size: int, kind: type[Number]
) -> NDArray[Number]:
    vector = np.empty(size, kind)
    async for piece, values in recv_pieces(link, step, size, kind):
        vector[piece] = values
    return vector

"""Arrays and long integers as message bodies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_core.link.decoding import Malformed
from fedloom_protos.v1.bodies_pb2 import BigIntegers, Tensor


def to_tensor(array: NDArray[Any]) -> Tensor:
    data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return Tensor(dtype=array.dtype.name, shape=array.shape, data=data)


def from_tensor[Number: np.number[Any]](tensor: Tensor, expected: type[Number]) -> NDArray[Number]:
    """The receiver names the type, so a sender cannot choose how its bytes are read."""
    dtype = np.dtype(expected)
    if tensor.dtype != dtype.name:
        raise Malformed(f"an array, in place of one of {dtype.name},")
    try:
        return np.frombuffer(tensor.data, dtype.newbyteorder("<")).reshape(tuple(tensor.shape))
    except ValueError:
        raise Malformed("an array") from None


def to_big_integers(numbers: Sequence[int], width: int) -> BigIntegers:
    return BigIntegers(width=width, data=b"".join([n.to_bytes(width, "little") for n in numbers]))


def split(data: bytes, width: int) -> list[bytes]:
    if not data:
        return []
    if not width or len(data) % width:
        raise Malformed("a list of numbers")
    return [data[start : start + width] for start in range(0, len(data), width)]


def from_big_integers(message: BigIntegers) -> list[int]:
    return [int.from_bytes(piece, "little") for piece in split(message.data, message.width)]

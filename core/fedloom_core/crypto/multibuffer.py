"""X25519 on eight points at once, by Intel's Cryptography Primitives Library.

It is optional: an owner installs the two packages below, for any CPU with AVX-512 IFMA.
"""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from importlib import metadata

import numpy as np

from fedloom_core.arrays import Octets

_LANES = 8
_X25519 = 4  # in `enum MBX_ALGO`
# The wheels put these where the system's loader does not look. Each needs some before it.
_LIBRARIES = {
    "intel-cmplr-lib-rt": ("libintlc.so.5", "libimf.so", "libsvml.so", "libirng.so"),
    "ipp-crypto": ("libcrypto_mb.so",),
}


def is_usable() -> bool:
    return _entry() is not None and os.environ.get("FEDLOOM_X25519") != "libsodium"


def multiply(scalar: bytes, points: Octets) -> Octets:
    """scalar·P for each row P. A point of small order is a ValueError."""
    x25519, points = _entry(), np.ascontiguousarray(points)
    assert x25519 and len(scalar) == points.shape[1] == 32
    products = np.empty_like(points)
    scalars = (ctypes.c_char_p * _LANES)(*[scalar] * _LANES)
    # A call takes tables of eight addresses. Spare lanes do the last row again.
    rows = np.minimum(np.arange(len(points) + -len(points) % _LANES), len(points) - 1)
    tables = [32 * rows + array.ctypes.data for array in (products, points)]
    outputs, inputs = (table.ctypes.data for table in tables)
    for offset in range(0, tables[0].nbytes, _LANES * tables[0].itemsize):
        if x25519(outputs + offset, scalars, inputs + offset):
            raise ValueError("a point has small order")
    return products


@cache
def _entry() -> Callable[..., int] | None:
    try:
        for package, names in _LIBRARIES.items():
            files = {file.name: file for file in metadata.files(package) or ()}
            for name in names:
                library = ctypes.CDLL(str(files[name].locate()))
    except metadata.PackageNotFoundError, KeyError, OSError:
        return None
    library.mbx_get_algo_info.restype = ctypes.c_uint64
    if not library.mbx_get_algo_info(_X25519):
        return None
    x25519 = library.mbx_x25519_mb8
    x25519.argtypes, x25519.restype = [ctypes.c_void_p] * 3, ctypes.c_uint32
    return x25519

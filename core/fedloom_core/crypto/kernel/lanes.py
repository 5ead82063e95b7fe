"""The few vector instructions that the kernel is written in.

A limb has 52 bits in an int64, or 27 bits in an int32: an array's type says which, so one source
compiles to both. Sums of limb products are always 64 bits wide. Without AVX-512 IFMA the 52-bit
instructions are emulated, which is slow but lets any machine test them.

numba's cache does not notice a change to this file: delete `__pycache__` after one.
"""

from collections.abc import Callable
from typing import Any, cast

import llvmlite.binding
from llvmlite import ir
from numba import njit
from numba.core import cgutils, extending, types
from numba.core.datamodel import models
from numba.core.datamodel.registry import register_default

# Callers leave out an intrinsic's first parameter, which numba's annotations do not say.
intrinsic: Callable[[Any], Any] = extending.intrinsic

_CPU = llvmlite.binding.get_host_cpu_features()
HAS_IFMA = bool(_CPU.get("avx512ifma"))
LANES = 8 if _CPU.get("avx512f") else 4

# Limb bits by storage bits. With 27, a whole column of products still fits 64 bits.
LIMB_BITS = {64: 52, 32: 27}


def inner[Loop: Callable[..., None]](loop: Loop) -> Loop:
    """Compile a loop that allocates nothing, so need not count references: that takes locks."""
    options: dict[str, Any] = {"nogil": True, "_nrt": False}
    return cast(Loop, njit(**options)(loop))


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.width = width


def _vector(width: int) -> Any:
    return ir.VectorType(ir.IntType(width), LANES)


def _all(value: int, width: int = 64) -> Any:
    return ir.Constant(_vector(width), [value] * LANES)


SUMS = Vector(64)
register_default(Vector)(lambda owner, of: models.PrimitiveModel(owner, of, _vector(of.width)))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _vector(kind.dtype.bitwidth).as_pointer())


def _row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    offset = builder.mul(args[1], args[1].type(LANES))
    return _address(context, builder, signature.args[0], args[0], offset)


def _widen(builder: Any, x: Any) -> Any:
    return builder.zext(x, _vector(64)) if x.type != _vector(64) else x


def _madd52(builder: Any, half: str, total: Any, x: Any, y: Any) -> Any:
    if HAS_IFMA:
        kind = ir.FunctionType(_vector(64), [_vector(64)] * 3)
        name = f"llvm.x86.avx512.vpmadd52{half}.uq.512"
        instruction = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(instruction, [total, x, y])
    mask = _all(2**52 - 1)
    x, y = (builder.zext(builder.and_(v, mask), _vector(128)) for v in (x, y))
    part = builder.lshr(builder.mul(x, y), _all(52 if half == "h" else 0, 128))
    return builder.add(total, builder.and_(builder.trunc(part, _vector(64)), mask))


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    signature = Vector(array.dtype.bitwidth)(array, types.intp)
    return signature, lambda c, b, s, a: b.load(_row(c, b, s, a), align=4)


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(c: Any, b: Any, s: Any, a: Any) -> None:
        b.store(a[2], _row(c, b, s, a), align=4)

    return types.void(array, types.intp, Vector(array.dtype.bitwidth)), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start bringing the cache line of array.flat[offset] from memory."""

    def emit(c: Any, b: Any, s: Any, a: Any) -> None:
        at = b.bitcast(_address(c, b, array, *a), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [at.type, *[cgutils.int32_t] * 3])
        instruction = cgutils.get_or_insert_function(b.module, kind, "llvm.prefetch.p0")
        b.call(instruction, [at, *map(cgutils.int32_t, (0, 2, 1))])  # to read, into L2, data

    return types.void(array, types.intp), emit


@intrinsic
def zero(_: Any) -> Any:
    return SUMS(), lambda c, b, s, a: _all(0)


@intrinsic
def add(_: Any, total: Any, x: Any) -> Any:
    return SUMS(SUMS, x), lambda c, b, s, a: b.add(a[0], _widen(b, a[1]))


@intrinsic
def complement(_: Any, x: Any) -> Any:
    """The largest limb, less x."""
    return x(x), lambda c, b, s, a: b.xor(a[0], _all(2 ** LIMB_BITS[x.width] - 1, x.width))


@intrinsic
def limb(_: Any, total: Any, like: Any) -> Any:
    """The lowest limb of a sum."""

    def emit(c: Any, b: Any, s: Any, a: Any) -> Any:
        low = b.and_(a[0], _all(2 ** LIMB_BITS[like.width] - 1))
        return low if like.width == 64 else b.trunc(low, _vector(32))

    return like(SUMS, like), emit


@intrinsic
def carry(_: Any, total: Any, like: Any) -> Any:
    """What is left of a sum above its lowest limb."""
    return SUMS(SUMS, like), lambda c, b, s, a: b.lshr(a[0], _all(LIMB_BITS[like.width]))


@intrinsic
def mad(_: Any, total: Any, x: Any, y: Any) -> Any:
    """total + the part of x·y that belongs to this column."""

    def emit(c: Any, b: Any, s: Any, a: Any) -> Any:
        if x.width == 64:
            return _madd52(b, "l", *a)
        return b.add(a[0], b.mul(_widen(b, a[1]), _widen(b, a[2])))

    return SUMS(SUMS, x, x), emit


@intrinsic
def mad_next(_: Any, total: Any, x: Any, y: Any) -> Any:
    """total + the part of x·y that belongs to the next column: none, for narrow limbs."""
    return SUMS(SUMS, x, x), lambda c, b, s, a: _madd52(b, "h", *a) if x.width == 64 else a[0]


@intrinsic
def load_block(_: Any, lanes: Any, first: Any, rows: Any, starts: Any) -> Any:
    """lanes[first + i, lane] = rows.flat[starts[lane] + first + i], for a square of limbs."""

    def emit(c: Any, b: Any, s: Any, a: Any) -> None:
        offsets = c.make_array(starts)(c, b, a[3]).data
        at = [b.add(b.load(b.gep(offsets, [a[1].type(k)])), a[1]) for k in range(LANES)]
        block = [b.load(_address(c, b, rows, a[2], offset), align=4) for offset in at]
        zipped = [k // 2 + k % 2 * LANES for k in range(2 * LANES)]
        halves = [ir.Constant(_vector(32), half) for half in (zipped[:LANES], zipped[LANES:])]
        for _ in range(LANES.bit_length() - 1):  # log₂ perfect shuffles transpose a square
            pairs = zip(block[: LANES // 2], block[LANES // 2 :], strict=True)
            block = [b.shuffle_vector(x, y, half) for x, y in pairs for half in halves]
        for k, vector in enumerate(block):
            b.store(vector, _row(c, b, s, [a[0], b.add(a[1], a[1].type(k))]), align=4)

    return types.void(lanes, types.intp, rows, starts), emit

"""SIMD vectors for kernels: a few numbers that one instruction loads, adds or multiplies.

Numba vectorises only long loops, and a row of a weight table is short. Inside a kernel, `zeros(8)` is a vector of
eight lanes, `load(array, index, like)` reads as many lanes as `like` has, and the four arithmetic operators work
lane by lane. A plain number on the right stands for itself in every lane. An index is into the flattened array.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from moodbag._native.compiled import address

CACHE_LINE = 64


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(
            manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count)
        )


@intrinsic(prefer_literal=True)
def _zeros(typing: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Lanes(types.float32, count.literal_value)(count), generate


@intrinsic
def _load(typing: Any, array: Any, index: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(
            builder.bitcast(address(context, builder, signature, arguments), pointer), align=4
        )

    return Lanes(array.dtype, like.count)(array, types.int64, like), generate


@intrinsic
def _store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.bitcast(
            address(context, builder, signature, arguments), arguments[2].type.as_pointer()
        )
        builder.store(arguments[2], place, align=4)

    return (types.none(array, types.int64, lanes), generate) if lanes.dtype == array.dtype else None


@intrinsic
def _doubled(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.float64, lanes.count)(lanes), generate


def _define(function: Any, instruction: str) -> None:
    @type_callable(function)
    def typed(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) else None

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Number)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (lanes, kind), (left, right) = signature.args, arguments
        if not isinstance(kind, Lanes):
            number, right = context.cast(builder, right, kind, lanes.dtype), left
            for lane in range(lanes.count):
                right = builder.insert_element(right, number, ir.IntType(32)(lane))
        return getattr(builder, instruction)(left, right)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)

zeros: Any = _zeros  # (count), which must be a constant
load: Any = _load  # (array, index, like)
store: Any = _store  # (array, index, lanes)
doubled: Any = _doubled  # (lanes): in float64, for long sums


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Float32, from the start of a cache line, so that no vector lies across two."""
    room = np.zeros(rows * columns + CACHE_LINE // 4, np.float32)
    first = -room.ctypes.data % CACHE_LINE // 4
    return room[first : first + rows * columns].reshape(rows, columns)

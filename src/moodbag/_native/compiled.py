"""Loops that NumPy cannot express, compiled by Numba when their module is first imported, and cached on disk.

A kernel checks no bounds and allocates nothing: the Python function beside it makes every array.
"""

import inspect
from collections.abc import Callable
from pickle import UnpicklingError
from typing import Annotated, Any, TypeVar, get_args

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic

from moodbag.errors import MoodbagError

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise MoodbagError("moodbag's loops run only when compiled. Unset NUMBA_DISABLE_JIT.")

F = TypeVar("F", bound=Callable[..., Any])

# What a kernel reads: contiguous arrays.
Bytes = Annotated[np.ndarray, types.Array(types.uint8, 1, "C", readonly=True)]
Ints = Annotated[np.ndarray, types.Array(types.int32, 1, "C", readonly=True)]
Longs = Annotated[np.ndarray, types.Array(types.int64, 1, "C", readonly=True)]
Floats = Annotated[np.ndarray, types.Array(types.float32, 1, "C", readonly=True)]
LongRows = Annotated[np.ndarray, types.Array(types.int64, 2, "C", readonly=True)]
FloatRows = Annotated[np.ndarray, types.Array(types.float32, 2, "C", readonly=True)]
BagArrays = Annotated[tuple, types.Tuple([get_args(kind)[1] for kind in (Ints, Floats, Longs)])]
# What it writes.
BytesOut = Annotated[np.ndarray, types.uint8[::1]]
IntsOut = Annotated[np.ndarray, types.int32[::1]]
LongsOut = Annotated[np.ndarray, types.int64[::1]]
FloatsOut = Annotated[np.ndarray, types.float32[::1]]
DoublesOut = Annotated[np.ndarray, types.float64[::1]]
FloatRowsOut = Annotated[np.ndarray, types.float32[:, ::1]]
DoubleRowsOut = Annotated[np.ndarray, types.float64[:, ::1]]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
# Counting references to arrays would cost more than the loops' own work.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_njit: Any = numba.njit

at: Any = np.uint64  # an index that is not negative, which spares the test for Python's wrap-around
wide: Any = np.int64


def kernel(function: F, **options: Any) -> F:
    """Compile for the annotated types. It runs without the interpreter's lock."""
    kinds = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    try:
        compiled = _njit(cache=True, nogil=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        compiled = _njit(nogil=True, **_OPTIONS, **options)(function)
    signature = tuple(_SCALARS.get(kind) or get_args(kind)[1] for kind in kinds)
    try:
        compiled.compile(signature)
    except (EOFError, UnpicklingError):  # the cache is damaged
        compiled.recompile()
        compiled.compile(signature)
    compiled.disable_compile()
    return compiled


def summing_kernel(function: F) -> F:
    """A kernel that may add in any order, which lets it add several numbers at once."""
    return kernel(function, fastmath={"reassoc"})


def inner(function: F) -> F:
    """A function that only kernels call. Numba's cache does not notice a change to one in another file."""
    return _njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.bitcast(address(context, builder, signature, arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
        builder.call(function, [place, *map(cgutils.int32_t, (0, 3, 1))])  # to read, to keep, as data

    return types.none(array, types.int64), generate


@intrinsic
def _eight_bytes(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(place, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.int64), generate


# (array, index): start to fetch that item of the flattened array, which need not exist
prefetch: Any = _prefetch
eight_bytes: Any = _eight_bytes  # (array, index): from that byte on, the first one lowest
trailing_zeros: Any = numbers.trailing_zeros

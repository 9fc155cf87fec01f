"""SIMD vectors of floats for kernels. They do `+ - * /` with each other and with floats.

Numba's own vectoriser gives up on loops as short as a row of states. LLVM splits these vectors to
suit the processor, so one compiled kernel serves any number of states. Arrays are 2-D, C-ordered float64.

A vector has eight lanes, unless the function that makes it is given a tuple `n`: then it has the tuple's
length, which Numba knows while it compiles. Each function's body is what runs when the JIT is off, and
its decorator gives the LLVM code.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from logmark._core.arrays import Array
from logmark._core.jit.decorators import Function
from logmark._core.jit.intrinsics import address_of, array_at, emitted
from logmark._core.jit.vector_type import EXP_CUTOFF, Vector, VectorEmitter, VectorType, vector_of
from logmark._core.jit.vector_type import LANES as LANES

_EIGHT = (0,) * LANES


def padded(states: int) -> int:
    return -(-states // LANES) * LANES


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, where whole vectors load twice as fast."""
    size = math.prod(shape)
    if size < 200:  # aligning would take longer than it saves
        return np.zeros(shape)
    room = np.zeros(size + LANES)
    skip = -room.ctypes.data // 8 % LANES
    return room[skip : skip + size].reshape(shape)


def by_lanes(*tables: Array) -> Array:
    """Tables of shape (states, columns) as one of shape (tables, columns, padded states)."""
    states, columns = tables[0].shape
    out = aligned(len(tables), columns, padded(states))
    for i, table in enumerate(tables):
        out[i, :, :states] = table.T
    return out


def _operation(emit: Callable[..., Any], result: Any = vector_of) -> Callable[[Function], Function]:
    return emitted(result, emit, VectorEmitter)


def _vector(lanes: Any) -> Any:
    return np.array(lanes, np.float64).view(Vector)


def _cells(array: Array, row: int, column: int, count: int) -> Array:
    if row < 0 or not 0 <= column <= array.shape[1] - count:
        raise IndexError("index is out of bounds")
    return array[row, column : column + count]


@_operation(lambda code, value, *n: code.broadcast(value))
def fill(value: float, n: tuple[int, ...] = _EIGHT) -> Any:
    """One float in every lane."""
    return _vector([value] * len(n))


@_operation(VectorEmitter.pack)
def pack(lanes: tuple[float, ...]) -> Any:
    return _vector(lanes)


@_operation(lambda code, array, row, column, *n: code.broadcast(code.load(code.cell(array, row, column))))
def broadcast(array: Array, row: int, column: int, n: tuple[int, ...] = _EIGHT) -> Any:
    """One cell in every lane."""
    return fill(_cells(array, row, column, 1)[0], n)


@_operation(lambda code, array, row, column, *n: code.load(code.whole(array, row, column), align=8))
def load(array: Array, row: int, column: int, n: tuple[int, ...] = _EIGHT) -> Any:
    """From a row that is padded to whole vectors."""
    return _vector(_cells(array, row, column, len(n)))


@_operation(lambda code, *to: code.store(to[-1], code.whole(*to[:-1]), align=8), types.none)
def store(array: Array, row: int, column: int, vector: Any) -> None:
    _cells(array, row, column, len(vector))[:] = vector


@_operation(VectorEmitter.load_masked)
def load_masked(array: Array, row: int, column: int, n: tuple[int, ...] = _EIGHT) -> Any:
    """From any row; lanes past its end are zero."""
    return _vector([*array[row, column : column + len(n)], *[0.0] * len(n)][: len(n)])


@_operation(VectorEmitter.store_masked, types.none)
def store_masked(array: Array, row: int, column: int, vector: Any) -> None:
    cells = array[row, column : column + len(vector)]
    cells[:] = vector[: len(cells)]


@_operation(lambda code, *at: code.load(code.row(*at), align=8), lambda table, row, like: like)
def load_row(table: Any, row: int, like: Any) -> Any:
    """A row of a table, or of a pointer to one, that is as wide as `like`: a vector, or a float."""
    return _vector(_row(table, row, like)) if np.ndim(like) else _row(table, row, like)[0]


@_operation(lambda code, *at: code.store(at[-1], code.row(*at), align=8), types.none)
def store_row(table: Any, row: int, value: Any) -> None:
    _row(table, row, value)[:] = value


def _row(table: Any, row: int, like: Any) -> Any:
    return (
        table if isinstance(table, np.ndarray) else np.ctypeslib.as_array(table, (row + 1, np.size(like)))
    )[row]


@_operation(VectorEmitter.flattened, lambda array: array)
def flattened(array: Array) -> Any:
    """A view as one row of whole vectors. The caller leaves room after the array for the last of them."""
    return array_at(address_of(array), np.float64, 1, padded(array.size))


@_operation(VectorEmitter.maximum, lambda a, b: a if isinstance(a, VectorType) else b)
def maximum(a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where either is NaN. Either or both may be floats."""
    return where_greater(a, b, a, b)[()]


@_operation(lambda code, a, b: code.where_greater(b, a, a, b), lambda a, b: a)
def minimum(a: Any, b: Any) -> Any:
    return where_greater(b, a, a, b)[()]


@_operation(VectorEmitter.where_greater)
def where_greater(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _vector(np.where(a > b, then, otherwise))


@_operation(lambda code, vector, lane: code.extract_element(vector, lane), types.float64)
def extract(vector: Any, lane: int) -> Any:
    return vector[lane]


@_operation(VectorEmitter.extract_byte, types.int64)
def extract_byte(vector: Any, lane: int) -> int:
    """A lane that holds a whole number from 0 to 255."""
    return int(vector[lane])


@_operation(lambda code, vector: code.reduce(vector, code.maximum), types.float64)
def reduce_max(vector: Any) -> Any:
    return _reduce(vector, maximum)


@_operation(lambda code, vector: code.reduce(vector, code.fadd), types.float64)
def reduce_sum(vector: Any) -> Any:
    return _reduce(vector, np.add)


def _reduce(vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Halves are combined until one lane is left, so the length must be a power of two."""
    while half := len(vector) // 2:
        vector = combine(vector[:half], vector[half:])
    return vector[0]


@_operation(VectorEmitter.first_equal, types.int64)
def first_equal(a: Any, b: Any) -> int:
    """The first lane in which two vectors agree, or the number of lanes."""
    return [*(a == b), True].index(True)


@_operation(VectorEmitter.count_below, types.int64)
def count_below(vector: Any, value: float) -> int:
    return int(np.count_nonzero(vector < value))


@_operation(VectorEmitter.exp)
def exp(x: Any) -> Any:
    """For lanes of at most 700, to rounding. NaN and anything below EXP_CUTOFF give zero."""
    return where_greater(x, EXP_CUTOFF, np.exp(x), 0.0)


@_operation(VectorEmitter.log)
def log(x: Any) -> Any:
    """For lanes that are zero or normal positive numbers, to rounding."""
    return where_greater(x, 0.0, np.log(x), -math.inf)

"""A vector of eight floats for kernels, with `+ - * /` and the few functions that they need.

Numba's own vectoriser gives up on loops as short as a row of states. LLVM splits these vectors to
suit the processor, so one compiled kernel serves any number of states. Arrays are 2-D, C-ordered float64.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from logmark._core.arrays import Array

LANES = 8
EXP_CUTOFF = -506.0  # `exp` gives zero below 1e-220, which keeps slow subnormal numbers out of products

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_FLOATS, _INTS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(_INT64, LANES)
_FUSE = ("contract",)


def padded(states: int) -> int:
    return -(-states // LANES) * LANES


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, where whole vectors load twice as fast."""
    size = math.prod(shape)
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


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("logmark.vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits LLVM instructions into one that kernels can call."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            kinds = signature.args[0]
            arguments = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(kinds, cgutils.unpack_tuple(builder, values[0]), strict=True)
            ]
            return emit(builder, *arguments)

        def typed(context: Any, *kinds: Any) -> Any:
            return result(types.StarArgTuple.from_types(kinds)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return decorate


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(symbol, _VECTOR, _VECTOR)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=_FUSE)
    )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def _floats(value: float) -> Any:
    return ir.Constant(_FLOATS, [value] * LANES)


def _ints(value: int) -> Any:
    return ir.Constant(_INTS, [value] * LANES)


def _shuffled(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, LANES), list(lanes)))


def _repeated(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    return _shuffled(builder, builder.insert_element(empty, value, _INT32(0)), [0] * LANES)


def _cell(builder: Any, array: Any, row: Any, column: Any) -> Any:
    width = builder.extract_value(array.shape, 1)
    return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])


def _address(builder: Any, array: Any, row: Any, column: Any) -> Any:
    return builder.bitcast(_cell(builder, array, row, column), _FLOATS.as_pointer())


def _inside(builder: Any, array: Any, column: Any) -> Any:
    left = builder.sub(builder.extract_value(array.shape, 1), column)
    return builder.icmp_signed("<", ir.Constant(_INTS, list(range(LANES))), _repeated(builder, left))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for distance in 4, 2, 1:
        vector = combine(vector, _shuffled(builder, vector, [lane ^ distance for lane in range(LANES)]))
    return builder.extract_element(vector, _INT32(0))


def _times_plus(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """Lowest power first. Splitting into even and odd powers shortens the chain of dependent steps."""
    if len(coefficients) == 1:
        return _floats(coefficients[0])
    square = builder.fmul(x, x)
    even, odd = (_polynomial(builder, square, coefficients[first::2]) for first in (0, 1))
    return _times_plus(builder, odd, x, even)


@_operation(_VECTOR)
def fill(builder: Any, value: Any) -> Any:
    """One float in every lane."""
    return _repeated(builder, value)


@_operation(_VECTOR)
def spread(builder: Any, array: Any, row: Any, column: Any) -> Any:
    """One cell in every lane."""
    return _repeated(builder, builder.load(_cell(builder, array, row, column)))


@_operation(_VECTOR)
def load(builder: Any, array: Any, row: Any, column: Any) -> Any:
    """Eight cells of a padded row."""
    return builder.load(_address(builder, array, row, column), align=8)


@_operation(types.none)
def store(builder: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    builder.store(vector, _address(builder, array, row, column), align=8)
    return cgutils.get_null_value(cgutils.voidptr_t)


@_operation(_VECTOR)
def load_part(builder: Any, array: Any, row: Any, column: Any) -> Any:
    """Up to eight cells of any row; lanes past its end are zero."""
    address, mask = _address(builder, array, row, column), _inside(builder, array, column)
    return _call(builder, "llvm.masked.load.v8f64.p0", _FLOATS, address, _INT32(8), mask, _floats(0.0))


@_operation(types.none)
def store_part(builder: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    address, mask = _address(builder, array, row, column), _inside(builder, array, column)
    _call(builder, "llvm.masked.store.v8f64.p0", ir.VoidType(), vector, address, _INT32(8), mask)
    return cgutils.get_null_value(cgutils.voidptr_t)


@_operation(_VECTOR)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where either is NaN."""
    return _larger(builder, a, b)


@_operation(_VECTOR)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_VECTOR)
def where_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_operation(types.float64)
def pick(builder: Any, vector: Any, lane: Any) -> Any:
    return builder.extract_element(vector, lane)


@_operation(types.float64)
def largest(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, lambda a, b: _larger(builder, a, b))


@_operation(types.float64)
def total(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, builder.fadd)


@_operation(types.int64)
def first_equal(builder: Any, a: Any, b: Any) -> Any:
    """The first lane in which two vectors agree, or LANES."""
    bits = builder.bitcast(builder.fcmp_ordered("==", a, b), ir.IntType(LANES))
    return builder.zext(builder.cttz(bits, cgutils.false_bit), _INT64)


@_operation(_VECTOR)
def exp(builder: Any, x: Any) -> Any:
    """For lanes of at most 700, to rounding. NaN and anything below EXP_CUTOFF give zero."""
    magic = _floats(1.5 * 2**52)  # adding it rounds to a whole number, which lands in the low bits
    rounded = _times_plus(builder, x, _floats(1 / math.log(2)), magic)
    power = builder.fsub(rounded, magic)
    rest = _times_plus(builder, power, _floats(-0.6931471803691238), x)
    rest = _times_plus(builder, power, _floats(-1.9082149292705877e-10), rest)
    series = _polynomial(builder, rest, [1 / math.factorial(n) for n in range(13)])
    exponent = builder.shl(builder.bitcast(rounded, _INTS), _ints(52))
    result = builder.bitcast(builder.add(builder.bitcast(series, _INTS), exponent), _FLOATS)
    return builder.select(builder.fcmp_ordered(">", x, _floats(EXP_CUTOFF)), result, _floats(0.0))


@_operation(_VECTOR)
def log(builder: Any, x: Any) -> Any:
    """For lanes that are zero or normal positive numbers, to rounding."""
    bits = builder.bitcast(x, _INTS)
    root_half = int(np.float64(math.sqrt(0.5)).view(np.int64))
    power = builder.ashr(builder.sub(bits, _ints(root_half)), _ints(52))
    near_one = builder.bitcast(builder.sub(bits, builder.shl(power, _ints(52))), _FLOATS)
    ratio = builder.fdiv(builder.fsub(near_one, _floats(1.0)), builder.fadd(near_one, _floats(1.0)))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / (2 * n + 1) for n in range(10)])
    whole = builder.fmul(builder.sitofp(power, _FLOATS), _floats(math.log(2)))
    result = _times_plus(builder, series, ratio, whole)
    return builder.select(builder.fcmp_ordered(">", x, _floats(0.0)), result, _floats(-math.inf))

"""Vectors of floats for kernels, with `+ - * /` and the few functions that they need.

Numba's own vectoriser gives up on loops as short as a row of states. LLVM splits these vectors to
suit the processor, so one compiled kernel serves any number of states. Arrays are 2-D, C-ordered float64.

A vector has eight lanes, unless the function that makes it is given a tuple as its last argument: then it
has the tuple's length, which Numba knows while it compiles.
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

_FLOAT, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_FUSE = ("contract",)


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


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"logmark.vector{count}")


register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(_FLOAT, kind.count))
)


class _Code:
    """Emits LLVM instructions on vectors of `count` lanes. Other instructions are the builder's."""

    def __init__(self, builder: Any, count: int) -> None:
        self.builder, self.count = builder, count
        self.floats, self.ints = ir.VectorType(_FLOAT, count), ir.VectorType(_INT64, count)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.builder, name)

    def every(self, value: float) -> Any:
        return (self.ints if isinstance(value, int) else self.floats)([value] * self.count)

    def shuffled(self, vector: Any, lanes: Sequence[int]) -> Any:
        return self.shuffle_vector(vector, vector, ir.VectorType(_INT32, self.count)(list(lanes)))

    def repeated(self, value: Any) -> Any:
        empty = ir.VectorType(value.type, self.count)(ir.Undefined)
        return self.shuffled(self.insert_element(empty, value, _INT32(0)), [0] * self.count)

    def cell(self, array: Any, row: Any, column: Any) -> Any:
        return self.gep(array.data, [self.add(self.mul(row, self.extract_value(array.shape, 1)), column)])

    def address(self, array: Any, row: Any, column: Any) -> Any:
        return self.bitcast(self.cell(array, row, column), self.floats.as_pointer())

    def inside(self, array: Any, column: Any) -> Any:
        left = self.sub(self.extract_value(array.shape, 1), column)
        return self.icmp_signed("<", self.ints(list(range(self.count))), self.repeated(left))

    def masked(self, verb: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        name = f"llvm.masked.{verb}.v{self.count}f64.p0"
        return self.call(cgutils.get_or_insert_function(self.module, kind, name), values)

    def if_greater(self, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return self.select(self.fcmp_ordered(">", a, b), then, otherwise)

    def folded(self, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
        distance = self.count
        while distance := distance // 2:
            vector = combine(vector, self.shuffled(vector, [lane ^ distance for lane in range(self.count)]))
        return self.extract_element(vector, _INT32(0))

    def times_plus(self, a: Any, b: Any, c: Any) -> Any:
        return self.fadd(self.fmul(a, b, flags=_FUSE), c, flags=_FUSE)

    def polynomial(self, x: Any, coefficients: Sequence[float]) -> Any:
        """Lowest power first. Splitting into even and odd powers shortens the chain of dependent steps."""
        if len(coefficients) == 1:
            return self.every(coefficients[0])
        square = self.fmul(x, x)
        even, odd = (self.polynomial(square, coefficients[first::2]) for first in (0, 1))
        return self.times_plus(odd, x, even)


def _operation(result: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits instructions into one that kernels can call. The default is a vector."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def typed(context: Any, *kinds: Any) -> Any:
            counts = {kind.count for kind in kinds if isinstance(kind, _Vector | types.BaseTuple)}
            (count,) = counts or {LANES}

            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                arguments = [
                    context.make_array(kind)(context, builder, value)
                    if isinstance(kind, types.Array)
                    else value
                    for kind, value in zip(kinds, cgutils.unpack_tuple(builder, values[0]), strict=True)
                    if not isinstance(kind, types.BaseTuple)
                ]
                value = emit(_Code(builder, count), *arguments)
                return context.get_dummy_value() if value is None else value

            return (result or _Vector(count))(types.StarArgTuple.from_types(kinds)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return decorate


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda a, b: a if isinstance(a, _Vector) and a == b else None)
    lower_builtin(symbol, _Vector, _Vector)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=_FUSE)
    )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


@_operation()
def fill(code: _Code, value: Any) -> Any:
    """One float in every lane."""
    return code.repeated(value)


@_operation()
def spread(code: _Code, array: Any, row: Any, column: Any) -> Any:
    """One cell in every lane."""
    return code.repeated(code.load(code.cell(array, row, column)))


@_operation()
def load(code: _Code, array: Any, row: Any, column: Any) -> Any:
    """From a row that is padded to whole vectors."""
    return code.load(code.address(array, row, column), align=8)


@_operation(types.none)
def store(code: _Code, array: Any, row: Any, column: Any, vector: Any) -> None:
    code.store(vector, code.address(array, row, column), align=8)


@_operation()
def load_part(code: _Code, array: Any, row: Any, column: Any) -> Any:
    """From any row; lanes past its end are zero."""
    address, mask = code.address(array, row, column), code.inside(array, column)
    return code.masked("load", code.floats, address, _INT32(8), mask, code.every(0.0))


@_operation(types.none)
def store_part(code: _Code, array: Any, row: Any, column: Any, vector: Any) -> None:
    address, mask = code.address(array, row, column), code.inside(array, column)
    code.masked("store", ir.VoidType(), vector, address, _INT32(8), mask)


@_operation()
def maximum(code: _Code, a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where either is NaN."""
    return code.if_greater(a, b, a, b)


@_operation()
def minimum(code: _Code, a: Any, b: Any) -> Any:
    return code.if_greater(b, a, a, b)


@_operation()
def where_greater(code: _Code, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return code.if_greater(a, b, then, otherwise)


@_operation(types.float64)
def pick(code: _Code, vector: Any, lane: Any) -> Any:
    return code.extract_element(vector, lane)


@_operation(types.int64)
def pick_whole(code: _Code, vector: Any, lane: Any) -> Any:
    """A lane from 0 to 255. All are first packed in one integer, so that only a shift waits for `lane`."""
    packed = code.bitcast(
        code.fptoui(vector, ir.VectorType(ir.IntType(8), code.count)), ir.IntType(8 * code.count)
    )
    return code.and_(code.lshr(code.zext(packed, _INT64), code.shl(lane, _INT64(3))), _INT64(255))


@_operation(types.float64)
def largest(code: _Code, vector: Any) -> Any:
    return code.folded(vector, lambda a, b: code.if_greater(a, b, a, b))


@_operation(types.float64)
def total(code: _Code, vector: Any) -> Any:
    return code.folded(vector, code.fadd)


@_operation(types.int64)
def first_equal(code: _Code, a: Any, b: Any) -> Any:
    """The first lane in which two vectors agree, or the number of lanes."""
    bits = code.bitcast(code.fcmp_ordered("==", a, b), ir.IntType(code.count))
    return code.zext(code.cttz(bits, cgutils.false_bit), _INT64)


@_operation()
def exp(code: _Code, x: Any) -> Any:
    """For lanes of at most 700, to rounding. NaN and anything below EXP_CUTOFF give zero."""
    magic = code.every(1.5 * 2**52)  # adding it rounds to a whole number, which lands in the low bits
    rounded = code.times_plus(x, code.every(1 / math.log(2)), magic)
    power = code.fsub(rounded, magic)
    rest = code.times_plus(power, code.every(-0.6931471803691238), x)
    rest = code.times_plus(power, code.every(-1.9082149292705877e-10), rest)
    series = code.polynomial(rest, [1 / math.factorial(n) for n in range(13)])
    exponent = code.shl(code.bitcast(rounded, code.ints), code.every(52))
    result = code.bitcast(code.add(code.bitcast(series, code.ints), exponent), code.floats)
    return code.if_greater(x, code.every(EXP_CUTOFF), result, code.every(0.0))


@_operation()
def log(code: _Code, x: Any) -> Any:
    """For lanes that are zero or normal positive numbers, to rounding."""
    bits, one = code.bitcast(x, code.ints), code.every(1.0)
    root_half = int(np.float64(math.sqrt(0.5)).view(np.int64))
    power = code.ashr(code.sub(bits, code.every(root_half)), code.every(52))
    near_one = code.bitcast(code.sub(bits, code.shl(power, code.every(52))), code.floats)
    ratio = code.fdiv(code.fsub(near_one, one), code.fadd(near_one, one))
    series = code.polynomial(code.fmul(ratio, ratio), [2 / (2 * n + 1) for n in range(10)])
    whole = code.fmul(code.sitofp(power, code.floats), code.every(math.log(2)))
    return code.if_greater(x, code.every(0.0), code.times_plus(series, ratio, whole), code.every(-math.inf))

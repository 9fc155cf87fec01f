"""The SIMD vector of floats: its plain class, its Numba type, and the LLVM code behind `simd`."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from logmark._core.jit.intrinsics import INT32, INT64, Emitter

LANES = 8
EXP_CUTOFF = -506.0  # `exp` gives zero below 1e-220, which keeps slow subnormal numbers out of products

_FLOAT = ir.DoubleType()
_FUSE = ("contract",)


class Vector(np.ndarray[Any, Any]):
    """A vector in plain Python. Like a register it is a value: `a += b` leaves other names for `a` alone."""

    __iadd__, __isub__ = np.ndarray.__add__, np.ndarray.__sub__  # type: ignore[assignment]
    __imul__, __itruediv__ = np.ndarray.__mul__, np.ndarray.__truediv__  # type: ignore[assignment]


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"logmark.vector{count}")


register_model(VectorType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(_FLOAT, kind.count))
)


def vector_of(*arguments: Any) -> VectorType:
    """The type of vector that a call works on: as long as any vector or tuple among its arguments."""
    (count,) = {kind.count for kind in arguments if isinstance(kind, VectorType | types.BaseTuple)} or {LANES}
    return VectorType(count)


class VectorEmitter(Emitter):
    """Emits LLVM instructions on vectors of `count` lanes."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        super().__init__(context, builder, signature)
        self.count = count = vector_of(*signature.args).count
        self.floats, self.ints = ir.VectorType(_FLOAT, count), ir.VectorType(INT64, count)

    def constant(self, value: float) -> Any:
        return (self.ints if isinstance(value, int) else self.floats)([value] * self.count)

    def shuffle(self, vector: Any, lanes: Sequence[int]) -> Any:
        return self.shuffle_vector(vector, vector, ir.VectorType(INT32, self.count)(list(lanes)))

    def broadcast(self, value: Any) -> Any:
        if isinstance(value.type, ir.VectorType):
            return value
        empty = ir.VectorType(value.type, self.count)(ir.Undefined)
        return self.shuffle(self.insert_element(empty, value, INT32(0)), [0] * self.count)

    def pack(self, lanes: Any) -> Any:
        vector = self.floats(ir.Undefined)
        for lane in range(self.count):
            vector = self.insert_element(vector, self.extract_value(lanes, lane), INT32(lane))
        return vector

    def cell(self, array: Any, row: Any, column: Any) -> Any:
        self.check_index(array, 0, row)
        self.check_index(array, 1, column)
        return self.gep(array.data, [self.add(self.mul(row, self.length(array, 1)), column)])

    def whole(self, array: Any, row: Any, column: Any) -> Any:
        """A pointer to a vector that lies within its row."""
        self.check_index(array, 1, self.add(column, INT64(self.count - 1)))
        return self.bitcast(self.cell(array, row, column), self.floats.as_pointer())

    def masked(self, array: Any, row: Any, column: Any) -> tuple[Any, Any, Any]:
        """A pointer to a vector, its alignment, and a mask of the lanes that lie within its row."""
        self.check_index(array, 0, row)
        start = self.add(self.mul(row, self.length(array, 1)), column)
        left = self.broadcast(self.sub(self.length(array, 1), column))
        mask = self.icmp_signed("<", self.ints(list(range(self.count))), left)
        return self.bitcast(self.gep(array.data, [start]), self.floats.as_pointer()), INT32(8), mask

    def load_masked(self, array: Any, row: Any, column: Any, *_: Any) -> Any:
        name = f"masked.load.v{self.count}f64.p0"
        return self.call_llvm(name, self.floats, *self.masked(array, row, column), self.constant(0.0))

    def store_masked(self, array: Any, row: Any, column: Any, vector: Any) -> None:
        name = f"masked.store.v{self.count}f64.p0"
        self.call_llvm(name, ir.VoidType(), vector, *self.masked(array, row, column))

    def row(self, table: Any, row: Any, like: Any) -> Any:
        """A pointer to a row that is as wide as `like`, which spares a look at the table's shape."""
        if isinstance(self.argument_types[0], types.Array):
            self.check_index(table, 0, row)
            table = table.data
        start = self.mul(row, INT64(getattr(like.type, "count", 1)))
        return self.bitcast(self.gep(table, [start]), like.type.as_pointer())

    def flattened(self, array: Any) -> Any:
        cells = self.and_(self.add(array.nitems, INT64(LANES - 1)), INT64(-LANES))
        return self.view(self.ptrtoint(array.data, INT64), [INT64(1), cells])

    def where_greater(self, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return self.select(self.fcmp_ordered(">", a, b), then, otherwise)

    def maximum(self, a: Any, b: Any) -> Any:
        if a.type != b.type:
            a, b = self.broadcast(a), self.broadcast(b)
        return self.where_greater(a, b, a, b)

    def reduce(self, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
        distance = self.count
        while distance := distance // 2:
            vector = combine(vector, self.shuffle(vector, [lane ^ distance for lane in range(self.count)]))
        return self.extract_element(vector, INT32(0))

    def extract_byte(self, vector: Any, lane: Any) -> Any:
        """All lanes are first packed in one integer, so that only a shift waits for `lane`."""
        packed = self.fptoui(vector, ir.VectorType(ir.IntType(8), self.count))
        word = self.zext(self.bitcast(packed, ir.IntType(8 * self.count)), INT64)
        return self.and_(self.lshr(word, self.shl(lane, INT64(3))), INT64(255))

    def first_equal(self, a: Any, b: Any) -> Any:
        bits = self.bitcast(self.fcmp_ordered("==", a, b), ir.IntType(self.count))
        return self.zext(self.cttz(bits, cgutils.false_bit), INT64)

    def count_below(self, vector: Any, value: Any) -> Any:
        bits = self.bitcast(self.fcmp_ordered("<", vector, self.broadcast(value)), ir.IntType(self.count))
        return self.zext(self.ctpop(bits), INT64)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.fadd(self.fmul(a, b, flags=_FUSE), c, flags=_FUSE)

    def polynomial(self, x: Any, coefficients: Sequence[float]) -> Any:
        """Lowest power first. Splitting into even and odd powers shortens the chain of dependent steps."""
        if len(coefficients) == 1:
            return self.constant(coefficients[0])
        square = self.fmul(x, x)
        even, odd = (self.polynomial(square, coefficients[first::2]) for first in (0, 1))
        return self.multiply_add(odd, x, even)

    def exp(self, x: Any) -> Any:
        """Cody-Waite range reduction by powers of two, then a Taylor series."""
        magic = self.constant(1.5 * 2**52)  # adding it rounds to a whole number, which lands in the low bits
        rounded = self.multiply_add(x, self.constant(1 / math.log(2)), magic)
        power = self.fsub(rounded, magic)
        rest = self.multiply_add(power, self.constant(-0.6931471803691238), x)
        rest = self.multiply_add(power, self.constant(-1.9082149292705877e-10), rest)
        series = self.polynomial(rest, [1 / math.factorial(n) for n in range(13)])
        exponent = self.shl(self.bitcast(rounded, self.ints), self.constant(52))
        result = self.bitcast(self.add(self.bitcast(series, self.ints), exponent), self.floats)
        return self.where_greater(x, self.constant(EXP_CUTOFF), result, self.constant(0.0))

    def log(self, x: Any) -> Any:
        """Range reduction by powers of two, then the series of 2 artanh((x - 1) / (x + 1))."""
        bits, one = self.bitcast(x, self.ints), self.constant(1.0)
        root_half = int(np.float64(math.sqrt(0.5)).view(np.int64))
        power = self.ashr(self.sub(bits, self.constant(root_half)), self.constant(52))
        near_one = self.bitcast(self.sub(bits, self.shl(power, self.constant(52))), self.floats)
        ratio = self.fdiv(self.fsub(near_one, one), self.fadd(near_one, one))
        series = self.polynomial(self.fmul(ratio, ratio), [2 / (2 * n + 1) for n in range(10)])
        whole = self.fmul(self.sitofp(power, self.floats), self.constant(math.log(2)))
        return self.where_greater(
            x, self.constant(0.0), self.multiply_add(series, ratio, whole), self.constant(-math.inf)
        )


def _define_operator(symbol: Any, instruction: str) -> None:
    """Between two vectors of one length, or a vector and a float."""

    def result(a: Any, b: Any) -> Any:
        kinds = {a, b} - {types.float64}
        return vector_of(a, b) if len(kinds) == 1 and isinstance(kinds.pop(), VectorType) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = VectorEmitter(context, builder, signature)
        return getattr(builder, instruction)(*map(code.broadcast, values), flags=_FUSE)

    type_callable(symbol)(lambda context: result)
    for operands in (VectorType, VectorType), (VectorType, types.float64), (types.float64, VectorType):
        lower_builtin(symbol, *operands)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)

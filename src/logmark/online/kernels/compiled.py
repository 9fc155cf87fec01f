"""How the parts of a kernel are compiled, and the machine instructions that Numba has no name for."""

import ctypes
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from logmark._core.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])


def part(function: Function) -> Function:
    """A function for kernels to call, which allocates nothing. From Python it stays plain Python.

    It counts no references to its arrays, which would cost more than a row's arithmetic.
    """
    compiled = register_jitable(
        _nrt=False, error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True, forceinline=True
    )
    return cast(Function, compiled(function))


def _pointer_to(element: Any) -> Any:
    def typer(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

        return types.CPointer(element)(types.int64), generate

    return intrinsic(typer)


def _reader(bits: int) -> Any:
    def typer(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = builder.load(builder.inttoptr(arguments[0], ir.IntType(bits).as_pointer()), align=1)
            return value if bits == 64 else builder.zext(value, ir.IntType(64))

        return types.int64(types.int64), generate

    return intrinsic(typer)


def _prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [builder.inttoptr(arguments[0], cgutils.voidptr_t), word(0), word(3), word(1)])

    return types.void(types.int64), generate


def _address_of(_: Any, data: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(context.make_array(data)(context, builder, arguments[0]).data, ir.IntType(64))

    return types.int64(data), generate


def _row_of(_: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(table)(context, builder, arguments[0])
        return builder.gep(array.data, [builder.mul(arguments[1], builder.extract_value(array.shape, 1))])

    return types.CPointer(table.dtype)(table, types.int64), generate


def _count_below(_: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.DoubleType(), 16)
        floats = builder.load(builder.inttoptr(arguments[0], kind.as_pointer()), align=8)
        below = builder.fcmp_ordered("<", floats, spread(builder, arguments[1], kind))
        return builder.zext(builder.ctpop(builder.bitcast(below, ir.IntType(16))), ir.IntType(64))

    return types.int64(types.int64, types.float64), generate


def spread(builder: Any, value: Any, kind: Any) -> Any:
    """Emit a vector that is `value` in every lane, unless it is one already."""
    if value.type == kind:
        return value
    first = builder.insert_element(kind(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


def _keep_alive(_: Any, array: Any) -> Any:
    return types.void(array), lambda *_: None


keep_alive = intrinsic(_keep_alive)  # Numba frees an array after its last use, whoever holds its address
row_of = intrinsic(_row_of)  # table[row] of a C-ordered table, without the arithmetic for negative indices
address_of = intrinsic(_address_of)  # of an array or of bytes
byte_at = _reader(8)
word_at = _reader(64)
floats_at = _pointer_to(types.float64)
ints_at = _pointer_to(types.int64)
prefetch = intrinsic(_prefetch)
count_below = intrinsic(_count_below)  # how many of the 16 floats at an address are below a value


def listed(array: Array) -> tuple[int, int, int]:
    """A row of a directory: a C-ordered table's address and shape. The table must outlive its use.

    Each array passed to a kernel costs as much as reading a few cells, so a model passes one directory.
    """
    # Unlike `array.ctypes`, this is quick, and refuses an array that is read-only or not contiguous.
    address = ctypes.addressof(ctypes.c_char.from_buffer(array.data)) if array.size else 0
    return address, len(array), array.shape[-1] if array.ndim > 1 else 1


@register_jitable  # type: ignore[untyped-decorator]
def float_table(directory: Array, entry: int) -> Array:
    return numba.carray(floats_at(directory[entry, 0]), (directory[entry, 1], directory[entry, 2]))  # type: ignore[no-any-return]


@register_jitable  # type: ignore[untyped-decorator]
def int_table(directory: Array, entry: int) -> Array:
    return numba.carray(ints_at(directory[entry, 0]), (directory[entry, 1], directory[entry, 2]))  # type: ignore[no-any-return]

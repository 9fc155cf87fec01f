"""Raw memory access and machine instructions that Numba has no name for.

Each is a plain Python function, below a function that emits the same as LLVM instructions for kernels.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from logmark._core.arrays import Array
from logmark._core.jit.decorators import Function, intrinsic

INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Emitter:
    """An LLVM builder that also knows the Numba types of the call that it emits."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.argument_types, self.result_type = signature.args, signature.return_type

    def __getattr__(self, name: str) -> Any:
        return getattr(self.builder, name)

    def call_llvm(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        return self.call(cgutils.get_or_insert_function(self.module, kind, f"llvm.{name}"), values)

    def length(self, array: Any, axis: int) -> Any:
        return self.extract_value(array.shape, axis)

    def check_index(self, array: Any, axis: int, index: Any) -> None:
        """Raise IndexError outside the axis, if NUMBA_BOUNDSCHECK=1."""
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, self.builder, index, self.length(array, axis), axis)

    def pointer(self, address: Any) -> Any:
        return self.inttoptr(address, self.context.get_value_type(self.result_type))

    def view(self, address: Any, shape: list[Any]) -> Any:
        """A C-ordered array of the result's type that does not own its memory."""
        from numba.np.arrayobj import populate_array  # slow to import, and only compiling needs it

        element = self.context.get_data_type(self.result_type.dtype)
        strides = [INT64(self.context.get_abi_sizeof(element))]
        for length in shape[:0:-1]:
            strides.insert(0, self.mul(strides[0], length))
        array = self.context.make_array(self.result_type)(self.context, self.builder)
        populate_array(array, self.inttoptr(address, array.data.type), shape, strides, strides[-1], None)
        return array._getvalue()


def emitted(result: Any, emit: Any, emitter: type[Emitter] = Emitter) -> Callable[[Function], Function]:
    """Compile calls to the decorated function as `emit(emitter, *arguments)`.

    `result` is a Numba type, or a function that gives it from the types of the arguments.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Buffer) else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        value = emit(emitter(context, builder, signature), *arguments)
        return context.get_dummy_value() if signature.return_type == types.none else value

    return intrinsic((lambda *_: result) if isinstance(result, types.Type) else result, generate)


@emitted(types.int64, lambda code, data: code.ptrtoint(data.data, INT64))
def address_of(data: Array | bytes) -> int:
    return (np.frombuffer(data, np.uint8) if isinstance(data, bytes) else data).ctypes.data


@emitted(types.none, lambda code, array: None)
def keep_alive(array: Array) -> None:
    """Count as a use. Numba frees an array after its last use, whoever holds its address."""


def _array_type(address: Any, dtype: Any, *shape: Any) -> Any:
    return types.Array(dtype.dtype, len(shape), "C")


@emitted(_array_type, lambda code, address, dtype, *shape: code.view(address, list(shape)))
def array_at(address: int, dtype: Any, *shape: int) -> Any:
    """A C-ordered view of memory. If the dtype is structured, its fields are attributes."""
    size = np.dtype(dtype).itemsize * int(np.prod(shape))
    array = np.ndarray(shape, dtype, (ctypes.c_char * size).from_address(int(address)))
    return array.view(np.recarray) if array.dtype.names else array


@emitted(lambda address, dtype: dtype.dtype, lambda code, address, dtype: code.pointer(address))
def struct_at(address: int, dtype: Any) -> Any:
    """A view of one element of a structured dtype."""
    return array_at(address, dtype, 1)[0]


@emitted(types.CPointer(types.float64), Emitter.pointer)
def floats_at(address: int) -> Any:
    """A pointer, which can be indexed but has no length."""
    return ctypes.cast(int(address), ctypes.POINTER(ctypes.c_double))


def _read(code: Emitter, address: Any, bits: int) -> Any:
    return code.zext(code.load(code.inttoptr(address, ir.IntType(bits).as_pointer()), align=1), INT64)


@emitted(types.int64, lambda code, address: _read(code, address, 8))
def byte_at(address: int) -> Any:
    return np.int64(ctypes.c_uint8.from_address(int(address)).value)


@emitted(types.int64, lambda code, address: _read(code, address, 64))
def word_at(address: int) -> Any:
    """Eight bytes, aligned or not, as a signed integer."""
    return np.int64(ctypes.c_int64.from_address(int(address)).value)


def _row_type(table: Any, row: Any) -> Any:
    return table.dtype if table.ndim == 1 else types.CPointer(table.dtype)


def _emit_row(code: Emitter, table: Any, row: Any) -> Any:
    code.check_index(table, 0, row)
    return code.gep(table.data, [code.mul(row, code.length(table, 1)) if table.shape.type.count > 1 else row])


@emitted(_row_type, _emit_row)
def row_of(table: Array, row: int) -> Any:
    """`table[row]` of a C-ordered table or a structured array, without the arithmetic for negative rows."""
    if row < 0:
        raise IndexError("index is out of bounds")
    return table[row]


def _emit_prefetch(code: Emitter, address: Any) -> None:
    read, every_level, data = INT32(0), INT32(3), INT32(1)
    pointer = code.inttoptr(address, cgutils.voidptr_t)
    code.call_llvm("prefetch.p0", ir.VoidType(), pointer, read, every_level, data)


@emitted(types.none, _emit_prefetch)
def prefetch_line(address: int) -> None:
    """Start loading a cache line. Any address is safe."""


@emitted(types.int64, lambda code, word: code.ctpop(word))
def popcount(word: Any) -> int:
    """The number of set bits of an unsigned 64-bit word."""
    return int(word).bit_count()


def descriptor(array: Array) -> tuple[int, int, int]:
    """The address, rows and columns of a C-ordered array, for `array_at`. It must outlive their use."""
    # Unlike `array.ctypes`, this is quick, and refuses an array that is read-only or not contiguous.
    address = ctypes.addressof(ctypes.c_char.from_buffer(array.data)) if array.size else 0
    return address, len(array), array.shape[-1] if array.ndim > 1 else 1

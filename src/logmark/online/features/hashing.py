"""Levels as 64-bit fingerprints. Model files hold them, so the function may never change."""

import ctypes
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import CellTypeError, InputError
from logmark._core.frames.scalars import is_missing
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.jit.intrinsics import (
    address_of,
    byte_at,
    word_at,
)

MISSING = 0  # no text has this fingerprint
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
ONES = np.uint64(0x0101010101010101)
SIGN_BIT, INFINITY = -(2**63), 0x7FF << 52  # of a float
POSITIONAL = re.compile(r"x(0|[1-9][0-9]{0,17})")


@subroutine
def mix(value: int) -> int:
    """A bijection on 64 bits in which every bit of the input moves about half of the output's."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(bits ^ (bits >> np.uint64(32)))  # type: ignore[return-value]


@subroutine
def _of_short(head: int, tail: int) -> int:
    return mix(mix(head ^ 0x2545F4914F6CDD1D) ^ tail) | 1


@subroutine
def _of_bytes(address: int, length: int) -> int:
    if length > 12:
        state = mix(length)
        for start in range(0, length - 8, 8):
            state = mix(state ^ word_at(address + start))
        return mix(state ^ word_at(address + length - 8)) | 1
    # Short text is packed as an Arrow string view packs it: four bytes of length, then the bytes.
    if length >= 8:
        tail = np.uint64(word_at(address + length - 8)) >> np.uint64(96 - 8 * length)
        return _of_short(length | word_at(address) << 32, np.int64(tail))  # type: ignore[arg-type]
    word = 0
    for i in range(length):
        word |= byte_at(address + i) << (8 * i)
    return _of_short(length | word << 32, word >> 32)


@subroutine
def _holds_byte(word: int, byte: int) -> bool:
    gaps = np.uint64(word) ^ (np.uint64(byte) * ONES)
    return bool((gaps - ONES) & ~gaps & (ONES << np.uint64(7)))


@subroutine
def read_cells(address: int, length: int, numbers: int, separator: int, cells: Array) -> bool:
    """Fill `cells` from 8-byte numbers followed by texts with a separator between them.

    The text 0xFE, which is not UTF-8, means missing. False if there are too many separators, or a number
    is infinite.
    """
    for cell in range(numbers):
        cells[cell, 0] = word_at(address + 8 * cell)
        if cells[cell, 0] & ~SIGN_BIT == INFINITY:
            return False
    start, stop = address + 8 * numbers, address + length
    for cell in range(numbers, len(cells)):
        end = start
        while end + 8 <= stop and not _holds_byte(word_at(end), separator):
            end += 8
        while end < stop and byte_at(end) != separator:
            end += 1
        cells[cell, 0] = MISSING if end > start and byte_at(start) == 0xFE else _of_bytes(start, end - start)
        start = end + 1
    return start >= stop + (numbers < len(cells))


@kernel
def _unpack(payload: bytes, separator: int, cells: Array) -> bool:
    return read_cells(address_of(payload), len(payload), 0, separator, cells)


def level_text(cell: Any) -> str | None:
    """The text that stands for a cell of a text column, so that 7, 7.0 and "7" are one level."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, (bool, np.bool_)):
        return "true" if cell else "false"
    if type(cell) is int:
        return str(cell)
    if isinstance(cell, (list, tuple, set, dict, np.ndarray)):
        raise CellTypeError(
            f"Each cell of the argument must be a string or a number, not a {type(cell).__name__}."
        )
    if is_missing(cell):
        return None
    if isinstance(cell, Real):
        if abs(cell) == np.inf:
            raise InputError("A column of levels holds infinity.")
        return str(int(cell)) if cell == int(cell) else str(float(cell))  # type: ignore[call-overload]
    return str(cell)


def joined(cells: Sequence[Any]) -> bytes:
    """Any cells as text with 0xFF between them. Plain strings are joined sooner with zeros."""
    texts = [cell if type(cell) is str else level_text(cell) for cell in cells]
    if "".join(filter(None, texts)).isascii():  # then Latin-1 is UTF-8, and one call encodes it all
        return "\xff".join(["\xfe" if text is None else text for text in texts]).encode("latin-1")
    return b"\xff".join([b"\xfe" if text is None else text.encode(errors="surrogatepass") for text in texts])


def of_texts(texts: Sequence[Any]) -> Array:
    cells = np.empty((len(texts), 1), np.int64)
    with suppress(TypeError, UnicodeEncodeError):
        if _unpack("\0".join(texts).encode(), 0, cells):
            return cells[:, 0]
    _unpack(joined(texts), 0xFF, cells)
    return cells[:, 0]


@subroutine
def positional_seed(position: int) -> int:
    """The seed of the column x0, x1, ..., without spelling its name."""
    return np.int64(np.uint64(position + 1) * GOLDEN)  # type: ignore[return-value]


def column_seed(name: str) -> int:
    """What a column adds to the keys of its weights."""
    if POSITIONAL.fullmatch(name):
        return ((int(name[1:]) + 1) * int(GOLDEN) + 2**63) % 2**64 - 2**63
    digest = hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


# Polars lends its text through the Arrow C stream interface, with no copy and no Python strings.
# The structs are read as arrays of 8-byte fields; these are the fields' positions.
GET_SCHEMA, GET_NEXT = 0, 1
FORMAT, RELEASE_SCHEMA = 0, 7
LENGTH, NULLS, OFFSET, BUFFERS, RELEASE_ARRAY = 0, 1, 2, 5, 8
Struct = ctypes.c_int64 * 10
Getter = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
Releaser = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@kernel
def _of_views(buffers: int, offset: int, has_nulls: bool, out: Array) -> None:
    validity, views = word_at(buffers), word_at(buffers + 8) + 16 * offset
    for row in range(len(out)):
        if has_nulls and not byte_at(validity + ((offset + row) >> 3)) >> ((offset + row) & 7) & 1:
            out[row] = MISSING
            continue
        head, tail = word_at(views + 16 * row), word_at(views + 16 * row + 8)
        length = head & 0xFFFFFFFF
        if length <= 12:
            out[row] = _of_short(head, tail)
        else:
            out[row] = _of_bytes(word_at(buffers + 16 + 8 * (tail & 0xFFFFFFFF)) + (tail >> 32), length)


def of_series(series: Any, out: Array) -> None:
    """Write the fingerprints of a Polars text series."""
    capsule = series.__arrow_c_stream__()
    stream = _open_capsule(capsule, b"arrow_array_stream")
    calls, struct = (ctypes.c_int64 * 2).from_address(stream), Struct()
    done = 0
    if Getter(calls[GET_SCHEMA])(stream, struct) == 0:
        views = ctypes.string_at(struct[FORMAT]) == b"vu"
        Releaser(struct[RELEASE_SCHEMA])(struct)
        while views and Getter(calls[GET_NEXT])(stream, struct) == 0 and struct[RELEASE_ARRAY]:
            try:
                _of_views(
                    struct[BUFFERS], struct[OFFSET], struct[NULLS] != 0, out[done : done + struct[LENGTH]]
                )
                done += struct[LENGTH]
            finally:
                Releaser(struct[RELEASE_ARRAY])(struct)
    if done != len(out):  # Polars is free to export another layout
        out[:] = of_texts(series.to_list())

"""Levels as 64-bit fingerprints. Model files hold them, so the function may never change."""

import ctypes
import hashlib
import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.jit import kernel
from logmark.online.memory import byte_at, word_at

MISSING = 0  # no text has this fingerprint
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
POSITIONAL = re.compile(r"x(0|[1-9][0-9]{0,17})")


@kernel
def mix(value: int) -> int:
    """A bijection on 64 bits in which every bit of the input moves about half of the output's."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(bits ^ (bits >> np.uint64(32)))  # type: ignore[return-value]


@kernel
def _of_short(head: int, tail: int) -> int:
    return mix(mix(head ^ 0x2545F4914F6CDD1D) ^ tail) | 1


@kernel
def _of_bytes(address: int, length: int) -> int:
    if length > 12:
        state = mix(length)
        for start in range(0, length - 8, 8):
            state = mix(state ^ word_at(address + start))
        return mix(state ^ word_at(address + length - 8)) | 1
    # Short text is packed as an Arrow string view packs it: four bytes of length, then the bytes.
    head, tail = length, 0
    for i in range(min(length, 4)):
        head |= byte_at(address + i) << (32 + 8 * i)
    for i in range(4, length):
        tail |= byte_at(address + i) << (8 * i - 32)
    return _of_short(head, tail)


@kernel
def unpack(payload: bytes, numbers: int, separator: int, cells: Array) -> bool:
    """Fill `cells` from 8-byte numbers followed by texts, each ended by the separator.

    The text 0xFE, which is not UTF-8, means missing. False if there are too many separators.
    """
    address = np.int64(np.frombuffer(payload, np.uint8).ctypes.data)
    for cell in range(numbers):
        cells[cell, 0] = word_at(address + 8 * cell)
    cell, start = numbers, 8 * numbers
    for end in range(8 * numbers, len(payload)):
        if byte_at(address + end) == separator:
            if cell == len(cells):
                return False
            absent = byte_at(address + start) == 0xFE
            cells[cell, 0] = MISSING if absent else _of_bytes(address + start, end - start)  # type: ignore[arg-type]
            cell, start = cell + 1, end + 1
    return True


def level_text(cell: Any) -> str | None:
    """The text that stands for a cell of a text column, so that 7, 7.0 and "7" are one level."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, list | tuple | set | dict | np.ndarray):
        raise InputError(f"A cell must be text, a number or missing, not a {type(cell).__name__}.")
    if type(cell).__name__ == "NAType" or cell != cell:
        return None
    if isinstance(cell, Real):
        if abs(cell) == np.inf:
            raise InputError("A column of levels holds infinity.")
        return str(int(cell)) if cell == int(cell) else str(cell)  # type: ignore[call-overload]
    return str(cell)


def pack(texts: Sequence[Any], cells: Array, numbers: bytes = b"") -> None:
    """Write the packed numbers and then the fingerprints of `texts` down the one column of `cells`."""
    try:
        joined = ("\0".join(texts) + "\0").encode() if texts else b""
        if unpack(numbers + joined, len(numbers) >> 3, 0, cells):
            return
    except (TypeError, UnicodeEncodeError):
        pass
    parts = [b"\xfe" if t is None else t.encode(errors="surrogatepass") for t in map(level_text, texts)]
    unpack(numbers + b"\xff".join([*parts, b""]), len(numbers) >> 3, 0xFF, cells)


def of_texts(texts: Sequence[Any]) -> Array:
    cells = np.empty((len(texts), 1), np.int64)
    pack(texts, cells)
    return cells[:, 0]


def positional_seeds(positions: Array) -> Array:
    """The seeds of the columns x0, x1, ..., without spelling their names."""
    return ((positions.astype(np.uint64) + np.uint64(1)) * GOLDEN).view(np.int64)


def column_seed(name: str) -> int:
    """What a column adds to the keys of its weights."""
    if POSITIONAL.fullmatch(name):
        return int(positional_seeds(np.array([int(name[1:])]))[0])
    digest = hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


# Polars lends its text through the Arrow C stream interface, with no copy and no Python strings.
# The structs are read as arrays of 8-byte fields; these are the fields' positions.
GET_SCHEMA, GET_NEXT = 0, 1
FORMAT, RELEASE_SCHEMA = 0, 7
LENGTH, NULLS, OFFSET, BUFFERS, RELEASE_ARRAY = 0, 1, 2, 5, 8
Struct = ctypes.c_int64 * 10
Getter = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
Releaser = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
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

"""Single cells: whether one is missing, its kind, and its value as a number."""

import math
import sys
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from logmark._core.errors import CellTypeError, InputError

ColumnKind: TypeAlias = Literal["number", "boolean", "category", "time", "duration"]

BOOLEAN_WORDS = {"false": 0, "true": 1}  # in any letter case
# The first match counts: a bool is a Real, and so is NumPy's timedelta64.
KINDS: list[tuple[Any, ColumnKind]] = [
    (bool | np.bool_, "boolean"),
    (timedelta | np.timedelta64, "duration"),
    (date | time | np.datetime64, "time"),
    (Real | Decimal, "number"),
]
_kinds_by_type: dict[type, ColumnKind] = {}


def is_missing(cell: Any) -> bool:
    return cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None) or bool(cell != cell)


def cell_kind(cell: Any) -> ColumnKind | None:
    """The kind of a cell, by its type. None if it is missing."""
    if (own := type(cell)) is str:
        return "category"
    if (kind := _kinds_by_type.get(own)) is None:
        kind = _kinds_by_type[own] = next((k for base, k in KINDS if issubclass(own, base)), "category")
    if kind != "category":
        return kind if cell == cell else None
    return None if not hasattr(cell, "__len__") and is_missing(cell) else kind


def as_number(cell: Any, name: str, row: int = 0) -> float:
    """A cell of the numeric column `name`. Missing is NaN, and the text true or false is 1 or 0."""
    try:
        number = float(cell)
    except ValueError:
        if (truth := BOOLEAN_WORDS.get(str(cell).lower())) is None:
            raise InputError(f"Column {name!r} must hold numbers, but row {row} is {cell!r}.") from None
        return float(truth)
    except TypeError as error:
        if cell_kind(cell) is None:
            return math.nan
        raise CellTypeError(f"Column {name!r} must hold numbers, but at row {row} {error}.") from None
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise InputError(f"Column {name!r} holds infinity at row {row}.")
    return number

"""Columns to state codes and back. Codes are int16, a row per node, with -1 for unobserved."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.checks import check_int
from logmark._core.columns import Codes, Column, Table
from logmark._core.errors import InputError, unknown
from logmark.bayesnet.variables import MAX_STATES, UNKNOWN, Variable, binned, check_size

if TYPE_CHECKING:
    import polars as pl

Bins: TypeAlias = int | Mapping[str, int | Sequence[float] | None] | None
DEFAULT_BINS = 6
# Whole numbers stay states if there are this few, or if they number up to MAX_CODES states without a gap.
FEW_VALUES = 12
MAX_CODES = 64


def _listed(column: Column) -> Codes | None:
    """An Enum or categorical column against its own list of categories, which needs no hashing."""
    values = column.values
    categories = getattr(values.dtype, "categories", None)
    if not hasattr(categories, "to_list") or not 0 < len(categories) <= MAX_STATES:  # type: ignore[arg-type]
        return None
    if hasattr(values, "array"):
        return Codes(values.array.codes, categories.to_list())  # type: ignore[union-attr]
    codes = values.to_physical().to_numpy()
    if codes.dtype.kind == "f":  # nulls arrive as NaN
        codes = np.fmax(codes, -1).astype(np.int16)
    return Codes(codes, categories.to_list())  # type: ignore[union-attr]


def _counted(column: Column) -> Codes | None:
    """Whole numbers in a short range, against every number of that range."""
    if not len(column) or not column.is_numeric:
        return None
    values = np.asarray(column.values)
    if values.dtype.kind not in "iu":
        values = column.numbers()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not float(high) - float(low) < MAX_STATES or abs(float(low)) > 2**52:
        return None
    if values.dtype.kind in "iu":
        codes = np.subtract(values, low, dtype=np.int64, casting="unsafe") if low else values
    else:
        shifted = np.fmax(values - low, -1)
        codes = shifted.astype(np.int16)
        if low % 1 or (codes != shifted).any():
            return None
    return Codes(codes, list(range(int(low), int(high) + 1)))


def _distinct(column: Column) -> Codes:
    """The column against the values that occur in it, in order."""
    found = _counted(column)
    if found is None:
        return column.codes().sorted()
    used = np.bincount(np.add(found.codes, 1, dtype=np.intp, casting="unsafe"))[1:] > 0
    levels = np.array(found.levels)[used].tolist()
    return found if used.all() else Codes(found.against({v: i for i, v in enumerate(levels)}), levels)


def check_bins(bins: Bins, names: Sequence[str]) -> None:
    for name, each in bins.items() if isinstance(bins, Mapping) else [(None, bins)]:
        if name is not None and name not in names:
            raise unknown("column in bins:", name, names)
        if each is not None and (name is None or np.ndim(each) == 0):
            check_int("bins", each, 2, MAX_STATES)


def discover(column: Column, bins: Bins) -> tuple[Variable, Array]:
    """The variable that a column holds, and its codes."""
    name = column.name
    chosen = isinstance(bins, Mapping) and name in bins
    wanted = bins.get(name, DEFAULT_BINS) if isinstance(bins, Mapping) else bins
    found = _listed(column)
    if wanted is not None and (chosen or (found is None and column.is_numeric)):
        found = None if chosen else _whole_states(column)
        if found is None:
            variable = binned(name, column.numbers(), wanted)
            return variable, encode(column, variable)
    found = found or _distinct(column)
    check_size(name, len(found.levels))
    return Variable(name, tuple(found.levels)), found.codes


def _whole_states(column: Column) -> Codes | None:
    """A numeric column's values as states, or None if they are better binned."""
    if np.asarray(column.values[:1]).dtype.kind not in "iu" and (column.numbers() % 1 > 0).any():
        return None
    found = _distinct(column)
    levels = [int(level) for level in found.levels]
    if len(levels) == len(column) > MAX_STATES and np.asarray(column.values[:1]).dtype.kind in "iu":
        check_size(column.name, len(levels))  # an identifier
    if len(levels) <= FEW_VALUES or (
        levels[0] in (0, 1) and levels[-1] - levels[0] < len(levels) <= MAX_CODES
    ):
        return Codes(found.codes, levels)
    return None


def discover_all(table: Table, bins: Bins) -> tuple[list[Variable], Array]:
    check_bins(bins, table.names)
    if not len(table):
        raise InputError("The data has no rows.")
    codes = np.empty((len(table.columns), len(table)), np.int16)
    variables = []
    for row, column in zip(codes, table.columns, strict=True):
        variable, row[:] = discover(column, bins)
        variables.append(variable)
    return variables, codes


def levels_of(column: Column) -> Codes:
    """The column against a list of values, not all of which need occur."""
    return _listed(column) or _counted(column) or column.codes()


def encode(column: Column, variable: Variable, *, lenient: bool = False) -> Array:
    """A column's codes. An unknown state is an error, or if `lenient` counts as unobserved."""
    if variable.cuts is not None and column.is_numeric:
        numbers = column.numbers()
        codes = np.zeros(len(numbers), np.int16)
        for cut in variable.cuts:
            codes += numbers >= cut
        codes[np.isnan(numbers)] = -1
        return codes
    found = levels_of(column)
    if tuple(found.levels) == variable.states:
        return found.codes
    lookup = [variable.find(level) for level in found.levels]
    codes = np.array([*lookup, -1], np.int16).take(found.codes)
    if UNKNOWN in lookup and codes.min() == UNKNOWN:
        if lenient:
            return np.maximum(codes, -1)
        row = int(codes.argmin())
        raise unknown(
            f"state of {variable.name!r} in row {row}:", found.levels[found.codes[row]], variable.states
        )
    return codes


def given_codes(column: Column, variable: Variable) -> Array:
    """A column that already holds positions in the variable's states, checked."""
    codes = np.asarray(column.values)
    if codes.dtype.kind not in "iu":
        codes = np.nan_to_num(column.numbers(), nan=-1)
    whole = codes.dtype.kind != "f" or not (codes % 1).any()
    if len(codes) and not (whole and codes.min() >= -1 and codes.max() < len(variable.states)):
        raise InputError(
            f"The codes of {variable.name!r} must be whole numbers from -1 to {len(variable.states) - 1}."
        )
    return codes


def decode(name: str, states: Sequence[Any], codes: Array) -> "pl.Series":
    """Codes as a Polars column of states; text becomes an Enum."""
    import polars as pl

    if len({type(state) for state in states}) > 1 or isinstance(states[0], str):
        names = list(map(str, states))
        values = pl.Series(name, names, pl.Enum(list(dict.fromkeys(names))))
    else:
        values = pl.Series(name, states)
    if codes.min(initial=0) < 0:
        values, codes = values.extend_constant(None, 1), np.where(codes < 0, len(states), codes)
    return values.gather(codes.astype(np.uint32))

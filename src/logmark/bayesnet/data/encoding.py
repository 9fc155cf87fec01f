"""Columns to state codes and back. Codes are int16, a row per node, with -1 for unobserved."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import CellTypeError, InputError, LimitError, unknown
from logmark._core.frames.codes import Codes
from logmark._core.frames.columns import Column, Table
from logmark._core.frames.dtypes import is_polars
from logmark._core.frames.polars_text import HEAD_ROWS, encode_text, factorize_text
from logmark._core.jit.decorators import kernel
from logmark._core.jit.intrinsics import popcount
from logmark._core.validation import check_int
from logmark.bayesnet.data.discretise import binned, class_cuts
from logmark.bayesnet.data.hashed_text import match_text
from logmark.bayesnet.data.variables import MAX_STATES, UNKNOWN, Variable, are_counts, check_size, plain

Bins: TypeAlias = int | Mapping[str, int | Sequence[float] | None] | None
DEFAULT_BINS = 6
# Whole numbers stay states if there are this few, or if they number up to MAX_CODES states without a gap.
FEW_VALUES = 12
MAX_CODES = 64
# Text columns are coded together, about this many cells at once, which bounds the memory.
TEXT_CELLS = 1 << 22


def _numbers(column: Column) -> Array:
    """Integers as they are; anything else as floats."""
    return column.numbers() if (integers := column.integers()) is None else integers


def _hashed_codes(column: Column) -> Codes:
    """Any column against the values that occur in it."""
    if isinstance(column.values, np.ndarray) and column.time_type in ("datetime", "duration"):
        column = Column(column.name, column.times())  # nanoseconds would become integers
    try:
        found = column.codes()
        hash(tuple(found.levels[:1]))
    except (TypeError, NotImplementedError):
        raise CellTypeError(
            f"Column {column.name!r} holds lists or records, but each cell of this argument must be a string "
            "or a number."
        ) from None
    return found


def _range_codes(column: Column) -> Codes | None:
    """Whole numbers in a short range, against every number of that range."""
    if not len(column) or not column.is_numeric:
        return None
    values = _numbers(column)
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


def _sorted_codes(column: Column) -> Codes:
    """The column against the values that occur in it, in order."""
    found = _range_codes(column)
    if found is None:
        found = _hashed_codes(column)
        return found.sorted() if len(found.levels) <= MAX_STATES else found  # too many to be states
    used = np.bincount(np.add(found.codes, 1, dtype=np.intp, casting="unsafe"))[1:] > 0
    levels = np.array(found.levels)[used].tolist()
    return found if used.all() else Codes(found.against({v: i for i, v in enumerate(levels)}), levels)


def check_bins(bins: Bins, names: Sequence[str]) -> None:
    for name, each in bins.items() if isinstance(bins, Mapping) else [(None, bins)]:
        if name is not None and name not in names:
            raise unknown("column in bins:", name, names)
        if each is not None and (name is None or np.ndim(each) == 0):
            check_int("bins", each, 2, MAX_STATES)


def discover(column: Column, bins: Bins, labels: Array | None = None) -> tuple[Variable, Array]:
    """The variable that a column holds, and its codes. With class labels, cuts are chosen to part them."""
    name = column.name
    chosen = isinstance(bins, Mapping) and name in bins
    wanted = bins.get(name, DEFAULT_BINS) if isinstance(bins, Mapping) else bins
    found = column.declared_codes(MAX_STATES)
    if wanted is not None and (chosen or (found is None and column.is_numeric)):
        found = None if chosen else _integer_states(column)
        if found is None:
            numbers = column.numbers()
            if labels is not None and isinstance(wanted, int | np.integer):
                wanted = class_cuts(numbers, labels, int(wanted))
            variable = binned(name, numbers, wanted)
            return variable, encode(column, variable)
        return Variable(name, tuple(found.levels), is_count=are_counts(found.levels)), found.codes
    found = found or _sorted_codes(column)
    if found.levels:
        check_size(name, len(found.levels))
    return Variable(name, plain(found.levels)), found.codes


def is_binned(column: Column) -> bool:
    """Whether a column gets bins without being named in `bins`."""
    return column.declared_codes(MAX_STATES) is None and column.is_numeric and _integer_states(column) is None


def _numbering(values: Array) -> Codes | None:
    """Integers that number up to MAX_CODES states from 0 without a gap, and so are their own codes."""
    count = 0 if values.dtype.kind == "f" else _count_numbered(for_kernel(values, np.int64))
    return Codes(values, list(range(count))) if 0 < count <= MAX_CODES else None


@kernel(allocates=False)
def _count_numbered(values: Array) -> int:
    """n if the distinct values are those from 0 to n - 1, and at most 64. Otherwise 0."""
    seen = bits = np.uint64(0)
    for row in range(len(values)):
        bits |= np.uint64(values[row])
        seen |= np.uint64(1) << np.uint64(values[row] & 63)
    return popcount(seen) if bits < 64 and not seen & (seen + np.uint64(1)) else 0


def _integer_states(column: Column) -> Codes | None:
    """A numeric column's values as states, or None if they are better binned."""
    values = _numbers(column)
    if found := _numbering(values):
        return found
    head = values[: 2 * MAX_STATES]
    if values.dtype.kind == "f" and (np.floor(head) < head).any():
        return None
    narrow = len(head) and float(head.max()) - float(head.min()) < MAX_CODES  # this spares a sort
    if not narrow and len(np.unique(head)) > MAX_CODES + 1:
        if values.dtype.kind != "f" and len(head) > MAX_STATES and len(np.unique(values)) == len(values):
            raise LimitError(
                f"{column.name!r} has {len(values):,} distinct values, one per row, like an identifier. "
                "Leave it out; or if it is a measurement, name it in `bins` (for the command, --bin)."
            )
        return None
    found = _sorted_codes(Column(column.name, values))
    if len(found.levels) > MAX_CODES:
        return None
    levels = [int(level) for level in found.levels]
    few = len(levels) <= FEW_VALUES
    numbering = few or (levels[0] in (0, 1) and levels[-1] - levels[0] < len(levels))
    return Codes(found.codes, levels) if numbering and levels == found.levels else None


def _matched_to_heads(columns: Sequence[Column]) -> dict[str, Codes]:
    """Some of what `factorize_text` gives, by hashes: quicker for long columns, slower for short ones."""
    heads = factorize_text(
        [Column(each.name, each.values[:HEAD_ROWS]) for each in columns if is_polars(each.values)]
    )
    pairs = [
        (each, Variable(each.name, tuple(heads[each.name].levels))) for each in columns if each.name in heads
    ]
    return {name: Codes(codes, heads[name].levels) for name, codes in match_text(pairs)}


def discover_each(
    columns: Sequence[Column], bins: Bins, labels: Array | None = None
) -> Iterator[tuple[Variable, Array]]:
    """Each column's variable and codes, as by `discover`."""
    chosen = bins if isinstance(bins, Mapping) else ()
    step = TEXT_CELLS // (len(columns[0]) + 1) + 1 if columns else 1
    for group in (columns[start : start + step] for start in range(0, len(columns), step)):
        texts = [column for column in group if column.name not in chosen]
        ready = _matched_to_heads(texts) if step < len(columns) else {}
        ready |= factorize_text([column for column in texts if column.name not in ready])
        for column in group:
            if (found := ready.pop(column.name, None)) and len(found.levels) <= MAX_STATES:
                yield Variable(column.name, tuple(found.levels)), found.codes
            else:
                yield discover(column, bins, labels)


def discover_all(table: Table, bins: Bins, labels: Array | None = None) -> tuple[list[Variable], Array]:
    """Every column's variable and codes. An empty column gets one state, and so never matters.

    Class labels, if given, are the last row of the codes.
    """
    check_bins(bins, table.names)
    if not len(table) or not table.columns:
        raise InputError("The data has no rows." if table.columns else "The data has no columns.")
    codes = np.empty((len(table.columns) + (labels is not None), len(table)), np.int16)
    if labels is not None:
        codes[-1] = labels
    variables = []
    for node, (variable, own) in enumerate(discover_each(table.columns, bins, labels)):
        codes[node] = own
        variables.append(variable if variable.states else Variable(variable.name, ("any",)))
    return variables, codes


def _any_codes(column: Column) -> Codes:
    """The column against a list of values, not all of which need occur."""
    return column.declared_codes(MAX_STATES) or _range_codes(column) or _hashed_codes(column)


def encode(column: Column, variable: Variable, *, lenient: bool = False) -> Array:
    """A column's codes. An unknown state is an error, or if `lenient` counts as unobserved.

    A count that is no state is read as the nearest one, with a warning unless `lenient`.
    """
    if variable.cuts is not None and column.is_numeric:
        numbers = column.numbers()
        codes = np.zeros(len(numbers), np.int16)
        for cut in variable.cuts:
            codes += numbers >= cut
        codes[np.isnan(numbers)] = -1
        return codes
    found = _any_codes(column)
    if tuple(found.levels) == variable.states:
        return found.codes
    lookup = [variable.find(level) for level in found.levels]
    codes = np.array([*lookup, -1], np.int16).take(found.codes)
    if variable.is_count and UNKNOWN in lookup and codes.min() == UNKNOWN:
        unseen = np.unique(found.codes[codes == UNKNOWN]).tolist()
        for level in unseen:
            lookup[level] = variable.nearest(found.levels[level])
        codes = np.array([*lookup, -1], np.int16).take(found.codes)
        if not lenient and codes.min() != UNKNOWN:
            variable.warn_of_counts([found.levels[level] for level in unseen])
    if UNKNOWN in lookup and codes.min() == UNKNOWN:
        if lenient:
            return np.maximum(codes, -1)
        row = int(codes.argmin())
        raise unknown(
            f"state of {variable.name!r} in row {row}:", found.levels[found.codes[row]], variable.states
        )
    return codes


def encode_all(
    columns: Sequence[Column], variables: Sequence[Variable], *, lenient: bool = False
) -> Iterator[Array]:
    """Each column's codes, as by `encode`."""
    pairs = list(zip(columns, variables, strict=True))
    texts = [pair for pair in pairs if pair[1].is_text]
    ready = dict(match_text(texts))
    ready |= encode_text((column, variable.states) for column, variable in texts if column.name not in ready)
    for column, variable in pairs:
        yield ready.pop(column.name) if column.name in ready else encode(column, variable, lenient=lenient)


def given_codes(column: Column, variable: Variable) -> Array:
    """A column that already holds positions in the variable's states, checked."""
    codes = _numbers(column)
    if codes.dtype.kind == "f":
        codes = np.where(np.isnan(codes), -1, codes)
    whole = codes.dtype.kind != "f" or not (codes % 1).any()
    if len(codes) and not (whole and codes.min() >= -1 and codes.max() < len(variable.states)):
        raise InputError(
            f"The codes of {variable.name!r} must be whole numbers from -1 to {len(variable.states) - 1}."
        )
    return codes

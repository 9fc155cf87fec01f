"""Named states, and the bins that turn numbers into them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing, unknown
from logmark._core.frames.columns import as_column

if TYPE_CHECKING:
    import polars as pl

MAX_STATES = 1000
UNKNOWN = -2
PLAIN = {str, int, float, bool, date, time, datetime, timedelta, type(None)}


@dataclass(frozen=True)
class Variable:
    """A node's states. A binned one also has the cuts between them, and a typical number for each."""

    name: str
    states: tuple[Any, ...]
    cuts: tuple[float, ...] | None = None
    typical: tuple[float, ...] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"name": self.name, "states": self.states, "cuts": self.cuts, "typical": self.typical}

    @cached_property
    def is_text(self) -> bool:
        return all(isinstance(state, str) for state in self.states)

    @cached_property
    def _labels(self) -> "pl.Series":
        import polars as pl

        if isinstance(self.states[0], str) or len(set(map(type, self.states))) > 1:
            texts = list(map(str, self.states))
            return pl.Series(self.name, texts, pl.Enum(list(dict.fromkeys(texts))))
        return pl.Series(self.name, self.states)

    def decode(self, codes: Array) -> "pl.Series":
        """Codes as a Polars column of states; text becomes an Enum."""
        import polars as pl

        labels = self._labels
        if len(codes) and codes[codes.argmin()] < 0:
            labels, codes = labels.extend_constant(None, 1), np.where(codes < 0, len(labels), codes)
        return labels[pl.Series(codes.astype(np.uint32))]  # `gather` would run a whole query

    @cached_property
    def _index(self) -> dict[Any, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _spellings(self) -> tuple[dict[Any, int], dict[Any, int]]:
        """Codes by the text of the states, and by their meaning. A key that two states share is UNKNOWN."""
        texts: dict[Any, int] = {}
        meanings: dict[Any, int] = {}
        for code, state in enumerate(self.states):
            for index, key in (texts, _text(state)), (meanings, _meaning(state)):
                index[key] = UNKNOWN if key in index else code
        return texts, meanings

    def find(self, value: Any) -> int:
        """A value's code, or UNKNOWN. Failing an exact match, 1 finds "1", and True finds "TRUE" or "yes".

        Text finds text only by its letters: "250.0" and "250.00" may be different codes.
        """
        code = self._index.get(value)
        code = self._index.get(str(value)) if code is None else code
        if code is not None:
            return code
        meaning = _meaning(value)
        if self.cuts is not None and isinstance(meaning, Decimal):
            return int(np.searchsorted(self.cuts, float(value), side="right"))
        texts, meanings = self._spellings
        if self.is_text and isinstance(value, str) and isinstance(meaning, Decimal):
            return texts.get(_text(value), UNKNOWN)
        return meanings.get(meaning, UNKNOWN)

    def code(self, value: Any) -> int:
        code = self.find(value) if value.__hash__ else UNKNOWN
        if code == UNKNOWN:
            raise unknown(f"state of {self.name!r}:", value, self.states)
        return code


def _text(value: Any) -> str:
    return str(value).strip().casefold()


def _meaning(value: Any) -> str | Decimal:
    """A finite number with all its digits, or else the text, with one word for true and one for false."""
    text = _text(value)
    try:
        return number if (number := Decimal(text)).is_finite() else text
    except InvalidOperation:
        return {"yes": "true", "no": "false"}.get(text, text)


def plain(states: Iterable[Any]) -> tuple[Any, ...]:
    """States that a model file can hold: anything unusual, such as a pandas interval, becomes text."""
    return tuple([state if type(state) in PLAIN else _plain(state) for state in states])


def _plain(state: Any) -> Any:
    if isinstance(state, np.generic):
        state = state.item()
    elif hasattr(state, "to_pydatetime") and not state.nanosecond:
        state = state.to_pydatetime()
    elif hasattr(state, "to_pytimedelta") and not state.nanoseconds:
        state = state.to_pytimedelta()
    return state if type(state) in PLAIN else str(state)


def declared(name: str, states: Any) -> Variable:
    """A variable from a list of states, or from their number: 3 means 0, 1, 2."""
    if isinstance(states, int | np.integer):
        check_size(name, int(states))
        states = range(states)
    # A set has no order for a table's numbers to follow.
    if isinstance(states, str | set | frozenset) or not isinstance(states, Iterable):
        raise InputError(f"The states of {name!r} must be a list or a number, not {states!r}.")
    states = plain(states)
    if any(state is None or state != state for state in states):
        raise InputError(f"A state of {name!r} is missing: {listing(states)}.")
    return checked(name, states)


def checked(name: str, states: tuple[Any, ...]) -> Variable:
    check_size(name, len(states))
    if len(set(states)) < len(states):
        raise InputError(f"The states of {name!r} repeat: {listing(states)}.")
    return Variable(name, states)


def check_size(name: str, count: int) -> None:
    if count < 1:
        raise InputError(f"{name!r} has no states: leave it out, or declare them.")
    if count > MAX_STATES:
        raise LimitError(
            f"{name!r} has {count:,} distinct values, and a node may have {MAX_STATES:,} states. "
            "Leave it out if it is an identifier or a time; otherwise group or bin its values."
        )


def binned(name: str, numbers: Array, bins: int | Sequence[float]) -> Variable:
    """Bins at the given cuts, or `bins` of them with narrow ones at both extremes."""
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if isinstance(bins, int | np.integer):
        cuts = quantile_cuts(ordered, int(bins))
    else:
        cuts = as_column(bins, f"bins[{name!r}]").numbers()
        if not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise InputError(f"The cuts of {name!r} must be finite and increasing, not {bins!r}.")
    check_size(name, len(cuts) + 1)
    bounds = [0, *np.searchsorted(ordered, cuts), len(ordered)]
    # A bin without data is stood for by a number just inside it.
    inside = [np.nextafter(cuts[0], -np.inf) if len(cuts) else 0.0, *cuts]
    typical = [
        float(ordered[(low + high) // 2] if low < high else fallback)
        for (low, high), fallback in zip(pairwise(bounds), inside, strict=True)
    ]
    return Variable(name, _bin_names(cuts), tuple(cuts.tolist()), tuple(typical))


def quantile_cuts(ordered: Array, bins: int) -> Array:
    """Cuts halfway between neighbouring values. Six bins part near 3, 20, 50, 80 and 97 percent."""
    gaps = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(gaps) >= bins:
        even = np.arange(1, bins) / bins
        ranks = len(ordered) * even**3 * (10 - 15 * even + 6 * even**2)
        after = np.searchsorted(gaps, ranks).clip(1, len(gaps) - 1)
        gaps = np.unique(gaps[after - (ranks - gaps[after - 1] < gaps[after] - ranks)])
    low, high = ordered[gaps - 1], ordered[gaps]
    return np.asarray(np.maximum(low / 2 + high / 2, np.nextafter(low, np.inf)))


def _bin_names(cuts: Array) -> tuple[str, ...]:
    if not len(cuts):
        return ("any",)
    tolerance = np.diff(cuts).min() / 20 if len(cuts) > 1 else abs(cuts[0]) / 1000
    shown = []
    for cut in cuts:
        rounded = (float(f"{cut:.{digits}g}") for digits in range(3, 18))
        shown.append(repr(next(r for r in rounded if abs(r - cut) <= tolerance)).removesuffix(".0"))
    return (f"<{shown[0]}", *(f"{low}..{high}" for low, high in pairwise(shown)), f">={shown[-1]}")

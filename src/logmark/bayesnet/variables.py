"""Named states, and the bins that turn numbers into them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing, unknown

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
    def _index(self) -> dict[Any, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _spellings(self) -> dict[Any, int]:
        index: dict[Any, int] = {}
        for code, state in enumerate(self.states):
            key = _spelling(state)
            index[key] = UNKNOWN if key in index else code
        return index

    def find(self, value: Any) -> int:
        """A value's code, or UNKNOWN. Failing an exact match, 1 finds "1", and True finds "TRUE" or "yes"."""
        code = self._index.get(value)
        code = self._index.get(str(value)) if code is None else code
        if code is not None:
            return code
        key = _spelling(value)
        if self.cuts is not None and isinstance(key, float) and math.isfinite(key):
            return int(np.searchsorted(self.cuts, key, side="right"))
        return self._spellings.get(key, UNKNOWN)

    def code(self, value: Any) -> int:
        code = self.find(value) if value.__hash__ else UNKNOWN
        if code == UNKNOWN:
            raise unknown(f"state of {self.name!r}:", value, self.states)
        return code


def _spelling(value: Any) -> str | float:
    text = str(value).strip().casefold()
    try:
        return float(text)
    except ValueError:
        return {"yes": "true", "no": "false"}.get(text, text)


def plain(states: Iterable[Any]) -> tuple[Any, ...]:
    """States that a model file can hold: anything unusual, such as a pandas interval, becomes text."""
    values = (state.item() if isinstance(state, np.generic) else state for state in states)
    return tuple([value if type(value) in PLAIN else str(value) for value in values])


def declared(name: str, states: Any) -> Variable:
    """A variable from a list of states, or from their number: 3 means 0, 1, 2."""
    if isinstance(states, int | np.integer):
        check_size(name, int(states))
        states = range(states)
    if isinstance(states, str) or not isinstance(states, Iterable):
        raise InputError(f"The states of {name!r} must be a list or a number, not {states!r}.")
    states = plain(states)
    check_size(name, len(states))
    if any(state is None or state != state for state in states):
        raise InputError(f"A state of {name!r} is missing: {listing(states)}.")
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
        cuts = np.array(bins, float)
        if cuts.ndim != 1 or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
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

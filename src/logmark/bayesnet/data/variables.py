"""Discrete variables: named states, and how a value finds its state."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing, unknown, warn
from logmark._core.frames.spellings import UNSEEN, CategoryIndex

if TYPE_CHECKING:
    import polars as pl

MAX_STATES = 1000
UNKNOWN = UNSEEN
PLAIN = {str, int, float, bool, date, time, datetime, timedelta, type(None)}


@dataclass(frozen=True)
class Variable:
    """A node's states. A binned one also has the cuts between them, and each bin's median as `typical`.

    If it `is_count`, an observed whole number that is no state is read as the nearest one.
    """

    name: str
    states: tuple[Any, ...]
    cuts: tuple[float, ...] | None = None
    typical: tuple[float, ...] | None = None
    is_count: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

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
    def _index(self) -> CategoryIndex:
        return CategoryIndex(self.states)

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
        code = self._index.exact.get(value)
        code = self._index.exact.get(str(value)) if code is None else code
        if code is not None:
            return code
        meaning = _meaning(value)
        if self.cuts is not None and isinstance(meaning, Decimal):
            return int(np.searchsorted(self.cuts, float(value), side="right"))
        texts, meanings = self._spellings
        if self.is_text and isinstance(value, str) and isinstance(meaning, Decimal):
            code = texts.get(_text(value))
        else:
            code = meanings.get(meaning)
        return self._index.find(value) if code is None else code

    def code(self, value: Any) -> int:
        code = self.find(value) if value.__hash__ else UNKNOWN
        if code == UNKNOWN:
            raise unknown(f"state of {self.name!r}:", value, self.states)
        return code

    def nearest(self, value: Any) -> int:
        """For a count, the code of the state nearest to a whole number from 0 up. Otherwise UNKNOWN."""
        number = _meaning(value)
        if not (self.is_count and isinstance(number, Decimal) and 0 <= number == number.to_integral_value()):
            return UNKNOWN
        return int(np.abs(np.array(self.states, float) - float(min(number, self.states[-1]))).argmin())

    def observed_code(self, value: Any) -> int:
        """As `code`, but a count that was never seen is read as the nearest, with a warning."""
        if self.is_count and self.find(value) == UNKNOWN and (code := self.nearest(value)) != UNKNOWN:
            self.warn_of_counts([value])
            return code
        return self.code(value)

    def warn_of_counts(self, values: list[Any]) -> None:
        warn(f"{self.name!r} was not fitted on {listing(values)}, so the nearest count stands in.")


def are_counts(states: Sequence[Any]) -> bool:
    """Whether sorted states look like counts rather than codes: they start at 0, or mostly go up by 1."""
    if not states or any(type(state) is not int for state in states) or states[0] < 0:
        return False
    return states[0] == 0 or 2 * sum(high - low == 1 for low, high in pairwise(states)) >= len(states) - 1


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

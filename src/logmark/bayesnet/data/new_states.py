"""How a node's states change when later rows hold values that the first ones did not."""

from dataclasses import replace
from typing import Any

import numpy as np

from logmark._core.frames.codes import in_order
from logmark._core.frames.columns import Column
from logmark.bayesnet.data.encoding import MAX_CODES, Bins, discover
from logmark.bayesnet.data.variables import UNKNOWN, Variable, are_counts, checked


def extend_states(old: Variable, column: Column, bins: Bins) -> tuple[Variable, list[int]]:
    """A variable that holds the column too, and the place of each old state in it."""
    if rebinned := _rebinned(old, column, bins):
        return rebinned
    if old.cuts is not None:
        return old, []
    found = discover(column, None)[0]
    # Text is compared exactly, as `fit` does; a column of another type may spell the old states.
    exact = old.is_text and found.is_text
    new = [
        str(state) if old.is_text else state
        for state in found.states
        if (state not in old.states if exact else old.find(state) == UNKNOWN)
    ]
    if not new:
        return old, []
    states = (*old.states, *new)
    variable = checked(old.name, _sorted(states) if _sorted(old.states) == old.states else states)
    if old.is_count:
        variable = replace(variable, is_count=are_counts(variable.states))
    return variable, [variable.states.index(state) for state in old.states]


def _rebinned(old: Variable, column: Column, bins: Bins) -> tuple[Variable, list[int]] | None:
    """Bins for a measurement that began as a constant or as a few whole numbers, such as a dry day's rain."""
    few = len(old.states) <= MAX_CODES and all(type(state) is int for state in old.states)
    before = old.states if few else old.typical if old.cuts == () else None
    if before is None or not column.is_numeric:
        return None
    both = Column(old.name, np.concatenate([np.array(before, float), column.numbers()]))
    distinct = np.unique(both.values[~np.isnan(both.values)])
    if few and len(distinct) <= MAX_CODES and not (distinct % 1).any():  # these may yet prove to be codes
        return None
    variable = discover(both, bins)[0]
    return None if variable.cuts is None else (variable, [variable.find(number) for number in before])


def _sorted(states: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(in_order(states))

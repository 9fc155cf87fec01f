"""How `LandmarkNetwork` reads a table: which column is the time, and which columns form a group."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing, unknown
from logmark._core.frames.codes import Codes
from logmark._core.frames.columns import Column
from logmark._core.text import several
from logmark.landmarks.baseline.calendar import weekday_of
from logmark.landmarks.supervised.cross_validation import day_starts
from logmark.logs.column_names import lookup, matches
from logmark.logs.inference.channel_groups import OTHER, by_prefix
from logmark.logs.timeline import DAY, HOUR

MOST_IN_GROUP = 200


class CachedColumn(Column):
    """A column that is factorized once, both to find its categories and to encode it."""

    @cached_property
    def _codes(self) -> Codes:
        return super().codes()

    def codes(self) -> Codes:
        return self._codes


def time_column(columns: Mapping[str, Column], given: str | None) -> str | None:
    if given is not None and given not in columns:
        raise unknown("time column", given, columns)
    return given or next((name for name, column in columns.items() if _holds_dates(column)), None)


def _holds_dates(column: Column) -> bool:
    return column.kind == "time" and column.time_type != "time"


def calendar(column: Column) -> tuple[Column, Array, Array]:
    """The hours of the day, the days and the weekdays, on the column's own clock. No time is weekday -1."""
    if not _holds_dates(column):
        dtype = column.values.dtype
        raise InputError(f"The time column {column.name!r} must hold dates and times, not {dtype}.")
    times = column.times(local=True)
    clock, unknown_time = times.view(np.int64), np.isnat(times)
    days = clock // DAY
    starts = day_starts(days)
    weekdays = np.repeat(weekday_of(clock[starts]).astype(np.int8), np.diff(starts, append=len(days)))
    hours = (clock - days * DAY) / HOUR
    hours[unknown_time], weekdays[unknown_time] = np.nan, -1
    return Column(column.name, hours), days, weekdays


def members(globs: Any, name: str, names: Sequence[str]) -> list[str]:
    """The columns that a group's names or globs match."""
    for glob in several(globs) or ("",):
        if not any(matches(each, [glob]) for each in names):
            raise InputError(
                f"The group {name!r} has {glob!r}, which matches no free column of {listing(names)}."
            )
    return _checked(name, [each for each in names if matches(each, several(globs))])


def grouping(groups: Any, names: Sequence[str], time: str | None) -> dict[str, list[str]]:
    """Each group's columns. The time column may serve several groups, and the others serve the first."""
    found: dict[str, list[str]] = {}
    if groups is None:
        rest = [name for name in names if name != time]
        for name, group in zip(rest, by_prefix(rest, []), strict=True):
            found.setdefault(group or OTHER, []).append(name)
        if time:
            found.setdefault(lookup("place", list(found)) or "time", []).append(time)
        return {name: _checked(name, own) for name, own in found.items()}
    if not isinstance(groups, Mapping) or not groups:
        raise InputError(f"groups must map each group's name to its columns or globs, not {groups!r}.")
    for name, globs in groups.items():
        used = {column for own in found.values() for column in own} - {time}
        found[str(name)] = members(globs, name, [column for column in names if column not in used])
    return found


def _checked(name: str, columns: list[str]) -> list[str]:
    if len(columns) > MOST_IN_GROUP:
        raise LimitError(
            f"The group {name!r} has {len(columns):,} columns; the limit is {MOST_IN_GROUP}. Divide it."
        )
    return columns

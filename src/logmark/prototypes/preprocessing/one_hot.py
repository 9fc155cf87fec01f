"""One-hot encoding: one feature for each numeric column and for each category of the others."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing, warn
from logmark._core.frames.codes import Codes
from logmark._core.frames.columns import Column
from logmark._core.frames.spellings import CategoryIndex, category_key
from logmark._core.frames.times import as_time, from_microseconds, microseconds, time_type, to_microseconds

MOST_CATEGORIES = 256
MOST_VALUES = 1_000_000_000
NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")

Reader = Callable[[int, int], Array]


class CodedOnce(Column):
    """A column that keeps its codes, which a fit needs to find the categories and again to read them."""

    @cached_property
    def _codes(self) -> Codes:
        return super().codes()

    def codes(self) -> Codes:
        return self._codes


@dataclass
class Encoding:
    """Feature j comes from column `sources[j]`: its number, or whether it equals `categories[j]`.

    `times` gives the type of each column of dates, times or durations, whose numbers are microseconds.
    """

    names: list[str]
    sources: list[int]
    categories: list[Any]
    times: dict[int, str]

    @classmethod
    def of(cls, columns: list[Column]) -> "Encoding":
        encoding = cls([column.name for column in columns], [], [], {}).extended(columns)
        if ignored := [name for i, name in enumerate(encoding.names) if i not in encoding.sources]:
            warn(f"Ignoring the columns {listing(ignored)}: they hold no numbers and no value that repeats.")
        return encoding

    def extended(self, columns: list[Column]) -> "Encoding":
        """This encoding followed by the features that it lacks for these columns."""
        sources, categories, times = list(self.sources), list(self.categories), dict(self.times)
        features = self._features()
        for source, column in enumerate(columns):
            known = [self.categories[j] for j in features.get(source, [])]
            if known:
                new = [] if known == [None] else _categories(column.codes(), known)
            else:
                new, kind = _first_features(column)
                times |= {source: kind} if kind else {}
            sources += [source] * len(new)
            categories += new
        if len(sources) * len(columns[0]) > MOST_VALUES:
            raise LimitError(
                f"{len(columns[0]):,} rows of {len(sources):,} features (each category is one) are past the "
                f"limit of {MOST_VALUES:,} values. Use fewer columns, or IRPAClassifier.partial_fit."
            )
        return Encoding(self.names, sources, categories, times)

    @property
    def is_plain(self) -> bool:
        """Whether the features are the columns themselves."""
        return len(self.names) == len(self.sources) == self.categories.count(None) and not self.times

    @property
    def is_category(self) -> Array:
        return np.array([category is not None for category in self.categories], bool)

    def reader(self, columns: list[Column]) -> Reader:
        """A function from a range of rows to their features. Missing is NaN; an unseen category is all 0."""
        numbers, coded = [], []
        for source, features in self._features().items():
            if self.categories[features[0]] is None:
                numbers.append((features[0], _numbers(columns[source], self.times.get(source))))
                continue
            index = CategoryIndex(self.categories[j] for j in features)
            coded.append((np.array(features), columns[source].codes().matched(index)))

        def read(start: int, stop: int) -> Array:
            rows = np.zeros((stop - start, len(self.sources)), order="F")
            for feature, values in numbers:
                rows[:, feature] = values[start:stop]
            for features, codes in coded:
                part = codes[start:stop]
                (known,) = (part >= 0).nonzero()
                rows[known, features[part[known]]] = 1
                if len(known) < len(part):
                    rows[np.ix_(part == -1, features)] = np.nan
            return rows

        return read

    def decoded(self, rows: Array) -> dict[str, Array]:
        """Rows of features as the user's columns. A category column gets its likeliest category."""
        columns = {name: np.full(len(rows), None) for name in self.names}
        for source, features in self._features().items():
            marks = np.array([self.categories[j] for j in features], object)
            part = rows[:, features]
            likeliest = np.where(part.max(axis=1) > 0, marks[part.argmax(axis=1)], np.array(None))
            values = part[:, 0] if marks[0] is None else likeliest
            if kind := self.times.get(source):
                values = np.array([from_microseconds(number, kind) for number in values.tolist()], object)
            columns[self.names[source]] = values
        return columns

    def _features(self) -> dict[int, list[int]]:
        features: dict[int, list[int]] = {}
        for feature, source in enumerate(self.sources):
            features.setdefault(source, []).append(feature)
        return features


def _numbers(column: Column, known: str | None) -> Array:
    """A column of numbers, or the microseconds of one that the model knows as times of a type."""
    given = column.time_type
    if (given or not known) and _noun(given) != _noun(known):
        raise InputError(f"Column {column.name!r} must hold {_noun(known)}, not {_noun(given)}.")
    if not known:
        return column.numbers()
    if given and given != "time":
        return microseconds(column.times())
    found, numbers = column.codes(), []
    for level in found.levels:
        if (value := as_time(level)) is None or _noun(time_type(value)) != _noun(known):
            raise InputError(f"Column {column.name!r} must hold {_noun(known)}, but it has {level!r}.")
        numbers.append(to_microseconds(value))
    return np.array([*numbers, np.nan]).take(found.codes)


def _noun(of_type: str | None) -> str:
    return {None: "numbers", "duration": "durations", "time": "times of day"}.get(of_type, "dates")


def _first_features(column: Column) -> tuple[list[Any], str | None]:
    """A column's categories, or [None] for one of numbers or times; and the type of its times."""
    if column.is_nested:
        raise InputError(f"Column {column.name!r} holds several values in a cell. Give each its own column.")
    if (kind := column.time_type) or column.is_numeric:
        return [None], kind
    found = column.codes()
    if found.levels and not column.is_categorical:
        if all(as_time(level) is not None for level in found.levels):
            # A date with a time outranks a bare date.
            return [None], max(time_type(as_time(level)) for level in found.levels)
        if _is_decimal_text(column.name, found.levels):
            return [None], None
    return _categories(found, []), None


def _is_decimal_text(name: str, levels: list[Any]) -> bool:
    """Whether text holds numbers with decimals; whole ones may be codes, such as those of towns.

    A marker such as "?" must not quietly turn a column of numbers into categories.
    """
    words = list(islice((level for level in levels if not NUMBER.fullmatch(str(level))), 4))
    if 0 < len(words) < 4 and len(levels) - len(words) >= 8:
        raise InputError(
            f"Column {name!r} holds numbers, but also {listing(sorted(words, key=str))}. Mark that as "
            "missing (--na in a command), or give the column a categorical type."
        )
    decimals = len(levels) >= 8 and any("." in str(level) for level in levels)
    return not words and (decimals or isinstance(levels[0], Decimal))


def _categories(found: Codes, known: list[Any]) -> list[Any]:
    """The commonest categories that are not known yet. Among many, one seen once is an identifier."""
    codes, first, counts = np.unique(found.codes, return_index=True, return_counts=True)
    keep = (codes >= 0) & (counts >= (2 if len(codes) > 32 else 1))
    taken = {category_key(level) for level in known}
    new = []
    for code in codes[keep][np.lexsort((first[keep], -counts[keep]))]:
        level = found.levels[code]
        if len(taken) >= MOST_CATEGORIES:
            break
        if category_key(level) not in taken:
            taken.add(category_key(level))
            new.append(level if type(level) in (str, bool, int, float) else str(level))
    return new

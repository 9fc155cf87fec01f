"""The builder that every reader fills, which ties each error to a line of the file."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, unknown
from logmark.bayesnet.cpt import RowError, checked_tables, table_shape
from logmark.bayesnet.dag import CycleError, topological_order
from logmark.bayesnet.data.variables import Variable, checked

# What a writer gets for each node: its parents and itself, and the cells of its table as text.
FamilyText: TypeAlias = tuple[list[Variable], list[str]]
Place: TypeAlias = Any  # whatever a reader's `line_of` turns into a line number
# Cells that a file may leave to a default row.
IMPLIED_CELLS = 1 << 21


class LineError(Exception):
    """An error at a line of a network file; `formats.read` adds the path."""

    def __init__(self, line: int, error: InputError | str) -> None:
        super().__init__(str(error))
        self.line, self.kind = line, InputError if isinstance(error, str) else type(error)


class NetworkBuilder:
    """Collects a file's variables and tables, and checks them in `finished`."""

    def __init__(self, line_of: Callable[[Place], int], size: int) -> None:
        self._room = size + IMPLIED_CELLS
        self.variables: dict[str, Variable] = {}
        self.families: dict[str, list[Variable]] = {}
        self.tables: dict[str, Array] = {}
        self._places: dict[str, Place] = {}
        self._words: list[str] = []
        self._row_places: dict[str, Sequence[Place]] = {}
        self._line_of = line_of

    def error(self, place: Place, error: InputError | str) -> LineError:
        return LineError(self._line_of(place), error)

    def declare(self, place: Place, name: str, states: Sequence[str]) -> None:
        if name in self.variables:
            raise self.error(place, f"{name!r} is declared twice.")
        try:
            self.variables[name], self._places[name] = checked(name, tuple(states)), place
        except InputError as error:
            raise self.error(place, error) from None

    def family(self, place: Place, name: str, parents: Sequence[str]) -> tuple[int, ...]:
        """Record a node's parents, and return the shape of its table."""
        members = [*parents, name]
        try:
            family = [self.variables[member] for member in members]
        except KeyError as error:
            raise self.error(place, unknown("variable", error.args[0], self.variables)) from None
        if name in self.families or len(set(members)) < len(members):
            raise self.error(place, f"{name!r} has two tables, or its table names a variable twice.")
        self.families[name], self._places[name] = family, place
        try:
            shape = table_shape(family)
        except InputError as error:
            raise self.error(place, error) from None
        self._room -= math.prod(shape)
        if self._room < 0:
            raise self.error(
                place, LimitError(f"The table of {name!r} is far larger than this file can hold.")
            )
        return shape

    def check_count(self, place: Place, words: list[str], count: int) -> list[str]:
        if len(words) != count:
            raise self.error(place, f"Expected {count} probabilities, but found {len(words)}.")
        return words

    def fill(self, name: str, words: list[str], places: Sequence[Place]) -> None:
        """Record the cells of the latest family, with the place of the table or that of each row."""
        self._words += words
        self._row_places[name] = places

    def _row_error(self, name: str, row: int, error: InputError | str) -> LineError:
        places = self._row_places[name]
        return self.error(places[row % len(places)], error)

    def _numbers(self) -> Array:
        """All cells at once, which Polars reads several times faster than `float`."""
        import polars as pl

        numbers = pl.Series(self._words, dtype=pl.String).cast(pl.Float64, strict=False)
        if numbers.has_nulls():
            cell = first = int(numbers.is_null().arg_true()[0])
            for name, family in self.families.items():
                if cell < math.prod(shape := table_shape(family)):
                    message = f"Expected a probability, but found {self._words[first][:40]!r}."
                    raise self._row_error(name, cell // shape[-1], message)
                cell -= math.prod(shape)
        return numbers.to_numpy()

    def finished(self, counts: bool = False) -> "NetworkBuilder":
        if not self.variables:
            raise LineError(1, "The file declares no variables.")
        for name in self.variables:
            if name not in self.families:
                raise self.error(self._places[name], f"{name!r} has no table.")
        try:
            tables = checked_tables(self._numbers(), list(self.families.values()), counts)
        except RowError as error:
            raise self._row_error(error.node, error.row, str(error)) from None
        self.tables = dict(zip(self.families, tables, strict=True))
        parents = {name: [each.name for each in family[:-1]] for name, family in self.families.items()}
        try:
            topological_order(parents)
        except CycleError as error:
            raise self.error(self._places[error.node], str(error)) from None
        return self

    def renamed(self, originals: dict[str, list[str]]) -> "NetworkBuilder":
        """Give nodes the name and states listed for them, unless the file was since edited to disagree."""
        if not originals:
            return self
        new = dict(self.variables)
        for old, (name, *states) in originals.items():
            only_filler = len(states) == 1 and not self.tables[old][..., 1:].any()
            if len(set(states)) == len(states) and (len(states) == len(new[old].states) or only_filler):
                new[old] = Variable(name, tuple(states))
        if len({each.name for each in new.values()}) < len(new):
            return self
        self.variables = {each.name: each for each in new.values()}
        self.families = {
            new[old].name: [new[each.name] for each in own] for old, own in self.families.items()
        }
        self.tables = {
            name: self.tables[old][tuple(map(slice, table_shape(family)))].copy()
            for old, (name, family) in zip(self.tables, self.families.items(), strict=True)
        }
        return self

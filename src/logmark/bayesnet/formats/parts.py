"""What every reader builds, with each fault tied to a place in the file."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, unknown
from logmark.bayesnet.graph import topological
from logmark.bayesnet.tables import RowError, read_table, table_shape
from logmark.bayesnet.variables import Variable, declared

Family: TypeAlias = tuple[list[Variable], Array]


class LineError(Exception):
    def __init__(self, line: int, error: InputError | str) -> None:
        super().__init__(str(error))
        self.line, self.kind = line, InputError if isinstance(error, str) else type(error)


class Parts:
    """Variables and tables. A place is whatever `line_of` turns into a line number."""

    def __init__(self, line_of: Callable[[int], int]) -> None:
        self.variables: dict[str, Variable] = {}
        self.families: dict[str, list[Variable]] = {}
        self.tables: dict[str, Array] = {}
        self._places: dict[str, int] = {}
        self._line_of = line_of

    def error(self, place: int, error: InputError | str) -> LineError:
        return LineError(self._line_of(place), str(error) if isinstance(error, RowError) else error)

    def declare(self, place: int, name: str, states: Sequence[str]) -> None:
        if name in self.variables:
            raise self.error(place, f"{name!r} is declared twice.")
        try:
            self.variables[name], self._places[name] = declared(name, states), place
        except InputError as error:
            raise self.error(place, error) from None

    def family(self, place: int, name: str, parents: Sequence[str]) -> tuple[int, ...]:
        """Record a node's parents, and return the shape of its table."""
        members = [*parents, name]
        for member in members:
            if member not in self.variables:
                raise self.error(place, unknown("variable", member, self.variables))
        if name in self.families or len(set(members)) < len(members):
            raise self.error(place, f"{name!r} has two tables, or its table names a variable twice.")
        self.families[name], self._places[name] = [self.variables[member] for member in members], place
        try:
            return table_shape(self.families[name])
        except InputError as error:
            raise self.error(place, error) from None

    def numbers(self, place: int, words: Sequence[str], shape: tuple[int, ...]) -> Array:
        try:
            numbers = np.array(list(map(float, words)))
        except ValueError as error:
            raise self.error(place, f"Expected a probability, but {error}.") from None
        if len(numbers) != math.prod(shape):
            raise self.error(place, f"Expected {math.prod(shape)} probabilities, but found {len(numbers)}.")
        return numbers.reshape(shape)

    def fill(self, place: int, name: str, table: Array, row_places: dict[int, int] | None = None) -> None:
        try:
            self.tables[name] = read_table(table, self.families[name])
        except RowError as error:
            raise self.error((row_places or {}).get(error.row, place), error) from None

    def finished(self) -> "Parts":
        if not self.variables:
            raise LineError(1, "The file declares no variables.")
        for name in self.variables:
            if name not in self.tables:
                raise self.error(self._places[name], f"{name!r} has no table.")
        try:
            topological({name: [each.name for each in family[:-1]] for name, family in self.families.items()})
        except InputError as error:
            raise self.error(self._places[error.__context__.args[1][0]], error) from None  # type: ignore[union-attr]
        return self

"""What an emission family supplies. Inference and the EM loop know nothing else about it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError
from logmark.hmm.data.column_stats import ColumnStats
from logmark.hmm.data.heaps import Heap

FLOAT = np.dtype(np.float64)
NEGLIGIBLE = 1e-12  # a state expected on fewer steps than this keeps its parameters


@dataclass(frozen=True)
class MStepSettings:
    """What an M-step may use beside its statistics.

    `variance_floor` is the least variance of each column, `fixed` the letters of parameters to leave alone.
    """

    variance_floor: Array
    fixed: str = ""
    priors: dict[str, Any] = field(default_factory=dict)
    heaps: Sequence[Heap] = ()

    def floor_at(self, means: Array) -> Array:
        """The least variances of states with these `means` (states, columns), which is more near a heap."""
        floor = np.tile(self.variance_floor, (len(means), 1))
        for column, value, variance in self.heaps:
            floor[:, column] = np.maximum(floor[:, column], variance - (means[:, column] - value) ** 2)
        return floor

    def column(self, i: int) -> "MStepSettings":
        heaps = [heap._replace(column=0) for heap in self.heaps if heap.column == i]
        return MStepSettings(self.variance_floor[i : i + 1], self.fixed, self.priors, heaps)


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """The emission distributions of all states, as a frozen dataclass whose arrays have a row per state.

    `X` is always a float array of (steps, columns), in which NaN is missing.
    """

    initial_smoothing: ClassVar[float] = 0.0
    """The share of all rows mixed into each state's start, for families that cannot recover from a zero."""

    @classmethod
    def blank(cls, states: int, stats: ColumnStats) -> Self:
        """Every state alike, at the scale of the data: what initialisation starts from."""
        raise NotImplementedError(f"{cls.__name__} must define blank() to be fitted from scratch.")

    @abstractmethod
    def log_likelihoods(self, X: Array) -> Array:
        """A new array of (steps, states). A missing cell adds nothing."""

    @abstractmethod
    def statistics(self, X: Array, posteriors: Array) -> Sequence[Any]:
        """Sums over the rows, weighted by `posteriors` (steps, states). Those of several blocks are added."""

    @abstractmethod
    def updated(self, statistics: Sequence[Any], settings: MStepSettings) -> Self:
        """The M-step."""

    @abstractmethod
    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        """One row for each of the given states."""

    @abstractmethod
    def moments(self) -> tuple[Array, Array]:
        """Means and variances, each (states, columns)."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of states and of columns."""
        return self.moments()[0].shape

    @property
    def n_parameters(self) -> int:
        return sum(values.size for values in self._arrays().values())

    def checked(self, states: int, name: str) -> Self:
        """A copy fit for use, from parameters that a person may have set. Errors mention `name`."""
        return self

    def check_data(self, X: Array, names: Sequence[str]) -> None:
        """Raise InputError for a value that the family cannot hold."""
        return

    def features(self, X: Array) -> Array:
        """The columns on a scale where states have a similar variance, for clustering."""
        return X

    def initialised(
        self, statistics: Sequence[Any], settings: MStepSettings, rng: np.random.Generator
    ) -> Self:
        """The first M-step, from a blank family and a clustering."""
        return self.updated(statistics, settings)

    def carried(self, statistics: Sequence[Any], later: Self) -> Sequence[Any]:
        """The same statistics as a `later` family would take them, for `partial_fit` to add to.

        Only sums that depend on the parameters, such as those about the means, need changing.
        """
        return statistics

    def predicted(self, probabilities: Array) -> tuple[Array, Array]:
        """The mean and variance of each column, from state probabilities along the last axis."""
        means, variances = self.moments()
        mean, unbounded = probabilities @ means, np.isinf(variances)
        variance = probabilities @ np.where(unbounded, 0, variances)
        if unbounded.any():
            variance[probabilities @ unbounded > 0] = np.inf
        # About the mixture's mean, so that a small variance keeps its digits.
        for state, own in enumerate(means):
            variance += probabilities[..., state, None] * (own - mean) ** 2
        return mean, variance

    def described(self, column: int, names: Sequence[str]) -> dict[str, Array]:
        """What a summary shows of one of the columns `names`: arrays of (states,), the main one first."""
        means, variances = self.moments()
        return {"mean": means[:, column], "std": np.sqrt(variances[:, column])}

    def reordered(self, order: Array) -> Self:
        return replace(self, **{name: values[order] for name, values in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        return {name: value for name, value in self.__getstate__().items() if isinstance(value, np.ndarray)}

    def __getstate__(self) -> dict[str, Any]:
        """Tables that are cached for the kernels stay out of files."""
        return {each.name: getattr(self, each.name) for each in fields(self)}


def rows_of(values: Array, columns: int, rows: int | None = None) -> Array:
    """An array that a kernel may trust to have this shape."""
    if values.dtype is not FLOAT or not values.flags.carray:
        values = for_kernel(values)
    if values.shape != (len(values) if rows is None else rows, columns):
        raise InputError(f"Expected shape ({rows or 'steps'}, {columns}), not {values.shape}.")
    return values


def draw_rows(probabilities: Array, rows: Array, rng: np.random.Generator) -> Array:
    """For each entry of `rows`, a column drawn from that row of `probabilities`."""
    cumulative = probabilities.cumsum(axis=1)
    uniforms, drawn = rng.random(len(rows)), np.empty(len(rows), np.int64)
    for row, limits in enumerate(cumulative / cumulative[:, -1:]):
        chosen = np.flatnonzero(rows == row)
        drawn[chosen] = limits.searchsorted(uniforms[chosen], "right")
    return drawn

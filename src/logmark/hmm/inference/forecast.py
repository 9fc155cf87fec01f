"""Forecasts: the predictive distribution of the states and observations of the steps to come."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError
from logmark._core.validation import check_int
from logmark.hmm.families.autoregressive import Autoregressive
from logmark.hmm.families.product import categorical_columns
from logmark.hmm.parameters import HMMParameters
from logmark.hmm.transitions import MarkovChain

if TYPE_CHECKING:
    import polars as pl

MOST_STEPS = 1_000_000
MOST_VALUES = 2**28


@dataclass(frozen=True)
class Forecast:
    """Row `i` of each array is for `i + 1` steps ahead. Several sequences add a leading axis.

    states: the probability of each state, in the order of `labels`.
    mean, std: of each of the `columns`; NaN for a column of symbols.
    probabilities: for each column of symbols, the probability of each of its `symbols`.
    """

    states: Array
    mean: Array
    std: Array
    probabilities: dict[str, Array]
    labels: list[Any]
    columns: list[str]
    symbols: dict[str, list[Any]]
    keys: list[Any] | None = None

    def to_frame(self) -> "pl.DataFrame":
        """A row for each step, with the likeliest state and symbols and their probabilities."""
        import polars as pl

        steps, size = self.states.shape[-2:]
        states = self.states.reshape(-1, size)
        sequence, step = np.divmod(np.arange(len(states)), steps)
        table: dict[str, Any] = {}
        if self.states.ndim == 3:
            table["sequence"] = sequence if self.keys is None else pl.Series(self.keys).gather(sequence)
        table |= {"step": step + 1, "state": pl.Series(self.labels).gather(states.argmax(axis=1))}
        table |= {f"p_{label}": states[:, state] for state, label in enumerate(self.labels)}
        for i, name in enumerate(self.columns):
            if name in self.symbols:
                probabilities = self.probabilities[name].reshape(len(states), -1)
                likeliest = pl.Series(self.symbols[name], strict=False).gather(probabilities.argmax(axis=1))
                table |= {f"{name}_likeliest": likeliest, f"{name}_probability": probabilities.max(axis=1)}
            else:
                table |= {f"{name}_mean": self.mean[..., i].ravel(), f"{name}_std": self.std[..., i].ravel()}
        return pl.DataFrame(table)


class Origin(NamedTuple):
    """Where sequences end: the substates' probabilities, and the last row that the family saw of each."""

    beliefs: Array
    rows: Array
    several: bool = False  # whether the forecast has an axis for the sequence
    keys: list[Any] | None = None


def forecast(
    parameters: HMMParameters, origin: Origin, steps: int, labels: list[Any], covariates: Any = None
) -> Forecast:
    chain, family, now = parameters.chain, parameters.family, origin.beliefs
    names, symbolic = parameters.encoding.names, categorical_columns(family)
    width = chain.states + 2 * len(names) + sum(len(f.alphabet) for f in symbolic.values())
    most = min(MOST_STEPS, MOST_VALUES // (width * len(now)))
    if check_int("steps", steps, 1) > most:
        raise LimitError(f"{steps:,} steps are more than the limit of {most:,} for this forecast.")
    planned = parameters.encoding.planned_covariates(covariates, steps, len(now), origin.keys)
    lags = parameters.encoding.lags * len(names)
    if len(now) * chain.substates * max(0 if planned is None else chain.substates, lags**2) > MOST_VALUES:
        raise LimitError(f"{len(now):,} sequences are too many for one forecast of this model.")
    states = np.empty((steps, len(now), chain.states))
    for step, matrix in enumerate(_matrices(chain, steps, planned)):
        now = now.dot(matrix) if planned is None else (now[:, None] @ matrix)[:, 0]
        states[step] = chain.merged(now)
    states = np.ascontiguousarray(states.swapaxes(0, 1))
    if isinstance(family, Autoregressive):
        mean, variance = _autoregression(family, chain, origin, _matrices(chain, steps, planned))
    else:
        mean, variance = family.predicted(states)
    for i in symbolic:
        mean[..., i] = variance[..., i] = np.nan
    if not origin.several:
        states, mean, variance = states[0], mean[0], variance[0]
    probabilities = {names[i]: states @ column.probabilities for i, column in symbolic.items()}
    symbols = {names[i]: list(column.alphabet) for i, column in symbolic.items()}
    return Forecast(states, mean, np.sqrt(variance), probabilities, labels, list(names), symbols, origin.keys)


def _matrices(chain: MarkovChain, steps: int, planned: Array | None) -> Iterator[Array]:
    """The transitions into each step."""
    return repeat(chain.matrix(), steps) if planned is None else map(chain.matrix, planned.swapaxes(0, 1))


def _autoregression(
    family: Autoregressive, chain: MarkovChain, origin: Origin, matrices: Iterator[Array]
) -> tuple[Array, Array]:
    """Exact means and variances, from the moment recursion of a Markov jump linear system.

    Its vector is the last `order` steps, less the origin's last step so as to keep digits, and then a one.
    `moments` (sequences, substates, size, size) is its expected outer product, times being in a substate.
    """
    columns, lags = family.slopes.shape[1:]
    if np.isnan(recent := origin.rows[:, :lags]).any():
        raise InputError(f"To forecast, the last {family.order} steps of each sequence must be complete.")
    level, owners = np.tile(recent[:, :columns], family.order), np.arange(chain.substates) // chain.min_stay
    dynamics = np.zeros((len(level), chain.states, lags + 1, lags + 1))
    dynamics[..., :-1, :-1], dynamics[..., -1, -1] = np.eye(lags, k=-columns), 1
    dynamics[..., :columns, :-1] = family.slopes
    drift = np.einsum("kij,nj->nki", family.slopes, level) - level[:, None, :columns]
    dynamics[..., :columns, -1] = family.intercepts + drift
    dynamics, noise = dynamics[:, owners], family.covariances[owners]
    vector = np.column_stack([recent - level, np.ones(len(level))])
    moments, means, variances = np.einsum("nk,ni,nj->nkij", origin.beliefs, vector, vector), [], []
    with np.errstate(over="ignore", invalid="ignore"):  # an explosive series outgrows the floats
        for matrix in matrices:
            moments = (matrix.mT @ moments.reshape(*moments.shape[:2], -1)).reshape(moments.shape)
            moments = dynamics @ moments @ dynamics.mT
            moments[..., :columns, :columns] += moments[..., -1:, -1:] * noise
            total = moments[:, :, :columns].sum(axis=1)
            means.append(level[:, :columns] + total[..., -1])
            variances.append(total.diagonal(0, 1, 2) - total[..., -1] ** 2)
    return np.stack(means, axis=1), np.maximum(np.stack(variances, axis=1), 0)

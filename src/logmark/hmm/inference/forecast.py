"""Forecasts: the predictive distribution of the states and observations of the steps to come."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import LimitError
from logmark._core.validation import check_int
from logmark.hmm.families.product import categorical_columns
from logmark.hmm.parameters import HMMParameters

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


def forecast(
    parameters: HMMParameters, now: Array, steps: int, labels: list[Any], keys: list[Any] | None = None
) -> Forecast:
    """From the present state probabilities, whose last axis is the state."""
    names, symbolic = parameters.encoding.names, categorical_columns(parameters.family)
    width = parameters.chain.states + 2 * len(names) + sum(len(f.alphabet) for f in symbolic.values())
    most = min(MOST_STEPS, MOST_VALUES // (width * (now.size // parameters.chain.states)))
    if check_int("steps", steps, 1) > most:
        raise LimitError(f"{steps:,} steps are more than the limit of {most:,} for this forecast.")
    states = np.empty((*now.shape[:-1], steps, parameters.chain.states))
    transitions = parameters.chain.transitions / parameters.chain.transitions.sum(axis=1, keepdims=True)
    for step in range(steps):
        states[..., step, :] = now = now @ transitions
    means, variances = parameters.family.moments()
    mean, variance = states @ means, states @ variances
    for state, own in enumerate(means):  # about the mixture's mean, so that a small variance keeps its digits
        variance += states[..., state, None] * (own - mean) ** 2
    mean[..., list(symbolic)] = variance[..., list(symbolic)] = np.nan
    probabilities = {names[i]: states @ family.probabilities for i, family in symbolic.items()}
    symbols = {names[i]: list(family.alphabet) for i, family in symbolic.items()}
    return Forecast(states, mean, np.sqrt(variance), probabilities, labels, list(names), symbols, keys)

"""Filtering one observation at a time, in constant memory."""

import math
from collections import deque
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.validation import check_int
from logmark.hmm.extended_chain import ExtendedChain
from logmark.hmm.inference import edge_recursions, log_space
from logmark.hmm.inference.blocked import ImpossibleSequenceError
from logmark.hmm.inference.edge_lattice import EdgeLattice
from logmark.hmm.inference.forecast import Forecast, Origin, forecast
from logmark.hmm.parameters import HMMParameters
from logmark.hmm.transitions import FIRST_STEP

MOST_LAG = 100_000


class StreamingFilter:
    """Made by `parameters.stream(lag)`. It keeps the parameters that the model had then, and can be pickled.

    steps: the number of observations so far. log_likelihood: of all of them.
    """

    def __init__(self, parameters: HMMParameters, labels: list[Any], lag: int = 0) -> None:
        self._parameters, self.lag = parameters, check_int("lag", lag, 0, MOST_LAG)
        self._labels, self.steps, self.log_likelihood = labels, 0, 0.0
        # The last row that the family saw: an observation and, for an autoregression, those before it.
        self._row = np.full((1, len(parameters.encoding.names) * (parameters.encoding.lags + 1)), np.nan)
        self._begin()

    def _begin(self) -> None:
        chain = self._parameters.chain
        # Each update is a forward pass over two rows: the last beliefs as a start, and the new observation.
        self._log_start, self._log_emissions = chain.log_start.copy(), np.zeros((2, chain.states))
        self._pair, self._log_scales, self._bounds = np.empty((2, chain.width)), np.empty(2), np.array([0, 2])
        # Log beliefs are written twice, a window apart, so that the latest window is always one slice.
        self._history = np.empty((2 * (self.lag + 1), chain.width))

    def update(self, observation: Any) -> Array:
        """Take a value, a row or a dict by column (None is missing), and return the state probabilities now.

        An observation that raises an error leaves the filter as it was.
        """
        parameters = self._parameters
        X, covariates = parameters.encoding.row_with_covariates(observation)
        parameters.check(X)
        if parameters.encoding.lags:
            X = np.hstack([X, self._row[:, : -X.shape[1]]])
        self.log_likelihood += self._advance(parameters.family.log_likelihoods(X), covariates)
        self._row = X
        self.steps += 1
        return self.filtered

    def _advance(self, log_emissions: Array, covariates: Array | None) -> float:
        """Move the beliefs on by one step, and return its log-likelihood."""
        chain, row = self._parameters.chain, min(self.steps, 1)
        self._log_emissions[0] = 0.0
        self._log_emissions[row] = log_emissions
        self._bounds[1] = row + 1
        log_space.forward(
            self._log_start,
            chain.log_transitions,
            chain.predecessors,
            self._log_emissions,
            self._bounds,
            self._pair,
            self._log_scales,
            True,
            chain.lanes,
            chain.wide,
        )
        gain = self._log_scales.item(row)
        if gain == -math.inf:
            raise ImpossibleSequenceError(self.steps)
        self._log_start[FIRST_STEP] = self._history[self.steps % (self.lag + 1) :: self.lag + 1] = self._pair[
            row
        ]
        return float(gain)

    def _beliefs(self) -> Array:
        return np.asarray(np.exp(self._log_start[FIRST_STEP, : self._parameters.chain.states]))

    @property
    def filtered(self) -> Array:
        """The state probabilities at the last observation; before any, those of the start."""
        return self._parameters.chain.merged(self._beliefs())

    @property
    def smoothed(self) -> Array | None:
        """The state probabilities `lag` steps ago given all observations, or None until there are enough."""
        return self.recent()[0] if self.steps > self.lag else None

    def recent(self) -> Array:
        """The smoothed probabilities of the last `lag + 1` steps, oldest first: for when a stream ends."""
        chain, window = self._parameters.chain, self.lag + 1
        end = self.steps % window + window
        beliefs = self._history[end - min(self.steps, window) : end]
        posteriors, work = np.exp(beliefs), np.empty((chain.width + 1, chain.width))
        bounds = np.array([0, len(beliefs)])
        log_space.backward(
            chain.log_transposed, chain.predecessors, bounds, beliefs, posteriors, work, 0, 0, chain.lanes
        )
        return np.asarray(posteriors[:, : chain.states])

    def forecast(self, steps: int = 1, *, covariates: Any = None) -> Forecast:
        """The states and observations of the steps after the last observation."""
        if not self.steps:
            raise InputError("A forecast needs at least one observation.")
        origin = Origin(self._beliefs()[None], self._row)
        return forecast(self._parameters, origin, steps, self._labels, covariates)


class _EdgeFilter(StreamingFilter):
    """For an `ExtendedChain`. It smooths from the edges' shares at the last steps."""

    def _begin(self) -> None:
        assert isinstance(self._parameters.chain, ExtendedChain)
        self._chain = self._parameters.chain
        self._log_start, self._shares = self._chain.log_start, deque[Array](maxlen=self.lag + 1)

    def _advance(self, log_emissions: Array, covariates: Array | None) -> float:
        if self.steps:
            log_emissions = np.vstack([np.zeros(log_emissions.shape), log_emissions])
            covariates = None if covariates is None else covariates.repeat(2, axis=0)
        bounds = np.array([0, len(log_emissions)])
        lattice = EdgeLattice(self._chain, self._log_start, log_emissions, bounds, False, covariates)
        if (gain := float(lattice.log_scales.sum())) == -math.inf:
            raise ImpossibleSequenceError(self.steps)
        self._log_start = lattice.message(-1)[0]
        self._shares.append(lattice.shares[-1].copy())
        lattice.release()
        return gain

    def _beliefs(self) -> Array:
        return np.asarray(np.exp(self._log_start))

    def recent(self) -> Array:
        posteriors = np.zeros((len(self._shares), self._chain.substates))
        if self.steps:
            posteriors[-1], bounds = self._beliefs(), np.array([0, len(posteriors)])
            shares, flows = np.array(self._shares), np.empty((0, 0))
            edge_recursions.backward(self._chain.states, bounds, shares, posteriors, flows)
        return self._chain.merged(posteriors)


def streaming_filter(parameters: HMMParameters, labels: list[Any], lag: int) -> StreamingFilter:
    kind = _EdgeFilter if isinstance(parameters.chain, ExtendedChain) else StreamingFilter
    return kind(parameters, labels, lag)

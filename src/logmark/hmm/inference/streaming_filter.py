"""Filtering one observation at a time, in constant memory."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.validation import check_int
from logmark.hmm.inference import log_space
from logmark.hmm.inference.blocked import ImpossibleSequenceError
from logmark.hmm.inference.forecast import Forecast, forecast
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
        chain = parameters.chain
        # Each update is a forward pass over two rows: the last beliefs as a start, and the new observation.
        self._log_start, self._log_emissions = chain.log_start.copy(), np.zeros((2, chain.states))
        self._pair, self._log_scales, self._bounds = np.empty((2, chain.width)), np.empty(2), np.array([0, 2])
        # Log beliefs are written twice, a window apart, so that the latest window is always one slice.
        self._history = np.empty((2 * (self.lag + 1), chain.width))

    def update(self, observation: Any) -> Array:
        """Take a value, a row or a dict by column (None is missing), and return the state probabilities now.

        An observation that raises an error leaves the filter as it was.
        """
        parameters, chain = self._parameters, self._parameters.chain
        X = parameters.encoding.row(observation)
        parameters.check(X)
        row = min(self.steps, 1)
        self._log_emissions[0] = 0.0
        self._log_emissions[row] = parameters.family.log_likelihoods(X)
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
        self.steps += 1
        self.log_likelihood += gain
        return self.filtered

    @property
    def filtered(self) -> Array:
        """The state probabilities at the last observation; before any, those of the start."""
        return np.asarray(np.exp(self._log_start[FIRST_STEP, : self._parameters.chain.states]))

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

    def forecast(self, steps: int = 1) -> Forecast:
        """The states and observations of the steps after the last observation."""
        if not self.steps:
            raise InputError("A forecast needs at least one observation.")
        return forecast(self._parameters, self.filtered, steps, self._labels)

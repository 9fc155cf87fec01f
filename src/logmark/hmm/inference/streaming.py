"""Filtering one observation at a time, in constant memory."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.validation import check_int
from logmark.hmm.estimators.parameters import Prepared
from logmark.hmm.inference import log_space as logarithmic
from logmark.hmm.inference.blocked import ImpossibleSequenceError
from logmark.hmm.inference.forecast import Forecast, forecast

MOST_LAG = 100_000


class StreamingFilter:
    """Made by `model.stream(lag)`. It keeps the parameters that the model had then, and can be pickled.

    steps: the number of observations so far. log_likelihood: of all of them.
    """

    def __init__(self, model: Prepared, labels: list[Any], lag: int = 0) -> None:
        self._model, self.lag = model, check_int("lag", lag, 0, MOST_LAG)
        self._labels, self.steps, self.log_likelihood = labels, 0, 0.0
        chain = model.chain
        # Each update is a forward pass over two rows: the last beliefs as a start, and the new observation.
        self._opening, self._logs = chain.opening.copy(), np.zeros((2, chain.states))
        self._pair, self._shifts, self._bounds = np.empty((2, chain.width)), np.empty(2), np.array([0, 2])
        # Log beliefs are written twice, a window apart, so that the latest window is always one slice.
        self._history = np.empty((2 * (self.lag + 1), chain.width))

    def update(self, observation: Any) -> Array:
        """Take a value, a row or a dict by column (None is missing), and return the state probabilities now.

        An observation that raises an error leaves the filter as it was.
        """
        model, chain = self._model, self._model.chain
        X = model.layout.row(observation)
        model.check(X)
        row = min(self.steps, 1)
        self._logs[0] = 0.0
        self._logs[row] = model.family.log_likelihoods(X)
        self._bounds[1] = row + 1
        logarithmic.forward(
            self._opening,
            chain.log_moves,
            chain.sources,
            self._logs,
            self._bounds,
            self._pair,
            self._shifts,
            True,
            chain.lanes,
            chain.wide,
        )
        gain = self._shifts.item(row)
        if gain == -math.inf:
            raise ImpossibleSequenceError(self.steps)
        self._opening[0] = self._history[self.steps % (self.lag + 1) :: self.lag + 1] = self._pair[row]
        self.steps += 1
        self.log_likelihood += gain
        return self.filtered

    @property
    def filtered(self) -> Array:
        """The state probabilities at the last observation; before any, those of the start."""
        return np.asarray(np.exp(self._opening[0, : self._model.chain.states]))

    @property
    def smoothed(self) -> Array | None:
        """The state probabilities `lag` steps ago given all observations, or None until there are enough."""
        return self.recent()[0] if self.steps > self.lag else None

    def recent(self) -> Array:
        """The smoothed probabilities of the last `lag + 1` steps, oldest first: for when a stream ends."""
        chain, window = self._model.chain, self.lag + 1
        end = self.steps % window + window
        beliefs = self._history[end - min(self.steps, window) : end]
        posteriors, work = np.exp(beliefs), np.empty((chain.width + 1, chain.width))
        bounds = np.array([0, len(beliefs)])
        logarithmic.backward(
            chain.log_moves_back, chain.sources, bounds, beliefs, posteriors, work, 0, 0, chain.lanes
        )
        return np.asarray(posteriors[:, : chain.states])

    def forecast(self, steps: int = 1) -> Forecast:
        """The states and observations of the steps after the last observation."""
        if not self.steps:
            raise InputError("A forecast needs at least one observation.")
        return forecast(self._model, self.filtered, steps, self._labels)

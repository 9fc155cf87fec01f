"""Filtering, smoothing and Viterbi on a matrix of log-likelihoods, for when you compute those yourself.

Each function takes `start` (states,), `transitions` (states, states) and `log_likelihoods`
(steps, states), and raises `ImpossibleSequenceError` if no path can produce the sequence.
The estimators run the same recursions. Importing this module loads neither scikit-learn nor SciPy's routines.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark.hmm.inference.blocked import Decoding, Filling, Filtering, Smoothing
from logmark.hmm.transitions import Chain

NAMES = "start", "transitions"


def posteriors(start: ArrayLike, transitions: ArrayLike, log_likelihoods: ArrayLike) -> tuple[float, Array]:
    """The log-likelihood, and each step's state probabilities given the whole sequence."""
    return _run(Smoothing, start, transitions, log_likelihoods)


def viterbi(start: ArrayLike, transitions: ArrayLike, log_likelihoods: ArrayLike) -> tuple[float, Array]:
    """The log-probability of the likeliest path together with the data, and that path."""
    return _run(Decoding, start, transitions, log_likelihoods)


def filtered(start: ArrayLike, transitions: ArrayLike, log_likelihoods: ArrayLike) -> tuple[float, Array]:
    """The log-likelihood, and each step's state probabilities given the steps up to it.

    To continue a stream, pass `last_row @ transitions` as the next `start`.
    """
    return _run(Filtering, start, transitions, log_likelihoods)


def _chain(start: ArrayLike, transitions: ArrayLike) -> Chain:
    """Checking a small chain takes as long as a short sequence, so the last few are remembered."""
    if (
        type(start) is type(transitions) is np.ndarray
        and start.dtype == transitions.dtype == np.float64
        and start.ndim == 1
        and transitions.shape == 2 * start.shape
        and len(start) <= 32
    ):
        return _remembered(start.tobytes(), transitions.tobytes())
    return Chain.checked(start, transitions, None, NAMES)


@lru_cache(8)
def _remembered(start: bytes, transitions: bytes) -> Chain:
    first = np.frombuffer(start)
    return Chain.checked(first, np.frombuffer(transitions).reshape(2 * first.shape), None, NAMES)


def _run(
    kind: type[Filling], start: ArrayLike, transitions: ArrayLike, values: ArrayLike
) -> tuple[float, Array]:
    chain = _chain(start, transitions)
    try:
        logs = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"log_likelihoods must be an array of numbers: {error}") from None
    if logs.ndim != 2 or logs.shape[1] != chain.states:
        raise InputError(f"log_likelihoods must have shape (steps, {chain.states}), not {logs.shape}.")
    walk = kind(chain, lambda low, high: logs[low:high].copy(), np.array([0, len(logs)]))
    if not len(logs):
        return 0.0, walk.allocate(0)
    if not logs.max() < np.inf:
        step = (logs < np.inf).all(axis=1).argmin()
        raise InputError(f"log_likelihoods holds NaN or plus infinity at step {step}.")
    return walk.result()

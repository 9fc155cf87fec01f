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
from logmark.hmm.inference.passes import Decoding, Filtering, PerStepPass, Smoothing
from logmark.hmm.transitions import MarkovChain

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


def _chain(start: ArrayLike, transitions: ArrayLike) -> MarkovChain:
    """Checking a small chain takes as long as a short sequence, so the last few are remembered."""
    if (
        type(start) is type(transitions) is np.ndarray
        and start.dtype == transitions.dtype == np.float64
        and start.ndim == 1
        and transitions.shape == 2 * start.shape
        and len(start) <= 32
    ):
        return _cached_chain(start.tobytes(), transitions.tobytes())
    return MarkovChain.checked(start, transitions, None, NAMES)


@lru_cache(8)
def _cached_chain(start: bytes, transitions: bytes) -> MarkovChain:
    first = np.frombuffer(start)
    return MarkovChain.checked(first, np.frombuffer(transitions).reshape(2 * first.shape), None, NAMES)


def _run(
    kind: type[PerStepPass], start: ArrayLike, transitions: ArrayLike, values: ArrayLike
) -> tuple[float, Array]:
    chain = _chain(start, transitions)
    try:
        log_emissions = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"log_likelihoods must be an array of numbers: {error}") from None
    if log_emissions.ndim != 2 or log_emissions.shape[1] != chain.states:
        raise InputError(
            f"log_likelihoods must have shape (steps, {chain.states}), not {log_emissions.shape}."
        )
    inference = kind(
        chain, lambda low, high: log_emissions[low:high].copy(), np.array([0, len(log_emissions)])
    )
    if not len(log_emissions):
        return 0.0, inference.allocate(0)
    if not log_emissions.max() < np.inf:
        step = (log_emissions < np.inf).all(axis=1).argmin()
        raise InputError(f"log_likelihoods holds NaN or plus infinity at step {step}.")
    return inference.result()

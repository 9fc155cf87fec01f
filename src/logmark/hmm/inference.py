"""Filtering, smoothing and Viterbi on a matrix of log-likelihoods."""

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit import kernel


@kernel
def _sweep(first: Array, moves: Array, logs: Array, out: Array, best: bool) -> None:
    steps, states = logs.shape
    for t in range(steps):
        for j in range(states):
            if t == 0:
                out[t, j] = first[j] + logs[t, j]
                continue
            top = -1e300
            for i in range(states):
                top = max(top, out[t - 1, i] + moves[i, j])
            total = 1.0 if best else 0.0
            for i in range(0 if best else states):
                total += np.exp(out[t - 1, i] + moves[i, j] - top)
            out[t, j] = top + np.log(total) + logs[t, j]


def _run(start: Array, transitions: Array, logs: Array, best: bool = False) -> Array:
    out = np.empty(logs.shape)
    with np.errstate(divide="ignore"):
        _sweep(np.log(start), for_kernel(np.log(transitions)), for_kernel(logs), out, best)
    return out


def _normalised(logs: Array) -> Array:
    return np.asarray(np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)))


def filtered(start: Array, transitions: Array, log_likelihoods: Array) -> tuple[float, Array]:
    forward = _run(start, transitions, log_likelihoods)
    return float(np.logaddexp.reduce(forward[-1])), _normalised(forward)


def posteriors(start: Array, transitions: Array, log_likelihoods: Array) -> tuple[float, Array]:
    forward = _run(start, transitions, log_likelihoods)
    backward = _run(np.ones(len(start)), np.transpose(transitions), log_likelihoods[::-1])[::-1]
    both = np.where(np.isinf(forward), -np.inf, forward + backward - np.maximum(log_likelihoods, -1e300))
    return float(np.logaddexp.reduce(forward[-1])), _normalised(both)


def viterbi(start: Array, transitions: Array, log_likelihoods: Array) -> tuple[float, Array]:
    values = _run(start, transitions, log_likelihoods, best=True)
    with np.errstate(divide="ignore"):
        came_from = (values[:, :, None] + np.log(transitions)).argmax(axis=1).tolist()
    path = [int(values[-1].argmax())]
    for row in came_from[-2::-1]:
        path.append(row[path[-1]])
    return float(values[-1].max()), np.array(path[::-1])

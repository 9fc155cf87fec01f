"""The recursions of an `ExtendedChain`, whose transitions may vary by step.

Most substates have one edge into them, from the one before. Of the other edges, the forward pass leaves each
one's share of the belief that arrives at its end. Smoothing, Viterbi's backtracking and backward sampling
then need nothing else.

    log_emissions, likelihoods   (steps, states)
    beliefs, posteriors          (steps, substates)
    shares                       (steps, edges). Edge `j * states + i` is the move from `i` that begins a stay
                                 in `j`. With a minimum stay, two more lead into the last substate of `j`:
                                 `states * states + 2 * j` from itself, and the next from the one before.
    table, flows                 see `transition_regression`; a table of one column serves every step
"""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd as v
from logmark._core.jit.decorators import kernel, subroutine
from logmark.hmm.inference.forward_backward import MIN_PREDICTED, RESCALE_BELOW


@kernel
def shift_rows(log_emissions: Array, shifted: Array, log_scales: Array) -> None:
    """Take each row's largest value out, into `log_scales`."""
    for t in range(len(log_emissions)):
        peak = -1e300
        for j in range(log_emissions.shape[1]):
            peak = log_emissions[t, j] if log_emissions[t, j] > peak else peak
        for j in range(log_emissions.shape[1]):
            shifted[t, j] = log_emissions[t, j] - peak
        log_scales[t] = peak


@kernel
def scaled_forward(
    start: Array, table: Array, bounds: Array, beliefs: Array, shares: Array, log_scales: Array
) -> bool:
    """Turn the likelihoods in `beliefs` into scaled filtered probabilities, where there is no minimum stay.

    `shares` is filled unless it is empty. Returns False if underflow could have changed the answer.
    """
    states = len(start)
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(begin, end):
            mass = 0.0
            for j in range(states):
                predicted = start[j]
                if t > begin:
                    predicted = 0.0
                    for i in range(states):
                        predicted += beliefs[t - 1, i] * table[i * states + j, t]
                    if predicted < MIN_PREDICTED:
                        return False
                    if len(shares):
                        scale = 1 / predicted
                        for i in range(states):
                            shares[t, j * states + i] = beliefs[t - 1, i] * table[i * states + j, t] * scale
                beliefs[t, j] *= predicted
                mass += beliefs[t, j]
            if mass < RESCALE_BELOW or t == end - 1:
                if mass < MIN_PREDICTED:
                    return False
                log_scales[t] += math.log(mass)
                for j in range(states):
                    beliefs[t, j] /= mass
    return True


@subroutine
def _combine(shares: Array, t: int, low: int, high: int, summed: bool) -> float:
    """The log-sum-exp, or the maximum, of the logarithms in `shares[t, low:high]`, which become shares."""
    row, edges = np.uint64(t), range(np.uint64(low), np.uint64(high))
    peak, mass = -math.inf, 0.0
    for edge in edges:
        peak = v.maximum(shares[row, edge], peak)
    for edge in edges:
        gap = shares[row, edge] - peak
        if summed:
            shares[row, edge] = math.exp(gap) if gap > -700 else 0.0
        else:
            shares[row, edge] = (gap == 0.0) & (mass == 0.0)
        mass += shares[row, edge]
    if mass <= 1.0:
        return peak
    for edge in edges:
        shares[row, edge] /= mass
    return peak + math.log(mass)


@subroutine
def _largest(beliefs: Array, t: int, low: int, high: int) -> float:
    """Of `beliefs[t, low:high]`."""
    top = -math.inf
    if high - low < v.LANES:
        for s in range(low, high):
            top = v.maximum(beliefs[t, s], top)
        return top
    tops = v.load(beliefs, t, high - v.LANES)
    for s in range(low, high - v.LANES, v.LANES):
        tops = v.maximum(v.load(beliefs, t, s), tops)
    return float(v.reduce_max(tops))


@subroutine
def _copy_substates(values: Array, t: int, low: int, high: int, step: int, added: float) -> None:
    """Set `values[t, low:high]` to `added` plus the values that are `step` rows and substates on."""
    if high - low < v.LANES:
        for s in range(low, high):
            values[t, s] = values[t + step, s + step] + added
        return
    for s in range(low, high, v.LANES):
        s = s if s < high - v.LANES else high - v.LANES  # the last vector overlaps the one before
        v.store(values, t, s, v.load(values, t + step, s + step) + added)


@subroutine
def _log_step(
    log_table: Array, log_emissions: Array, beliefs: Array, shares: Array, t: int, summed: bool
) -> float:
    """Fill row `t` of `beliefs` from the one before. Returns what was taken off to make the largest zero."""
    states = log_emissions.shape[1]
    min_stay, column, top = beliefs.shape[1] // states, t if log_table.shape[1] > 1 else 0, -math.inf
    for j in range(states):
        first, last, moves = j * min_stay, (j + 1) * min_stay - 1, j * states
        for i in range(states):
            shares[t, moves + i] = beliefs[t - 1, (i + 1) * min_stay - 1] + log_table[i * states + j, column]
        peak = -math.inf
        if min_stay > 1:
            stay = states * states + 2 * j
            shares[t, stay], shares[t, stay + 1] = shares[t, moves + j], beliefs[t - 1, last - 1]
            shares[t, moves + j] = -math.inf
            beliefs[t, last] = _combine(shares, t, stay, stay + 2, summed)
            peak = v.maximum(beliefs[t, last], _largest(beliefs, t - 1, first, last - 1))
        beliefs[t, first] = _combine(shares, t, moves, moves + states, summed)
        top = v.maximum(v.maximum(beliefs[t, first], peak) + log_emissions[t, j], top)
    for j in range(states):
        first, last, gain = j * min_stay, (j + 1) * min_stay - 1, log_emissions[t, j] - top
        beliefs[t, first] += gain
        if min_stay > 1:
            beliefs[t, last] += gain
            _copy_substates(beliefs, t, first + 1, last, -1, gain)
    return top


@kernel(allocates=False)
def log_forward(
    log_start: Array,
    log_table: Array,
    log_emissions: Array,
    bounds: Array,
    beliefs: Array,
    shares: Array,
    log_scales: Array,
    summed: bool,
) -> None:
    """Fill `beliefs` with shifted log-probabilities: of all paths or, unless `summed`, of the best one.

    The log scale of an impossible step is minus infinity, and the recursion starts afresh after it.
    """
    substates = len(log_start)
    min_stay = substates // log_emissions.shape[1]
    for sequence in range(len(bounds) - 1):
        begin, end = bounds[sequence], bounds[sequence + 1]
        for t in range(begin, end):
            if t == begin:
                for s in range(substates):
                    beliefs[t, s] = log_start[s] + log_emissions[t, s // min_stay]
                log_scales[t] = _largest(beliefs, t, 0, substates)
                for s in range(substates):
                    beliefs[t, s] -= log_scales[t]
            else:
                log_scales[t] = _log_step(log_table, log_emissions, beliefs, shares, t, summed)
            for s in range(substates if log_scales[t] == -math.inf else 0):
                beliefs[t, s] = 0.0
        if summed:
            mass = 0.0
            for s in range(substates):
                mass += math.exp(beliefs[end - 1, s])
            size = math.log(mass)
            log_scales[end - 1] += size
            for s in range(substates):
                beliefs[end - 1, s] -= size


@kernel(allocates=False)
def backward(states: int, bounds: Array, shares: Array, posteriors: Array, flows: Array) -> None:
    """Share each posterior among its edges. `posteriors` comes with each sequence's last row.

    `flows` is filled unless it is empty. Tiny posteriors are dropped, since subnormal numbers are slow.
    """
    min_stay = posteriors.shape[1] // states
    for sequence in range(len(bounds) - 1):
        for t in range(bounds[sequence + 1] - 1, bounds[sequence], -1):
            for i in range(states):
                first, last, total = i * min_stay, (i + 1) * min_stay - 1, 0.0
                for j in range(states):
                    edge, target = j * states + i, j * min_stay
                    if j == i and min_stay > 1:
                        edge, target = states * states + 2 * i, last
                    posterior = posteriors[t, target] if posteriors[t, target] > 1e-150 else 0.0
                    flow = shares[t, edge] * posterior
                    total += flow
                    if len(flows):
                        flows[i * states + j, t] = flow
                posteriors[t - 1, last] = total
                if min_stay > 1:
                    posterior = posteriors[t, last] if posteriors[t, last] > 1e-150 else 0.0
                    posteriors[t - 1, last - 1] = shares[t, states * states + 2 * i + 1] * posterior
                    _copy_substates(posteriors, t - 1, first, last - 1, 1, 0.0)


@kernel(allocates=False)
def trace(states: int, min_stay: int, bounds: Array, shares: Array, uniforms: Array, paths: Array) -> None:
    """Draw `paths` (steps, paths) backwards from each sequence's last row, which the caller sets."""
    for sequence in range(len(bounds) - 1):
        for path in range(paths.shape[1]):
            j, waited = divmod(paths[bounds[sequence + 1] - 1, path], min_stay)
            for t in range(bounds[sequence + 1] - 1, bounds[sequence], -1):
                left = uniforms[t, path]
                if waited == 0:
                    moves, waited = j * states, min_stay - 1
                    for i in range(states):
                        j = i if shares[t, moves + i] > 0.0 and left >= 0.0 else j
                        left -= shares[t, moves + i]
                elif waited < min_stay - 1:
                    waited -= 1
                else:
                    stay = states * states + 2 * j
                    waited -= shares[t, stay + 1] > 0.0 and left >= shares[t, stay]
                paths[t - 1, path] = j * min_stay + waited

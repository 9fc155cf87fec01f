"""The recursions of an `ExtendedChain`, whose transitions are a list of edges that may vary by step.

The forward pass leaves each edge's share of the belief that arrives at its end. Smoothing, Viterbi's
backtracking and backward sampling then need nothing else.

    log_emissions, likelihoods   (steps, states)
    beliefs, posteriors          (steps, substates)
    shares                       (steps, edges)
    table, flows                 see `transition_regression`; a table of one column serves every step
    firsts, sources, rows        see `Edges`
"""

import math

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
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


@kernel(inline=True)
def _combine(shares: Array, t: int, low: int, high: int, summed: bool) -> float:
    """The log-sum-exp, or the maximum, of the logarithms in `shares[t, low:high]`, which become shares."""
    best, peak = low, shares[t, low]
    for edge in range(low + 1, high):
        best, peak = (edge, shares[t, edge]) if shares[t, edge] > peak else (best, peak)
    mass = 0.0
    for edge in range(low, high):
        gap = shares[t, edge] - peak
        shares[t, edge] = 1.0 if edge == best else math.exp(gap) if summed and gap > -700 else 0.0
        mass += shares[t, edge]
    if mass == 1.0:
        return float(peak)
    for edge in range(low, high):
        shares[t, edge] /= mass
    return float(peak + math.log(mass))


@kernel
def log_forward(
    log_start: Array,
    log_table: Array,
    firsts: Array,
    sources: Array,
    rows: Array,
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
            top, column = -math.inf, t if log_table.shape[1] > 1 else 0
            for state in range(log_emissions.shape[1]):
                for s in range(state * min_stay, (state + 1) * min_stay):
                    low, high = firsts[s], firsts[s + 1]
                    if t == begin or low == high:
                        value = log_start[s] if t == begin else -math.inf
                    elif high == low + 1:
                        value, shares[t, low] = (
                            beliefs[t - 1, sources[low]] + log_table[rows[low], column],
                            1.0,
                        )
                    else:
                        for edge in range(low, high):
                            shares[t, edge] = beliefs[t - 1, sources[edge]] + log_table[rows[edge], column]
                        value = _combine(shares, t, low, high, summed)
                    beliefs[t, s] = value = value + log_emissions[t, state]
                    top = value if value > top else top
            if summed and t == end - 1 and top > -math.inf:
                mass = 0.0
                for s in range(substates):
                    mass += math.exp(beliefs[t, s] - top)
                top += math.log(mass)
            for s in range(substates):
                beliefs[t, s] = beliefs[t, s] - top if top > -math.inf else 0.0
            log_scales[t] = top


@kernel
def backward(
    firsts: Array, sources: Array, rows: Array, bounds: Array, shares: Array, posteriors: Array, flows: Array
) -> None:
    """Share each posterior among its edges. `posteriors` is zero but for each sequence's last row.

    `flows` is filled unless it is empty.
    """
    for sequence in range(len(bounds) - 1):
        for t in range(bounds[sequence + 1] - 1, bounds[sequence], -1):
            for s in range(posteriors.shape[1]):
                posterior = posteriors[t, s]
                if posterior > 1e-150:  # which also keeps slow subnormal numbers away
                    for edge in range(firsts[s], firsts[s + 1]):
                        flow = shares[t, edge] * posterior
                        posteriors[t - 1, sources[edge]] += flow
                        if len(flows):
                            flows[rows[edge], t] = flow


@kernel
def trace(firsts: Array, sources: Array, bounds: Array, shares: Array, uniforms: Array, paths: Array) -> None:
    """Draw `paths` (steps, paths) backwards from each sequence's last row, which the caller sets."""
    for sequence in range(len(bounds) - 1):
        for t in range(bounds[sequence + 1] - 1, bounds[sequence], -1):
            for path in range(paths.shape[1]):
                left, s = uniforms[t, path], paths[t, path]
                paths[t - 1, path] = s
                for edge in range(firsts[s], firsts[s + 1]):
                    if shares[t, edge] > 0.0 and left >= 0.0:
                        paths[t - 1, path] = sources[edge]
                    left -= shares[t, edge]

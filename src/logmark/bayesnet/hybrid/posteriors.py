"""Likelihoods, posteriors and samples of a CLG model: in one sweep where a row is complete enough."""

from collections.abc import Collection

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import check_halt
from logmark.bayesnet.hybrid.densities import (
    add_gaussian_log_densities,
    add_information,
    add_log_densities,
    draw_values,
    empty_residuals,
)
from logmark.bayesnet.hybrid.marginalise import mixtures
from logmark.bayesnet.hybrid.mixed_rows import MixedRows
from logmark.bayesnet.hybrid.model import CLGModel, split_parents
from logmark.bayesnet.inference.exact import ExactQuery
from logmark.bayesnet.inference.sampling import forward_sample

# In one call of a kernel, which takes a small fraction of a second.
SWEPT_CELLS = 1 << 26


def log_likelihoods(model: CLGModel, data: MixedRows) -> Array:
    """[row]: the log density of its observed cells."""
    logs = np.zeros(len(data))
    addresses = None if len(data.codes) else data.addresses()
    if addresses is not None:
        for start in range(0, len(logs), step := SWEPT_CELLS // len(addresses) + 1):
            check_halt()
            own = logs[start : start + step]
            add_gaussian_log_densities(model.gaussians, model.order, addresses + 8 * start, data.centres, own)
        if np.isfinite(logs.sum()):
            return logs
    for block in data.blocks():
        own = logs[block]
        if addresses is not None and np.isfinite(own.sum()):
            continue
        own[:] = 0  # a cell is missing or infinite
        codes, values = data.take(block)
        if len(codes):
            own += ExactQuery(model.packed, keep_constants=True).answer(codes).log_evidence
        add_log_densities(model.gaussians, model.order, codes, values, empty_residuals(len(own)), own)
        if len(again := _unsettled(own, codes)):
            for rows, mixture in mixtures(model, codes.take(again, axis=1), values.take(again, axis=1)):
                own[again[rows]] = mixture.normalised()[1]
    return logs


def discrete_posteriors(model: CLGModel, data: MixedRows, node: int) -> Array:
    """[row, state] of a discrete node whose own cells are missing."""
    posteriors, (discrete, continuous) = np.empty((len(data), model.sizes[node])), model.blanket(node)
    for block in data.blocks(continuous):
        codes, values = data.take(block, continuous)
        posteriors[block] = given_blanket(model, node, codes, values).T
        if len(again := block.start + _unsettled(posteriors[block, 0], codes[discrete])):
            for rows, mixture in mixtures(model, *data.take(again), node):
                weights = mixture.normalised()[0]
                posteriors[again[rows]] = weights.reshape(len(rows), -1, posteriors.shape[1]).sum(axis=1)
    return posteriors


def continuous_posteriors(model: CLGModel, data: MixedRows, node: int) -> tuple[Array, Array]:
    """By row, the mean and variance of a continuous node of the graph whose own cells are missing."""
    means, variances = np.empty((2, len(data)))
    discrete, continuous = model.blanket(node)
    for block in data.blocks(continuous):
        codes, values = data.take(block, continuous)
        means[block], variances[block] = moments_given_blanket(model, node, codes, values)
        if len(again := block.start + _unsettled(means[block], codes[discrete])):
            for rows, mixture in mixtures(model, *data.take(again), node):
                weights = mixture.normalised()[0]
                means[again[rows]] = mean = (weights * mixture.means).sum(axis=1)
                spread = mixture.variances + (mixture.means - mean[:, None]) ** 2
                variances[again[rows]] = (weights * spread).sum(axis=1)
    means += data.centres[node - len(data.codes)]
    return means, variances


def _unsettled(answers: Array, codes: Array) -> Array:
    """The rows in which a value or code that the sweep read was missing."""
    unsettled = np.isnan(answers)
    if len(codes):
        unsettled |= codes.min(axis=0) < 0
    return unsettled.nonzero()[0]


def given_blanket(model: CLGModel, node: int, codes: Array, values: Array) -> Array:
    """[state, row] of a discrete node, given its Markov blanket. Its own codes are overwritten."""
    codes[node] = -1
    with np.errstate(divide="ignore"):
        logs = np.log(ExactQuery(model.packed, [node]).answer(codes).joint.T, order="C")
    children, scratch = model.regressions_with(node), empty_residuals(codes.shape[1])
    for state, own in enumerate(logs):
        codes[node] = state
        add_log_densities(model.gaussians, children, codes, values, scratch, own)
    odds = np.exp(logs - logs.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def moments_given_blanket(model: CLGModel, node: int, codes: Array, values: Array) -> tuple[Array, Array]:
    """The centred mean and the variance of a continuous node. Its own values are overwritten."""
    target, rows = node - len(codes), codes.shape[1]
    values[target] = 0
    precision, shift = np.zeros((2, rows))
    chosen = model.regressions_with(node)
    add_information(model.gaussians, target, chosen, codes, values, empty_residuals(rows), precision, shift)
    variances = np.reciprocal(precision, out=precision)
    return np.multiply(shift, variances, out=shift), variances


def sample(
    model: CLGModel, start: MixedRows, fixed: Collection[int], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Ancestral samples: codes[node, row] and values[node, row]. `start` has the cells of `fixed` nodes."""
    held = split_parents(fixed, len(start.codes))[1]
    drawn = model.order[~np.isin(model.order, held)]
    all_codes, all_values = np.empty_like(start.codes), np.empty((len(start.centres), len(start)))
    for block in start.blocks():
        codes, values = start.take(block, held)
        if len(codes):
            forward_sample(model.packed, codes, rng, model.packed.order)
        given = values[held]
        _fill_with_normals(values.reshape(-1), rng)
        values[held] = given
        draw_values(model.gaussians, drawn, codes, values, empty_residuals(codes.shape[1]))
        all_codes[:, block] = codes
        np.add(values, start.centres[:, None], out=all_values[:, block])
    for node in held:  # exactly as given
        all_values[node] = start.column(node)
    return all_codes, all_values


def _fill_with_normals(out: Array, rng: np.random.Generator) -> None:
    """The Box-Muller transform, which vectorises and so is three times as quick as `rng.standard_normal`."""
    half = len(out) - len(out) // 2
    radius = np.subtract(1, rng.random(out=out[:half]), out=out[:half])
    np.sqrt(np.multiply(np.log(radius, out=radius), -2, out=radius), out=radius)
    angle = rng.random(half, np.float32)  # NumPy's sine is quick only in single precision
    angle *= np.float32(2 * np.pi)
    np.multiply(radius[: len(out) // 2], np.sin(angle[: len(out) // 2]), out=out[half:])
    radius *= np.cos(angle)

"""Temperature scaling of a network classifier, fitted on leave-one-out predictions.

A naive or tree-shaped network counts correlated columns as if each brought new evidence. Its probabilities
are then too extreme, and on average far above the rate of a rare class. So the evidence, the log of posterior
over prior, is multiplied by one `slope`, and each class gets an offset (Platt, 1999; Guo and others, 2017).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit.decorators import kernel
from logmark.bayesnet.inference.exact import ExactQuery
from logmark.bayesnet.inference.packed import PackedNetwork, Topology

TINY = 1e-300
# Rows are thinned until the smallest class has about this many, shared among the classes, or the second.
SAMPLED_ROWS, FEWEST_SAMPLED = 1000, 100
# Rows that stand for all of those in Newton's method, and the fewest for one class.
FITTED_ROWS, FEWEST_ROWS = 512, 32
MAX_STEPS, TOLERANCE = 50, 0.01


@dataclass(frozen=True)
class TemperatureScaling:
    """logit[class] = log_prior[class] + slope * evidence[class] + observed share * offsets[class].

    Offsets shrink with the share of a row's cells that are observed, so an empty row gets the prior.
    """

    log_prior: Array
    slope: float
    offsets: Array

    @cached_property
    def _tempered(self) -> dict[PackedNetwork, PackedNetwork]:
        return {}

    def for_complete_rows(self, network: PackedNetwork) -> PackedNetwork:
        """Factors whose product is already calibrated, as long as nothing has to be summed out."""
        if (tempered := self._tempered.get(network)) is None:
            tables = network.split(network.values**self.slope)
            base = (1 - self.slope) * self.log_prior + self.offsets
            tables[-1] *= np.exp(base - base.max())
            self._tempered.clear()
            tempered = self._tempered[network] = PackedNetwork(network.families, network.order, tables)
        return tempered

    def apply(self, posteriors: Array, codes: Array) -> None:
        """Calibrate posteriors[row, class] in place, given the columns' codes[node, row]."""
        posteriors += TINY
        posteriors **= self.slope
        classes = posteriors.shape[1]  # the kernel trusts the lengths, which may come from a file
        base, offsets = (1 - self.slope) * self.log_prior.reshape(classes), self.offsets.reshape(classes)
        _reweigh(posteriors, _observed_shares(codes), base, offsets, np.exp(base + offsets))


def _observed_shares(codes: Array) -> Array:
    return np.asarray((codes >= 0).sum(axis=0, dtype=np.int32) / len(codes))


@kernel(allocates=False)
def _reweigh(posteriors: Array, observed: Array, base: Array, offsets: Array, if_complete: Array) -> None:
    """Multiply posteriors[row, class] by exp(base[class] + observed[row] * offsets[class]), and normalise."""
    for row in range(len(posteriors)):
        total, share = 0.0, observed[row]
        for label in range(len(base)):
            factor = if_complete[label] if share == 1 else np.exp(base[label] + share * offsets[label])
            posteriors[row, label] *= factor
            total += posteriors[row, label]
        for label in range(len(base)):
            posteriors[row, label] *= 1 / total


def fit_calibration(
    network: PackedNetwork, totals: Array, codes: Array, n_jobs: int | None
) -> TemperatureScaling:
    """For a network that was fitted on codes[node, row], with the class last.

    `totals` has the cases, real and imaginary, behind each row of each table.
    """
    sizes = np.bincount(codes[-1])
    rates = sizes / codes.shape[1]
    if (size := int(max(SAMPLED_ROWS / len(rates), FEWEST_SAMPLED) / rates.min())) < codes.shape[1] / 2:
        codes = codes.take(np.sort(np.random.default_rng(0).integers(codes.shape[1], size=size)), axis=1)
    labels, unlabelled = codes[-1].astype(np.int64), codes.copy()
    unlabelled[-1] = -1
    posteriors = ExactQuery(network, [len(codes) - 1]).answer(unlabelled, n_jobs=n_jobs).joint
    logs = np.log(np.add(posteriors.T, TINY, order="C"))
    logs[labels, np.arange(len(labels))] += _leave_one_out_shifts(network, totals, codes)
    rows, weights = _stratified_rows(logs, labels)
    weights *= (rates * len(labels) / np.bincount(labels))[labels[rows]]  # thinning changes no rate
    log_prior = np.log(network.tables[-1])
    evidence = logs[:, rows] - log_prior[:, None]
    evidence -= evidence[labels[rows], np.arange(len(rows))]  # so the true class adds nothing to the gradient
    observed = _observed_shares(codes[:-1].take(rows, axis=1))
    best = _Likelihood(log_prior, evidence.T.copy(), labels[rows], observed, weights).maximise()
    return TemperatureScaling(log_prior, float(best[0]), best[1:])


def _leave_one_out_shifts(network: PackedNetwork, totals: Array, codes: Array) -> Array:
    """How each row's log probability under its own class changes if the tables had not counted it."""
    topology, values = network.topology, network.values
    sizes = topology.sizes[:-1]
    totals = np.repeat(totals, np.repeat(sizes, np.diff(topology.table_start) // sizes))
    without = np.maximum(values * totals - 1, 1e-12) / np.maximum(totals - 1, 1e-12)
    by_cell, shifts = np.log(without / (values + TINY)), np.zeros(codes.shape[1])
    _add_cells(topology, by_cell, codes, np.empty(codes.shape[1], np.int32), shifts)
    return shifts


@kernel(allocates=False)
def _add_cells(topology: Topology, by_cell: Array, codes: Array, cell_of: Array, sums: Array) -> None:
    """Add to sums[row] its entry of by_cell in each fully observed table that holds the last node."""
    last = len(codes) - 1
    for table in topology.tables_of[topology.tables_of_start[last] :]:
        for row in range(len(sums)):
            cell_of[row] = topology.table_start[table]
        for place in range(topology.family_start[table], topology.family_start[table + np.uint64(1)]):
            member, stride = topology.family[place], topology.strides[place]
            for row in range(len(sums)):
                code = codes[member, row]
                cell_of[row] = -1 if min(code, cell_of[row]) < 0 else cell_of[row] + stride * code
        for row in range(len(sums)):
            if cell_of[row] >= 0:
                sums[row] += by_cell[cell_of[row]]


def _stratified_rows(logs: Array, labels: Array) -> tuple[Array, Array]:
    """Some rows of each class, and how many each stands for. The worst predicted stand only for themselves.

    Strata grow geometrically with the margin, because a few hard rows decide the mean of a rare class.
    """
    margins = np.empty(len(labels))
    _margins(logs, labels, margins)
    order = margins.argsort()
    order = order[labels[order].astype(np.int16).argsort(kind="stable")]
    sizes = np.bincount(labels)[:, None]
    strata = max(FITTED_ROWS // len(sizes), FEWEST_ROWS)
    steps = np.arange(strata + 1)
    spare = np.maximum(sizes - strata, 0)
    edges = np.minimum(steps, sizes) + np.rint((spare + 1.0) ** (steps / strata) - 1).astype(np.int64)
    edges += sizes.cumsum(axis=0) - sizes
    widths = np.diff(edges)
    return order[(edges[:, :-1] + widths // 2)[widths > 0]], widths[widths > 0].astype(float)


@kernel(allocates=False)
def _margins(logs: Array, labels: Array, margins: Array) -> None:
    """Set margins[row] to the lead of the row's own class over the best other one."""
    for row in range(len(labels)):
        margins[row] = -np.inf
    for label in range(len(logs)):
        for row in range(len(labels)):
            margins[row] = max(margins[row], -np.inf if labels[row] == label else logs[label, row])
    for row in range(len(labels)):
        margins[row] = logs[labels[row], row] - margins[row]


class _Likelihood(NamedTuple):
    """Of the parameters (slope, *offsets), with weak priors that leave the network as it is.

    The slope's is Gamma(2, 1), which keeps it above 0; the offsets' are standard normal.
    """

    log_prior: Array  # [class]
    evidence: Array  # [class, row]
    labels: Array  # [row]
    observed: Array  # [row]
    weights: Array  # [row]

    def maximise(self) -> Array:
        best = np.append(0.5, np.zeros(len(self.log_prior)))
        value, gradient, curvature = self._evaluate(best)
        for _ in range(MAX_STEPS):
            step = np.linalg.solve(curvature, gradient)
            if step @ gradient < TOLERANCE:
                break
            while best[0] + step[0] <= 0 or (trial := self._evaluate(best + step))[0] < value:
                step /= 2
            best, (value, gradient, curvature) = best + step, trial
        return best

    def _evaluate(self, parameters: Array) -> tuple[float, Array, Array]:
        """The log posterior, its gradient, and minus its Hessian."""
        slope, offsets = parameters[0], parameters[1:]
        gradient, curvature = -parameters, np.eye(len(parameters))
        gradient[0], curvature[0, 0] = 1 / slope - 1, 1 / slope**2
        means = np.empty((len(self.labels), len(parameters)))
        value = _add_rows(self, parameters, means, gradient, curvature)
        return value + np.log(slope) - slope - offsets @ offsets / 2, gradient, curvature - means.T @ means


@kernel(allocates=False)
def _add_rows(rows: _Likelihood, parameters: Array, means: Array, gradient: Array, squares: Array) -> float:
    """The log-likelihood. Adds its gradient, and the expected products of the logits' derivatives.

    means[row, parameter] gets the expected derivatives, times the root of the row's weight.
    """
    value, classes = 0.0, len(rows.log_prior)
    for row in range(len(means)):
        weight, share, evidence = rows.weights[row], rows.observed[row], rows.evidence[row]
        odds, top, total = means[row, 1:], -np.inf, 0.0
        for label in range(classes):
            odds[label] = (
                rows.log_prior[label] + parameters[0] * evidence[label] + parameters[1 + label] * share
            )
            top = max(top, odds[label])
        own = odds[rows.labels[row]] - top
        for label in range(classes):
            odds[label] = np.exp(odds[label] - top)
            total += odds[label]
        value += weight * (own - np.log(total))
        gradient[1 + rows.labels[row]] += weight * share
        mean = 0.0
        for label in range(classes):
            chance = odds[label] / total
            mean += chance * evidence[label]
            gradient[1 + label] -= weight * chance * share
            squares[0, 0] += weight * chance * evidence[label] ** 2
            squares[1 + label, 1 + label] += weight * chance * share**2
            squares[0, 1 + label] += weight * chance * share * evidence[label]
            squares[1 + label, 0], odds[label] = squares[0, 1 + label], np.sqrt(weight) * chance * share
        gradient[0] -= weight * mean
        means[row, 0] = np.sqrt(weight) * mean
    return value

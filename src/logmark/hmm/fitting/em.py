"""Baum-Welch (EM for hidden Markov models), for every family and wherever the data lives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import map_ordered
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.family import Family, MStepSettings
from logmark.hmm.fitting.convergence import ConvergenceMonitor
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.inference.blocked import Statistics, added
from logmark.hmm.transitions import MarkovChain


class ExpectedCounts(NamedTuple):
    starts: Array  # (states,)
    transitions: Array  # (from, to)


class SufficientStatistics(NamedTuple):
    """The sums of an E-step (for the starts, the moves and the emissions), and whose E-step it was."""

    sums: Statistics
    chain: MarkovChain
    family: Family

    def carried(self, chain: MarkovChain, family: Family) -> Statistics:
        """The sums as other parameters would take them."""
        starts, moves, emitted = self.sums
        emitted = self.family.carried(emitted, family) if len(emitted) else ()
        return [starts, self.chain.carried(moves, chain), emitted]


@dataclass
class EMRun:
    """The current parameters and the history of one run of EM."""

    chain: MarkovChain
    family: Family
    monitor: ConvergenceMonitor
    counts: ExpectedCounts | None = None  # of the last E-step
    statistics: SufficientStatistics | None = None  # likewise, unless the states were reordered since

    @property
    def score(self) -> float:
        return self.monitor.history[-1] if self.monitor.history else -math.inf

    def occupancy(self) -> Array:
        """The expected number of steps in each state; none before the first E-step."""
        return (
            np.empty(0)
            if self.counts is None
            else np.asarray(self.counts.starts + self.counts.transitions.sum(axis=0))
        )

    def is_over(self, n_iter: int) -> bool:
        return self.monitor.iter >= n_iter or (self.monitor.iter > 0 and self.monitor.converged)

    def in_stable_order(self) -> "EMRun":
        """States sorted by their mean in the first column, then in the next."""
        order = np.lexsort(self.family.moments()[0].T[::-1])
        if (order[1:] > order[:-1]).all():
            return self
        counts = self.counts and ExpectedCounts(
            self.counts.starts[order], self.counts.transitions[order][:, order]
        )
        return EMRun(self.chain.reordered(order), self.family.reordered(order), self.monitor, counts)


@dataclass
class BaumWelch:
    """Advances runs of EM on one data set."""

    partitions: Partitions
    settings: MStepSettings
    monitor: ConvergenceMonitor  # goes to the run that is taken to convergence
    emissions: bool  # whether any of the family's parameters are learned
    n_jobs: int | None
    threads_by_start: bool  # too little data to share out, so that threads take a start each
    advance: Callable[[int], None]  # progress: called with the most iterations of any run
    furthest: int = 0
    past: SufficientStatistics | None = None  # of earlier data, added to those of every E-step

    def new_run(self, chain: MarkovChain, family: Family) -> EMRun:
        return EMRun(chain, family, ConvergenceMonitor(self.monitor.tol, self.monitor.n_iter))

    def e_step(self, run: EMRun, n_jobs: int | None) -> tuple[float, SufficientStatistics]:
        score, *sums = self.partitions.total(
            Sequences.expected_statistics,
            chain=run.chain,
            family=run.family,
            emissions=self.emissions,
            n_jobs=n_jobs,
        )
        total = sums if self.past is None else added(sums, self.past.carried(run.chain, run.family))
        return score, SufficientStatistics(total, run.chain, run.family)

    def step(self, run: EMRun, n_jobs: int | None) -> EMRun:
        """One E-step and one M-step, in place."""
        score, run.statistics = self.e_step(run, n_jobs)
        starts, moves, statistics = run.statistics.sums
        run.chain = run.chain.updated(starts, moves, self.settings.fixed, self.settings.priors)
        if self.emissions:
            run.family = run.family.updated(statistics, self.settings)
        run.counts = ExpectedCounts(starts, run.chain.counts(moves))
        run.monitor.report(score)
        return run

    def ranked(self, runs: list[EMRun], n_iter: int) -> list[EMRun]:
        """Take each run to `n_iter` iterations or to convergence, and sort them with the best first."""
        outer, inner = (self.n_jobs, 1) if self.threads_by_start else (None, self.n_jobs)
        step, active, n_iter = partial(self.step, n_jobs=inner), runs, min(n_iter, self.monitor.n_iter)
        while active := [run for run in active if not run.is_over(n_iter)]:
            for run in map_ordered(step, active, outer):
                self._report_progress(run)
        return sorted(runs, key=lambda run: (self.is_spurious(run), -run.score))

    def is_spurious(self, run: EMRun) -> bool:
        """Whether a fleeting state has shrunk onto a heaped value, as far as its floor lets it."""
        if not self.settings.heaps:
            return False
        means, variances = run.family.moments()
        floor = self.settings.floor_at(means)
        is_pinned = ((variances <= 1.01 * floor) & (floor > self.settings.variance_floor)).any(axis=1)
        return bool((is_pinned & (run.chain.mean_stays() < 2)).any())

    def finish(self, run: EMRun) -> EMRun:
        """Take a run to convergence, under the estimator's own monitor."""
        for score in run.monitor.history:
            self.monitor.report(score)
        run.monitor = self.monitor
        while not run.is_over(self.monitor.n_iter):
            self._report_progress(self.step(run, self.n_jobs))
        self.advance(self.monitor.n_iter)
        return run

    def _report_progress(self, run: EMRun) -> None:
        self.furthest = max(self.furthest, run.monitor.iter)
        self.advance(self.furthest)

"""Baum-Welch, for every family and wherever the data lives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import map_ordered
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.base import Family, Settings
from logmark.hmm.fitting.convergence import ConvergenceMonitor
from logmark.hmm.fitting.partitions import Parts
from logmark.hmm.transitions import Chain


@dataclass
class Run:
    """One start on its way up."""

    chain: Chain
    family: Family
    monitor: ConvergenceMonitor
    counts: tuple[Array, Array] | None = None  # the expected starts and moves of the last E-step

    @property
    def score(self) -> float:
        return self.monitor.history[-1] if self.monitor.history else -math.inf

    def visits(self) -> Array:
        """The expected number of steps in each state; none before the first E-step."""
        return np.empty(0) if self.counts is None else np.asarray(self.counts[0] + self.counts[1].sum(axis=0))

    def is_over(self, n_iter: int) -> bool:
        return self.monitor.iter >= n_iter or (self.monitor.iter > 0 and self.monitor.converged)

    def in_stable_order(self) -> "Run":
        """States sorted by their mean in the first column, then in the next."""
        order = np.lexsort(self.family.moments()[0].T[::-1])
        counts = self.counts and (self.counts[0][order], self.counts[1][order][:, order])
        return Run(self.chain.reordered(order), self.family.reordered(order), self.monitor, counts)


@dataclass
class Trainer:
    parts: Parts
    settings: Settings
    monitor: ConvergenceMonitor  # goes to the run that is finished
    emissions: bool  # whether any of the family's parameters are learned
    n_jobs: int | None
    by_start: bool  # too little data to share out, so that threads take a start each
    advance: Callable[[int], None]  # hears the most iterations that a run has had
    furthest: int = 0

    def begin(self, chain: Chain, family: Family) -> Run:
        return Run(chain, family, ConvergenceMonitor(self.monitor.tol, self.monitor.n_iter))

    def step(self, run: Run, n_jobs: int | None) -> Run:
        score, starts, moves, statistics = self.parts.total(
            Sequences.expectations,
            chain=run.chain,
            family=run.family,
            emissions=self.emissions,
            n_jobs=n_jobs,
        )
        run.chain = run.chain.updated(starts, moves, self.settings.fixed, self.settings.priors)
        if self.emissions:
            run.family = run.family.updated(statistics, self.settings)
        run.counts = starts, moves
        run.monitor.report(score)
        return run

    def ranked(self, runs: list[Run], n_iter: int) -> list[Run]:
        """Take each run to `n_iter` iterations or to convergence, and sort them with the likeliest first."""
        while active := [run for run in runs if not run.is_over(min(n_iter, self.monitor.n_iter))]:
            outer, inner = (self.n_jobs, 1) if self.by_start else (1, self.n_jobs)
            for run in map_ordered(partial(self.step, n_jobs=inner), active, outer):
                self._note(run)
        return sorted(runs, key=lambda run: -run.score)

    def finish(self, run: Run) -> Run:
        for score in run.monitor.history:
            self.monitor.report(score)
        run.monitor = self.monitor
        while not run.is_over(self.monitor.n_iter):
            self._note(self.step(run, self.n_jobs))
        self.advance(self.monitor.n_iter)
        return run

    def _note(self, run: Run) -> None:
        self.furthest = max(self.furthest, run.monitor.iter)
        self.advance(self.furthest)

"""Baum-Welch for every family, from several starts of which the poor ones are dropped early."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from logmark._core.arrays import Array
from logmark._core.threads import map_ordered
from logmark.hmm.chain import Chain
from logmark.hmm.families.base import Family, Settings
from logmark.hmm.monitor import ConvergenceMonitor
from logmark.hmm.parts import Parts
from logmark.hmm.sequences import Sequences

FIRST_CUT = 5  # iterations before the worse half of the starts is dropped; each later cut takes twice as many


@dataclass
class Run:
    """One start on its way up."""

    chain: Chain
    family: Family
    monitor: ConvergenceMonitor
    visits: Array | None = None  # expected steps in each state

    def is_over(self, n_iter: int) -> bool:
        return self.monitor.iter >= n_iter or (self.monitor.iter > 0 and self.monitor.converged)


@dataclass(frozen=True)
class Trainer:
    parts: Parts
    settings: Settings
    emissions: bool  # whether any of the family's parameters are learned
    n_jobs: int | None
    small: bool  # too little data to share out, so that threads take a start each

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
        run.visits = starts + moves.sum(axis=0)
        run.monitor.report(score)
        return run

    def best(self, runs: list[Run], monitor: ConvergenceMonitor, advance: Callable[[int], None]) -> Run:
        """The likeliest run, taken to the end under `monitor`. `advance` hears its number of iterations."""
        cut = FIRST_CUT
        while len(runs) > 1:
            while active := [run for run in runs if not run.is_over(min(cut, max(monitor.n_iter, 0)))]:
                step = partial(self.step, n_jobs=1 if self.small else self.n_jobs)
                advance(
                    max(r.monitor.iter for r in map_ordered(step, active, self.n_jobs if self.small else 1))
                )
            runs.sort(key=lambda run: -run.monitor.history[-1] if run.monitor.history else 0)
            runs, cut = runs[: (len(runs) + 1) // 2], 2 * cut
        (run,) = runs
        for score in run.monitor.history:
            monitor.report(score)
        run.monitor = monitor
        while not run.is_over(monitor.n_iter):
            advance(self.step(run, self.n_jobs).monitor.iter)
        return run


def in_stable_order(run: Run) -> Run:
    """States sorted by their mean in the first column, then in the next."""
    order = np.lexsort(run.family.moments()[0].T[::-1])
    visits = None if run.visits is None else run.visits[order]
    return Run(run.chain.reordered(order), run.family.reordered(order), run.monitor, visits)

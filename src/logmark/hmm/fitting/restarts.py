"""The search for the best optimum: race many starts, then try to swap the winner out of a local one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.estimators.parameters import symbols_of
from logmark.hmm.families.base import Family, Settings
from logmark.hmm.families.categorical import Categorical
from logmark.hmm.families.mixture import Mixture
from logmark.hmm.fitting import split_merge as swaps
from logmark.hmm.fitting.convergence import ConvergenceMonitor
from logmark.hmm.fitting.em import Run, Trainer
from logmark.hmm.initialisation import strategies as starts
from logmark.hmm.initialisation.exchange_clustering import MOST_ITEMS
from logmark.hmm.initialisation.subsample import Sampler
from logmark.hmm.transitions import Chain

FIRST_CUT = 5  # iterations before the worse half of the starts is dropped; each later cut takes twice as many
PILOT_ROWS = 50_000  # on much more data than this, the starts race on stretches from all over it
STRETCH = 128
FINAL = 60  # iterations before the winners of two kinds of start are compared
SETTLED = 30  # iterations before swaps are tried
TRIAL = 4  # iterations in which a swap must overtake ...
MARGIN = 1.0  # ... by this much log-likelihood
MOST_RACED = 48  # a mixture of more components in all gets a single start for them


@dataclass(frozen=True)
class Search:
    trainer: Trainer
    chain: Chain
    blank: Family
    overlay: Callable[[Family], Family]  # puts back the parameters that the user gave
    keeps_transitions: bool
    labelled: bool
    rng: np.random.Generator

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler.of(self.trainer.parts, self.blank, symbols_of(self.blank))

    @property
    def _settings(self) -> Settings:
        return replace(self.trainer.settings, fixed="")

    @property
    def _is_free(self) -> bool:
        """Whether the states are interchangeable, and a step's place in its sequence says nothing."""
        return not (self.labelled or self.chain.is_left_to_right)

    def best(self, count: int, rows: int) -> Run:
        """The likeliest of `count` starts, perhaps not yet converged. The data has `rows` steps."""
        share = max(PILOT_ROWS, 4000 * self.chain.states) / rows
        if share > 0.5 or count == 1 or not self._is_free or self.keeps_transitions:
            return self._race(count)
        parts = self.trainer.parts.mapped(_thinned, share=share)
        pilot = replace(self.trainer, parts=parts, by_start=True, advance=lambda done: None)
        run = replace(self, trainer=pilot)._race(count)
        family = run.family
        if not isinstance(family, Mixture):  # what the pilot never showed must not start at zero
            expected = parts.total(
                Sequences.expectations, chain=run.chain, family=family, emissions=True, n_jobs=1
            )
            family = self.overlay(family.started(expected[3], self._settings, self.rng))
        transitions = 0.999 * run.chain.transitions + 0.001 / self.chain.states
        return self.trainer.begin(Chain(self.chain.start, transitions), family)

    def _race(self, count: int) -> Run:
        # Starts of one kind may lead early and end behind, so the kinds meet only in the final.
        runs = [self._winner(self._runs(found)) for found in self._starts(count) if found]
        if len(runs) > 1:
            runs = self.trainer.ranked(runs, FINAL)
        return self._swapped(runs[0]) if self._is_free and count > 1 and self.chain.states > 2 else runs[0]

    def _winner(self, runs: list[Run]) -> Run:
        cut = FIRST_CUT
        while len(runs) > 1:
            runs = self.trainer.ranked(runs, cut)[: (len(runs) + 1) // 2]
            cut *= 2
        return runs[0]

    def _starts(self, count: int) -> list[list[starts.Start]]:
        """By kind."""
        parts = self.trainer.parts
        if self.chain.is_left_to_right:
            return [starts.by_stretches(parts, self.blank, count, self._settings, self.rng)]
        mixture = isinstance(self.blank, Mixture)
        found = [] if self.labelled else self._by_company(count // (2 if mixture else 4))
        count = count if self.chain.states > 1 or mixture else 1
        views = [starts.VIEWS[i % len(starts.VIEWS)] for i in range(count - len(found))]
        return [found, starts.by_clusters(parts, self._sampler, views, self._settings, self.rng)]

    def _by_company(self, count: int) -> list[starts.Start]:
        blank, states = self.blank, self.chain.states
        if not count:
            return []
        if isinstance(blank, Categorical) and 1 < states < len(blank.alphabet) <= MOST_ITEMS:
            return starts.by_symbols(self.trainer.parts, blank, count, self._settings, self.rng)
        if not (isinstance(blank, Mixture) and states < blank.weights.size <= MOST_ITEMS):
            return []
        return starts.by_components(*self._components(blank.components, count + 1), blank, count, self.rng)

    def _components(self, blank: Family, count: int) -> tuple[Array, Family]:
        """The moves and emissions of a rough model of a sample, in which every component is a state."""
        size, seed = blank.shape[0], int(self.rng.integers(2**62))
        parts = self.trainer.parts.mapped(_sampled, sampler=Sampler(blank), seed=seed)
        settings, monitor = Settings(self._settings.floor), ConvergenceMonitor(MARGIN, SETTLED)
        trainer = Trainer(parts, settings, monitor, True, 1, False, lambda done: None)
        chain = Chain(np.full(size, 1 / size), np.full((size, size), 1 / size))
        search = Search(trainer, chain, blank, lambda family: family, False, False, self.rng)
        (run,) = trainer.ranked([search._race(count if size <= MOST_RACED else 1)], FIRST_CUT)
        assert run.counts is not None
        return run.counts[1], run.family

    def _runs(self, found: list[starts.Start]) -> list[Run]:
        runs, states = [], self.chain.states
        for moves, family in found:
            chain = self.chain
            if not self.keeps_transitions:
                seen = (moves + 1 / states) / (moves.sum(axis=1, keepdims=True) + 1)
                chain = Chain(chain.start, 0.5 * seen + 0.5 / states)
            runs.append(self.trainer.begin(chain, self.overlay(family)))
        return runs

    def _swapped(self, run: Run) -> Run:
        trial = 3 * TRIAL if isinstance(self.blank, Mixture) else TRIAL  # components take longer to settle
        for _ in range(self.chain.states):
            self.trainer.ranked([run], SETTLED)
            if run.counts is None:
                break
            found = swaps.propose(
                self.trainer.parts, self._sampler, run.family, run.visits(), self._settings, self.rng
            )
            challenger = self.trainer.ranked(self._runs(found), trial)[0]
            if challenger.score < run.score + MARGIN:
                break
            run = challenger
        return run


def _sampled(data: Sequences, sampler: Sampler, seed: int) -> Sequences:
    rows = sampler.rows(data, seed)
    return Sequences(data.X[rows], np.array([0, len(rows)]))


def _thinned(data: Sequences, share: float) -> Sequences:
    count = int(share * len(data.X) / STRETCH) + 1
    # A random place in each of `count` equal slots, so that a period in the data cannot hide a state.
    slot = len(data.X) / count
    begins = (
        slot * np.arange(count) + max(slot - STRETCH, 0) * np.random.default_rng(0).random(count)
    ).astype(np.int64)
    rows = (begins[:, None] + np.arange(min(STRETCH, int(slot)))).ravel()
    cuts = np.diff(rows, prepend=-2) != 1
    cuts |= np.diff(data.bounds.searchsorted(rows, "right"), prepend=0) != 0
    return Sequences(data.X[rows], np.append(np.flatnonzero(cuts), len(rows)))

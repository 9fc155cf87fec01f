"""Random restarts of EM, thinned by successive halving, and then split-merge moves on the best run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.data.sequences import Sequences
from logmark.hmm.families.categorical import Categorical
from logmark.hmm.families.family import Family, MStepSettings
from logmark.hmm.families.mixture import Mixture
from logmark.hmm.families.product import symbols_of
from logmark.hmm.fitting import split_merge
from logmark.hmm.fitting.convergence import ConvergenceMonitor
from logmark.hmm.fitting.em import BaumWelch, EMRun
from logmark.hmm.fitting.partitions import Partitions
from logmark.hmm.initialisation import strategies
from logmark.hmm.initialisation.exchange_clustering import MOST_ITEMS
from logmark.hmm.initialisation.subsample import Subsampler
from logmark.hmm.transitions import MarkovChain

HALVING_ITERATIONS = 5  # before the worse half of the starts is first dropped
PILOT_ROWS = 50_000  # on much more data than this, the starts are compared on a subsample of it
SEGMENT_STEPS = 128  # consecutive steps in each piece of that subsample
COMPARISON_ITERATIONS = 60  # iterations before the winners of two kinds of start are compared
WARM_UP_ITERATIONS = 30  # iterations before split-merge moves are tried
TRIAL_ITERATIONS = 4  # iterations in which such a move must overtake ...
MARGIN = 1.0  # ... by this much log-likelihood
STICKY_ROWS = 400  # on fewer steps, the ordinary starts are sticky enough
OVERLAP = 0.2  # states that share less of their rows than this hide no faint regimes
HELD_ITERATIONS = 6  # for which a sticky start's transitions are held, while its emissions adapt to them
STICKY_MARGIN = 10.0  # the log-likelihood by which it may then trail, and still be followed further
MOST_RESTARTED = 48  # a mixture of more components in all gets a single start for them


@dataclass(frozen=True)
class RestartSearch:
    """Finds the run of EM to take to convergence."""

    trainer: BaumWelch
    chain: MarkovChain
    blank: Family
    overlay: Callable[[Family], Family]  # puts back the parameters that the user gave
    keeps_transitions: bool
    labelled: bool
    rng: np.random.Generator

    @cached_property
    def _subsampler(self) -> Subsampler:
        return Subsampler.of(self.trainer.partitions, self.blank, symbols_of(self.blank))

    @property
    def _settings(self) -> MStepSettings:
        return replace(self.trainer.settings, fixed="")

    @property
    def _is_exchangeable(self) -> bool:
        """Whether the states are interchangeable, and a step's place in its sequence says nothing."""
        return not (self.labelled or self.chain.is_left_to_right)

    def best(self, count: int, rows: int) -> EMRun:
        """The likeliest of `count` starts, perhaps not yet converged. The data has `rows` steps."""
        if count == 1 or not self._is_exchangeable or self.keeps_transitions:
            return self._best_of(count)
        share = max(PILOT_ROWS, 4000 * self.chain.states) / rows
        if share > 0.5:
            run = self._best_of(count)
            rival = self._sticky_rival(run, rows)
        else:
            partitions = self.trainer.partitions.mapped(_subsampled_segments, share=share)
            trainer = replace(
                self.trainer, partitions=partitions, threads_by_start=True, advance=lambda done: None
            )
            pilot = replace(self, trainer=trainer)
            found = pilot._best_of(count)
            # The pilot's segments are too short to show long regimes, but it can rule them out.
            may_last = pilot._sticky_rival(found, rows) is not None
            run = self._from_pilot(found, partitions)
            rival = self._sticky_rival(run, rows) if may_last else None
        return self.trainer.ranked([run, rival], COMPARISON_ITERATIONS)[0] if rival else run

    def _from_pilot(self, run: EMRun, pilot: Partitions) -> EMRun:
        family = run.family
        if not isinstance(family, Mixture):  # what the pilot never showed must not start at zero
            *_, emitted = pilot.total(
                Sequences.expected_statistics, chain=run.chain, family=family, emissions=True, n_jobs=1
            )
            family = self.overlay(family.initialised(emitted, self._settings, self.rng))
        transitions = 0.999 * run.chain.transitions + 0.001 / self.chain.states
        return self.trainer.new_run(self.chain.with_probabilities(self.chain.start, transitions), family)

    def _sticky_rival(self, run: EMRun, rows: int) -> EMRun | None:
        """A restart with long stays, which finds regimes too faint to cluster; None if it cannot win.

        Stays of the root of `rows` lie midway, by ratio, between one step and all of them.
        """
        trainer, states = self.trainer, self.chain.states
        if states == 1 or rows < STICKY_ROWS or "t" in trainer.settings.fixed or not trainer.monitor.n_iter:
            return None
        trainer.ranked([run], 1)
        overlap, family = split_merge.softened(
            trainer.partitions, self._subsampler, run.family, run.occupancy(), self._settings, self.rng
        )
        if overlap < OVERLAP and not self._subsampler.embeddings:  # any symbols can be split without overlap
            return None
        leaving = rows**-0.5
        chain = self.chain.with_probabilities(
            self.chain.start, (1 - leaving) * np.eye(states) + leaving / states
        )
        families = [family]
        if states > 2:  # the run may have spent its spare state on the wrong cluster
            families.append(self._proposals(run)[0][1])
        holding = replace(trainer, settings=replace(trainer.settings, fixed=trainer.settings.fixed + "st"))
        held = holding.ranked([holding.new_run(chain, self.overlay(f)) for f in families], HELD_ITERATIONS)
        (rival,) = trainer.ranked([trainer.new_run(chain, held[0].family)], TRIAL_ITERATIONS)
        return rival if rival.score > run.score - STICKY_MARGIN else None

    def _best_of(self, count: int) -> EMRun:
        # Starts of one kind may lead early and end behind, so only the best of each kind are compared.
        runs = [self._successive_halving(self._runs(found)) for found in self._starts(count) if found]
        if len(runs) > 1:
            runs = self.trainer.ranked(runs, COMPARISON_ITERATIONS)
        if self._is_exchangeable and count > 1 and self.chain.states > 2:
            return self._split_and_merge(runs[0])
        return runs[0]

    def _successive_halving(self, runs: list[EMRun]) -> EMRun:
        """Drop the worse half of the runs and double the iterations, until one is left."""
        cut = HALVING_ITERATIONS
        while len(runs) > 1:
            runs = self.trainer.ranked(runs, cut)[: (len(runs) + 1) // 2]
            cut *= 2
        return runs[0]

    def _starts(self, count: int) -> list[list[strategies.InitialGuess]]:
        """Initial guesses, in a list for each method."""
        partitions = self.trainer.partitions
        if self.chain.is_left_to_right:
            return [strategies.by_segments(partitions, self.blank, count, self._settings, self.rng)]
        mixture = isinstance(self.blank, Mixture)
        found = [] if self.labelled else self._by_exchange_clustering(count // (2 if mixture else 4))
        count = count if self.chain.states > 1 or mixture else 1
        views = [strategies.VIEWS[i % len(strategies.VIEWS)] for i in range(count - len(found))]
        return [found, strategies.by_clusters(partitions, self._subsampler, views, self._settings, self.rng)]

    def _by_exchange_clustering(self, count: int) -> list[strategies.InitialGuess]:
        blank, states = self.blank, self.chain.states
        if not count:
            return []
        if isinstance(blank, Categorical) and 1 < states < len(blank.alphabet) <= MOST_ITEMS:
            return strategies.by_symbols(self.trainer.partitions, blank, count, self._settings, self.rng)
        if not (isinstance(blank, Mixture) and states < blank.weights.size <= MOST_ITEMS):
            return []
        return strategies.by_components(
            *self._components(blank.components, count + 1), blank, count, self.rng
        )

    def _components(self, blank: Family, count: int) -> tuple[Array, Family]:
        """Transition counts and emissions of a rough model of a sample, with each component as a state."""
        size, seed = blank.shape[0], int(self.rng.integers(2**62))
        partitions = self.trainer.partitions.mapped(_sampled, subsampler=Subsampler(blank), seed=seed)
        settings = MStepSettings(self._settings.variance_floor)
        monitor = ConvergenceMonitor(MARGIN, WARM_UP_ITERATIONS)
        trainer = BaumWelch(partitions, settings, monitor, True, 1, False, lambda done: None)
        chain = MarkovChain(np.full(size, 1 / size), np.full((size, size), 1 / size))
        search = RestartSearch(trainer, chain, blank, lambda family: family, False, False, self.rng)
        (run,) = trainer.ranked([search._best_of(count if size <= MOST_RESTARTED else 1)], HALVING_ITERATIONS)
        assert run.counts is not None
        return run.counts.transitions, run.family

    def _runs(self, found: list[strategies.InitialGuess]) -> list[EMRun]:
        runs, states = [], self.chain.states
        for transition_counts, family in found:
            chain = self.chain
            if not self.keeps_transitions:
                seen = (transition_counts + 1 / states) / (transition_counts.sum(axis=1, keepdims=True) + 1)
                chain = chain.with_probabilities(chain.start, 0.5 * seen + 0.5 / states)
            runs.append(self.trainer.new_run(chain, self.overlay(family)))
        return runs

    def _proposals(self, run: EMRun) -> list[strategies.InitialGuess]:
        return split_merge.propose(
            self.trainer.partitions, self._subsampler, run.family, run.occupancy(), self._settings, self.rng
        )

    def _split_and_merge(self, run: EMRun) -> EMRun:
        """Take the best split-merge proposal for as long as it raises the likelihood."""
        # Components take longer to settle.
        trial = 3 * TRIAL_ITERATIONS if isinstance(self.blank, Mixture) else TRIAL_ITERATIONS
        for _ in range(self.chain.states):
            self.trainer.ranked([run], WARM_UP_ITERATIONS)
            if run.counts is None:
                break
            candidate = self.trainer.ranked(self._runs(self._proposals(run)), trial)[0]
            if candidate.score < run.score + MARGIN or self.trainer.is_spurious(candidate):
                break
            run = candidate
        return run


def _sampled(data: Sequences, subsampler: Subsampler, seed: int) -> Sequences:
    rows = subsampler.rows(data, seed)
    return Sequences(data.X[rows], np.array([0, len(rows)]))


def _subsampled_segments(data: Sequences, share: float) -> Sequences:
    """A stratified sample of segments that holds about `share` of the steps."""
    count = int(share * len(data.X) / SEGMENT_STEPS) + 1
    # A random place in each of `count` equal slots, so that a period in the data cannot hide a state.
    slot = len(data.X) / count
    begins = (
        slot * np.arange(count) + max(slot - SEGMENT_STEPS, 0) * np.random.default_rng(0).random(count)
    ).astype(np.int64)
    rows = (begins[:, None] + np.arange(min(SEGMENT_STEPS, int(slot)))).ravel()
    cuts = np.diff(rows, prepend=-2) != 1
    cuts |= np.diff(data.bounds.searchsorted(rows, "right"), prepend=0) != 0
    return data.take(rows, np.append(np.flatnonzero(cuts), len(rows)))

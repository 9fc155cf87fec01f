"""What is taken from each block's lattice: filtered or smoothed probabilities, paths, or expected counts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.extended_chain import ExtendedChain
from logmark.hmm.inference.blocked import BlockResult, ForwardPass, Statistics, StepBlock, scaled
from logmark.hmm.inference.edge_lattice import EdgeLattice
from logmark.hmm.inference.lattice import Lattice, expected_counts


def _own_rows(values: Array, block: StepBlock, offset: int, result: BlockResult) -> Array:
    """A lattice's result without its overlaps. The values at the boundaries go into `result`."""
    low, high = block.low - offset, block.high - offset
    if low:
        result.first = values[low].copy()
    if high < len(values):
        result.following = values[high].copy()
    return values[low:high]


class PerStepPass(ForwardPass):
    """A pass that fills a row of `out` for every step."""

    out: Array

    def allocate(self, rows: int) -> Array:
        return np.empty((rows, self.chain.states))

    def result(self) -> tuple[float, Array]:
        self.out = self.allocate(int(self.bounds[-1]))
        return self.run().score, self.out


class Filtering(PerStepPass):
    """State probabilities given the steps so far."""

    def finish(
        self, lattice: Lattice, block: StepBlock, offset: int, ending: Any, result: BlockResult
    ) -> None:
        lattice.filtered(block.low - offset, self.out[block.low : block.high])


class LogFiltering(PerStepPass):
    """Their logarithms, up to a constant in each row."""

    def finish(
        self, lattice: Lattice, block: StepBlock, offset: int, ending: Any, result: BlockResult
    ) -> None:
        lattice.log_filtered(block.low - offset, self.out[block.low : block.high])


class FinalFiltering(PerStepPass):
    """The probabilities of the substates at the end of each sequence."""

    def allocate(self, rows: int) -> Array:
        return np.empty((len(self.bounds) - 1, self.chain.substates))

    def finish(
        self, lattice: Lattice, block: StepBlock, offset: int, ending: Any, result: BlockResult
    ) -> None:
        if block.high == block.bounds[-1]:
            self.out[self._sequences(block)] = lattice.probabilities(lattice.bounds[1:] - 1)


class Smoothing(PerStepPass):
    """State probabilities given the whole sequence."""

    has_backward_pass = True

    def finish(
        self, lattice: Lattice, block: StepBlock, offset: int, ending: Any, result: BlockResult
    ) -> None:
        posteriors = _own_rows(lattice.smoothed(ending, None)[0], block, offset, result)
        if isinstance(lattice, EdgeLattice):  # whose sums may pass one by rounding
            posteriors = np.minimum(self.chain.merged(posteriors), 1)
        self.out[block.low : block.high] = posteriors


class Decoding(PerStepPass):
    """The Viterbi path."""

    max_product = has_backward_pass = True

    def allocate(self, rows: int) -> Array:
        return np.empty(rows, np.int64)

    def finish(
        self, lattice: Lattice, block: StepBlock, offset: int, ending: Any, result: BlockResult
    ) -> None:
        path, min_stay = _own_rows(lattice.best_path(ending), block, offset, result), self.chain.min_stay
        self.out[block.low : block.high] = path if min_stay == 1 else path // min_stay


class PathSampling(PerStepPass):
    """`count` paths of an `ExtendedChain` from the posterior, as (steps, paths)."""

    has_backward_pass, may_speculate = True, False
    count: int
    seed: int

    def allocate(self, rows: int) -> Array:
        return np.empty((rows, self.count), np.int64)

    def finish(
        self, lattice: Lattice, block: StepBlock, offset: int, ending: Any, result: BlockResult
    ) -> None:
        assert isinstance(lattice, EdgeLattice)
        paths = lattice.sampled_paths(ending, self.count, np.random.default_rng([self.seed, block.low]))
        self.out[block.low : block.high] = _own_rows(paths, block, offset, result) // self.chain.min_stay


class EStep(ForwardPass):
    """Expected start and transition counts, and what `summarise(low, high, posteriors)` gives."""

    has_backward_pass = True
    summarise: Callable[[int, int, Array], Statistics]
    weights: Array | None = None  # of the sequences; the scores are left without them

    def _whole(self, block: StepBlock) -> BlockResult:
        low, high, bounds = block
        if self.chain.is_left_to_right or isinstance(self.chain, ExtendedChain) or self.weights is not None:
            return self._block(block)
        log_emissions = self.source(low, high)
        if not (found := expected_counts(self.chain, log_emissions, bounds - low if low else bounds)):
            return self._block(block, underflowed=log_emissions)
        scores, starts, moves = found
        return BlockResult(scores, None, (starts, moves, self.summarise(low, high, log_emissions)))

    def finish(
        self, lattice: Lattice, block: StepBlock, offset: int, ending: Any, result: BlockResult
    ) -> None:
        # A sequence that is cut into blocks has a relative weight of one, which leaves its messages alone.
        weights = None if self.weights is None else self.weights[self._sequences(block)]
        relative = None if weights is None else weights / weights.max()
        posteriors, moves = lattice.smoothed(ending, (block.low - offset, block.high - offset), relative)
        posteriors = self.chain.merged(_own_rows(posteriors, block, offset, result))
        first_rows = lattice.bounds[: -1 if block.low == block.bounds[0] else 0]
        starts = (
            posteriors[0].copy() if len(first_rows) == 1 else posteriors.take(first_rows, axis=0).sum(axis=0)
        )
        result.statistics = starts, moves, self.summarise(block.low, block.high, posteriors)
        if weights is not None:
            result.statistics = scaled(result.statistics, weights.max())

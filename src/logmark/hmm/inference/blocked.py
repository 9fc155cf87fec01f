"""Inference over whole data sets, block by block, in constant working memory and on any number of threads.

Short sequences share a block. A long one is cut into blocks that depend on each other only through the
messages at their boundaries. A chain that mixes forgets its start, so each block estimates those from an
overlap with its neighbours, and all can run at once. Each estimate is checked against the neighbour's own;
if one is off, the sequence is redone in order. The cuts do not depend on the threads, so neither do the bits.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError
from logmark._core.parallel import map_ordered
from logmark.hmm.extended_chain import ExtendedChain
from logmark.hmm.inference.edge_lattice import EdgeLattice
from logmark.hmm.inference.lattice import Lattice
from logmark.hmm.inference.reductions import sum_by_sequence
from logmark.hmm.transitions import MarkovChain

Statistics: TypeAlias = Sequence[Any]
# Fresh log-likelihoods of the rows from `low` to `high`.
LogEmissionSource: TypeAlias = Callable[[int, int], Array]

MOST_BLOCK_STEPS = 65536
BOUNDARY_TOLERANCE = 1e-10
# A chain with a minimum stay needs so many more of them to forget, and so many in a block to gain by that.
STAYS_IN_OVERLAP, STAYS_IN_BLOCK = 3, 12


class ImpossibleSequenceError(InputError):
    """No path through the states can produce the data. `step` is the first row that none reaches."""

    def __init__(self, step: int) -> None:
        super().__init__(step)
        self.step = step

    def __str__(self) -> str:
        return (
            f"The data is impossible under the model at step {self.step}: "
            "every state that can be reached there gives it probability zero."
        )


def block_steps(chain: MarkovChain, columns: int) -> int:
    """Large enough to hide Python's overhead; small enough for the cache and for a quick Ctrl-C."""
    if isinstance(chain, ExtendedChain):
        cells = chain.edges + chain.substates - chain.states
        steps = max(
            (2**16 if chain.min_stay == 1 else 2**18) // cells + 256,
            min(2 * STAYS_IN_BLOCK * chain.min_stay, 2**20 // cells),
        )
        return min(MOST_BLOCK_STEPS, steps, 2**21 // columns + 8)
    return min(MOST_BLOCK_STEPS, 2**18 // chain.width, 2**30 // chain.width**2, 2**21 // columns + 8)


def added(a: Statistics, b: Statistics) -> Statistics:
    """The sum of two nested lists of sufficient statistics."""
    return [added(x, y) if isinstance(x, list | tuple) else x + y for x, y in zip(a, b, strict=True)]


def scaled(sums: Statistics, factor: float) -> Statistics:
    return [scaled(x, factor) if isinstance(x, list | tuple) else x * factor for x in sums]


class StepBlock(NamedTuple):
    """Rows `low` to `high`, of sequences whose first rows and common end are `bounds`."""

    low: int
    high: int
    bounds: Array


@dataclass(slots=True)
class BlockResult:
    """The result of a block or of a whole sequence, and a block's messages at its boundaries."""

    scores: Array  # one for each sequence
    impossible: int | None = None
    statistics: Statistics = ()
    entry_message: Any = None  # log beliefs before the first row ...
    exit_message: Any = None  # ... and at the last
    first: Any = None  # the posterior, or best state, at the first row ...
    following: Any = None  # ... and after the last

    @property
    def score(self) -> float:
        return float(self.scores[0] if len(self.scores) == 1 else self.scores.sum())

    def add(self, other: "BlockResult") -> None:
        self.statistics = added(self.statistics, other.statistics)
        if other.impossible is not None and (self.impossible is None or other.impossible < self.impossible):
            self.impossible = other.impossible


class ForwardPass:
    """The forward algorithm over all blocks, for each sequence's log-likelihood. Subclasses add more."""

    max_product = False
    has_backward_pass = False
    may_speculate = True

    def __init__(
        self,
        chain: MarkovChain,
        source: LogEmissionSource,
        bounds: Array,
        n_jobs: int | None = None,
        columns: int = 1,
        covariates: Array | None = None,
    ) -> None:
        self.chain, self.source, self.bounds, self.n_jobs = chain, source, bounds, n_jobs
        self.size, self.covariates = block_steps(chain, columns), covariates

    def finish(
        self, lattice: Lattice, block: StepBlock, offset: int, ending: Any, result: BlockResult
    ) -> None:
        """Take what is wanted from a block, whose lattice starts at row `offset`."""

    def run(self, *, may_be_impossible: bool = False) -> BlockResult:
        rows = int(self.bounds[-1])
        if rows <= self.size:
            whole = self._whole(StepBlock(0, rows, self.bounds))
        else:
            results = self._results()
            whole = next(results)
            scores = [whole.scores]
            for result in results:
                whole.add(result)
                scores.append(result.scores)
            whole.scores = np.concatenate(scores)
        if whole.impossible is not None and not may_be_impossible:
            raise ImpossibleSequenceError(whole.impossible)
        return whole

    def _groups(self) -> Iterator[list[StepBlock]]:
        """Each is one block of whole sequences, or the blocks of one long sequence. Sizes are even."""
        bounds, first, rows = self.bounds, 0, int(self.bounds[-1])
        even = min(self.size, rows // (2 * math.ceil(rows / (2 * self.size))) + self.size // 16)
        while first < len(bounds) - 1:
            last = max(first + 1, int(bounds.searchsorted(bounds[first] + even, "right")) - 1)
            low, high = int(bounds[first]), int(bounds[last])
            count = -((low - high) // self.size)
            cuts = [low + (high - low) * i // count for i in range(count + 1)]
            yield [StepBlock(a, b, bounds[first : last + 1]) for a, b in pairwise(cuts)]
            first = last

    def _results(self) -> Iterator[BlockResult]:
        speculate = self.may_speculate and not self.chain.is_left_to_right  # such a chain never forgets
        speculate &= STAYS_IN_BLOCK * (self.chain.min_stay - 1) <= self.size
        for long, groups in groupby(self._groups(), lambda blocks: len(blocks) > (8 if speculate else 128)):
            listed = list(groups)
            if long or len(listed) == 1:
                yield from (self._group(blocks, speculate, self.n_jobs) for blocks in listed)
            else:
                yield from map_ordered(lambda blocks: self._group(blocks, speculate, 1), listed, self.n_jobs)

    def _group(self, blocks: list[StepBlock], speculate: bool, n_jobs: int | None) -> BlockResult:
        if len(blocks) == 1:
            return self._whole(blocks[0])
        return (self._speculatively(blocks, n_jobs) if speculate else None) or self._sequentially(blocks)

    def _speculatively(self, blocks: list[StepBlock], n_jobs: int | None) -> BlockResult | None:
        """Run all blocks at once from estimated boundary messages. None if an estimate was off."""
        results = map_ordered(self._block, blocks, n_jobs)
        whole = previous = next(results)
        for result in results:
            if not _agree(previous.exit_message, result.entry_message):
                return None
            if self.has_backward_pass and not _agree(previous.following, result.first):
                return None
            whole.add(result)
            whole.scores += result.scores
            previous = result
        return whole

    def _sequentially(self, blocks: list[StepBlock]) -> BlockResult:
        """Carry the beliefs forwards; then, if there is a backward pass, the posteriors backwards."""
        entries = [None]
        results = []
        for block in blocks[:-1]:
            results.append(self._block(block, entries[-1], exact=True, finish=not self.has_backward_pass))
            entries.append(results[-1].exit_message)
        whole = later = self._block(blocks[-1], entries[-1], exact=True)
        for i in reversed(range(len(results))):
            later = (
                self._block(blocks[i], entries[i], later.first, exact=True)
                if self.has_backward_pass
                else results[i]
            )
            whole.add(later)
            whole.scores += later.scores
        return whole

    def _whole(self, block: StepBlock) -> BlockResult:
        """A block of whole sequences."""
        return self._block(block)

    def _block(
        self,
        block: StepBlock,
        entry: Any = None,
        ending: Any = None,
        *,
        exact: bool = False,
        finish: bool = True,
        underflowed: Array | None = None,
    ) -> BlockResult:
        """`underflowed` are the block's log emissions, if the scaled recursion has failed on them already."""
        low, high, bounds = block
        begin, end = int(bounds[0]), int(bounds[-1])
        overlap = 1 if exact else max(min(self.size // 32, 1024), min(self.size // 4, 64), 1)
        overlap += 0 if exact else STAYS_IN_OVERLAP * (self.chain.min_stay - 1)
        offset = max(begin, low - overlap)
        stop = min(end, high + (overlap if self.has_backward_pass else 1))
        log_emissions = self.source(offset, stop) if underflowed is None else underflowed
        log_start = self.chain.log_start
        if entry is not None:
            log_emissions[0], log_start = 0.0, self.chain.log_start_from(entry)
        elif offset > begin:
            log_start = self.chain.log_start_from(0.0)
        cut = low > begin or high < end
        local = np.array([0, stop - offset]) if cut else bounds - offset if offset else bounds
        lattice = self._lattice(log_start, log_emissions, local, offset, underflowed is not None)
        log_scales = lattice.log_scales[low - offset : high - offset]
        result = BlockResult(np.empty(len(local) - 1))
        sum_by_sequence(log_scales, local, result.scores)
        if not lattice.is_scaled and result.scores.min() == -np.inf:
            result.impossible = low + int(log_scales.argmin())
        if low > begin:
            result.entry_message, size = lattice.message(low - offset - 1)
            result.scores -= size
        if high < end:
            result.exit_message, size = lattice.message(high - offset - 1)
            result.scores += size
        if finish:
            self.finish(lattice, block, offset, ending, result)
        lattice.release()
        return result

    def _lattice(
        self, log_start: Array, log_emissions: Array, bounds: Array, offset: int, underflows: bool
    ) -> Lattice:
        if not isinstance(self.chain, ExtendedChain):
            return Lattice(self.chain, log_start, log_emissions, bounds, self.max_product, underflows)
        covariates = None if self.covariates is None else self.covariates[offset : offset + bounds[-1]]
        return EdgeLattice(
            self.chain, log_start, log_emissions, bounds, self.max_product, covariates, self.has_backward_pass
        )

    def _sequences(self, block: StepBlock) -> slice:
        """The numbers of a block's sequences."""
        first = int(self.bounds.searchsorted(block.bounds[0]))
        return slice(first, first + len(block.bounds) - 1)


def _agree(a: Any, b: Any) -> bool:
    return bool(((a <= b + BOUNDARY_TOLERANCE) & (b <= a + BOUNDARY_TOLERANCE)).all())

"""Inference over whole data sets, block by block, in constant working memory and on any number of threads.

Short sequences share a block. A long one is cut into blocks that depend on each other only through
the beliefs at each seam. A chain soon forgets, so each block guesses those from a margin of extra steps,
and all blocks can run at once. Every guess is then checked against the neighbour's own result; if one
is off, the sequence is redone in order. The cuts do not depend on the threads, so neither do the bits.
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
from logmark.hmm.inference.lattice import Lattice, counted
from logmark.hmm.inference.reductions import add_up
from logmark.hmm.transitions import Chain

Statistics: TypeAlias = Sequence[Any]
Source: TypeAlias = Callable[[int, int], Array]  # fresh log-likelihoods of the rows from `low` to `high`

MOST_BLOCK_STEPS = 65536
SEAM_TOLERANCE = 1e-10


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


def block_steps(chain: Chain, columns: int) -> int:
    """Large enough to hide Python's overhead; small enough for the cache and for a quick Ctrl-C."""
    return min(MOST_BLOCK_STEPS, 2**18 // chain.width, 2**30 // chain.width**2, 2**21 // columns + 8)


def added(a: Statistics, b: Statistics) -> Statistics:
    return [added(x, y) if isinstance(x, list | tuple) else x + y for x, y in zip(a, b, strict=True)]


class Block(NamedTuple):
    """Rows `low` to `high`, of sequences whose first rows and common end are `bounds`."""

    low: int
    high: int
    bounds: Array


@dataclass(slots=True)
class Outcome:
    """The result of a block or of a whole sequence, and what a block saw at its seams."""

    scores: Array  # one for each sequence
    impossible: int | None = None
    statistics: Statistics = ()
    entered: Any = None  # log beliefs before the first row ...
    left: Any = None  # ... and at the last
    first: Any = None  # the posterior, or best state, at the first row ...
    beyond: Any = None  # ... and after the last

    @property
    def score(self) -> float:
        return float(self.scores[0] if len(self.scores) == 1 else self.scores.sum())

    def absorb(self, other: "Outcome") -> None:
        self.statistics = added(self.statistics, other.statistics)
        if other.impossible is not None and (self.impossible is None or other.impossible < self.impossible):
            self.impossible = other.impossible


class Pass:
    """One walk over the data. As it stands it gives each sequence's log-likelihood; subclasses add more."""

    best_only = False
    looks_back = False

    def __init__(
        self, chain: Chain, source: Source, bounds: Array, n_jobs: int | None = None, columns: int = 1
    ) -> None:
        self.chain, self.source, self.bounds, self.n_jobs = chain, source, bounds, n_jobs
        self.size = block_steps(chain, columns)

    def finish(self, lattice: Lattice, block: Block, offset: int, ending: Any, outcome: Outcome) -> None:
        """Take what is wanted from a block, whose lattice starts at row `offset`."""

    def run(self, *, may_be_impossible: bool = False) -> Outcome:
        rows = int(self.bounds[-1])
        if rows <= self.size:
            whole = self._whole(Block(0, rows, self.bounds))
        else:
            outcomes = self._outcomes()
            whole = next(outcomes)
            scores = [whole.scores]
            for outcome in outcomes:
                whole.absorb(outcome)
                scores.append(outcome.scores)
            whole.scores = np.concatenate(scores)
        if whole.impossible is not None and not may_be_impossible:
            raise ImpossibleSequenceError(whole.impossible)
        return whole

    def _groups(self) -> Iterator[list[Block]]:
        """Each is one block of whole sequences, or the blocks of one long sequence. Sizes are even."""
        bounds, first, rows = self.bounds, 0, int(self.bounds[-1])
        even = min(self.size, rows // (2 * math.ceil(rows / (2 * self.size))) + self.size // 16)
        while first < len(bounds) - 1:
            last = max(first + 1, int(bounds.searchsorted(bounds[first] + even, "right")) - 1)
            low, high = int(bounds[first]), int(bounds[last])
            count = -((low - high) // self.size)
            cuts = [low + (high - low) * i // count for i in range(count + 1)]
            yield [Block(a, b, bounds[first : last + 1]) for a, b in pairwise(cuts)]
            first = last

    def _outcomes(self) -> Iterator[Outcome]:
        guess = not self.chain.is_left_to_right  # such a chain never forgets
        for long, groups in groupby(self._groups(), lambda blocks: len(blocks) > (8 if guess else 128)):
            listed = list(groups)
            if long or len(listed) == 1:
                yield from (self._group(blocks, guess, self.n_jobs) for blocks in listed)
            else:
                yield from map_ordered(lambda blocks: self._group(blocks, guess, 1), listed, self.n_jobs)

    def _group(self, blocks: list[Block], guess: bool, n_jobs: int | None) -> Outcome:
        if len(blocks) == 1:
            return self._whole(blocks[0])
        return (self._at_once(blocks, n_jobs) if guess else None) or self._in_order(blocks)

    def _at_once(self, blocks: list[Block], n_jobs: int | None) -> Outcome | None:
        """None if a guess was off."""
        outcomes = map_ordered(self._block, blocks, n_jobs)
        whole = previous = next(outcomes)
        for outcome in outcomes:
            if not _agree(previous.left, outcome.entered):
                return None
            if self.looks_back and not _agree(previous.beyond, outcome.first):
                return None
            whole.absorb(outcome)
            whole.scores += outcome.scores
            previous = outcome
        return whole

    def _in_order(self, blocks: list[Block]) -> Outcome:
        """Carry the beliefs forwards; then, if the pass looks back, carry the posteriors backwards."""
        entries = [None]
        outcomes = []
        for block in blocks[:-1]:
            outcomes.append(self._block(block, entries[-1], exact=True, finish=not self.looks_back))
            entries.append(outcomes[-1].left)
        whole = later = self._block(blocks[-1], entries[-1], exact=True)
        for i in reversed(range(len(outcomes))):
            later = (
                self._block(blocks[i], entries[i], later.first, exact=True)
                if self.looks_back
                else outcomes[i]
            )
            whole.absorb(later)
            whole.scores += later.scores
        return whole

    def _whole(self, block: Block) -> Outcome:
        """A block of whole sequences."""
        return self._block(block)

    def _block(
        self, block: Block, entry: Any = None, ending: Any = None, *, exact: bool = False, finish: bool = True
    ) -> Outcome:
        low, high, bounds = block
        begin, end = int(bounds[0]), int(bounds[-1])
        margin = 1 if exact else max(min(self.size // 32, 1024), min(self.size // 4, 64), 1)
        offset = max(begin, low - margin)
        stop = min(end, high + (margin if self.looks_back else 1))
        logs, opening = self.source(offset, stop), self.chain.opening
        if entry is not None:
            logs[0], opening = 0.0, self.chain.opening_with(entry)
        elif offset > begin:
            opening = self.chain.opening_with(0.0)
        cut = low > begin or high < end
        local = np.array([0, stop - offset]) if cut else bounds - offset if offset else bounds
        lattice = Lattice(self.chain, opening, logs, local, self.best_only)
        shifts = lattice.shifts[low - offset : high - offset]
        outcome = Outcome(np.empty(len(local) - 1))
        add_up(shifts, local, outcome.scores)
        if not lattice.is_scaled and outcome.scores.min() == -np.inf:
            outcome.impossible = low + int(shifts.argmin())
        if low > begin:
            outcome.entered, size = lattice.message(low - offset - 1)
            outcome.scores -= size
        if high < end:
            outcome.left, size = lattice.message(high - offset - 1)
            outcome.scores += size
        if finish:
            self.finish(lattice, block, offset, ending, outcome)
        lattice.release()
        return outcome


def _agree(a: Any, b: Any) -> bool:
    return bool(((a <= b + SEAM_TOLERANCE) & (b <= a + SEAM_TOLERANCE)).all())


def _own_rows(values: Array, block: Block, offset: int, outcome: Outcome) -> Array:
    """A lattice's result without its margins. The values at the seams go into the outcome."""
    low, high = block.low - offset, block.high - offset
    if low:
        outcome.first = values[low].copy()
    if high < len(values):
        outcome.beyond = values[high].copy()
    return values[low:high]


class Filling(Pass):
    """A pass that gives something for every step."""

    out: Array

    def allocate(self, rows: int) -> Array:
        return np.empty((rows, self.chain.states))

    def result(self) -> tuple[float, Array]:
        self.out = self.allocate(int(self.bounds[-1]))
        return self.run().score, self.out


class Filtering(Filling):
    def finish(self, lattice: Lattice, block: Block, offset: int, ending: Any, outcome: Outcome) -> None:
        lattice.filtered(block.low - offset, self.out[block.low : block.high])


class LogFiltering(Filling):
    def finish(self, lattice: Lattice, block: Block, offset: int, ending: Any, outcome: Outcome) -> None:
        lattice.log_filtered(block.low - offset, self.out[block.low : block.high])


class Smoothing(Filling):
    looks_back = True

    def finish(self, lattice: Lattice, block: Block, offset: int, ending: Any, outcome: Outcome) -> None:
        self.out[block.low : block.high] = _own_rows(
            lattice.smoothed(ending, None)[0], block, offset, outcome
        )


class Decoding(Filling):
    best_only = looks_back = True

    def allocate(self, rows: int) -> Array:
        return np.empty(rows, np.int64)

    def finish(self, lattice: Lattice, block: Block, offset: int, ending: Any, outcome: Outcome) -> None:
        self.out[block.low : block.high] = _own_rows(lattice.best_path(ending), block, offset, outcome)


class Counting(Pass):
    """The E-step: expected starts, expected moves, and what `summarise(low, high, posteriors)` gives."""

    looks_back = True
    summarise: Callable[[int, int, Array], Statistics]

    def _whole(self, block: Block) -> Outcome:
        low, high, bounds = block
        if not self.chain.is_left_to_right:
            logs = self.source(low, high)
            if found := counted(self.chain, logs, bounds - low if low else bounds):
                return Outcome(found[0], None, (found[1], found[2], self.summarise(low, high, logs)))
        return self._block(block)

    def finish(self, lattice: Lattice, block: Block, offset: int, ending: Any, outcome: Outcome) -> None:
        posteriors, moves = lattice.smoothed(ending, (block.low - offset, block.high - offset))
        posteriors = _own_rows(posteriors, block, offset, outcome)
        openings = lattice.bounds[: -1 if block.low == block.bounds[0] else 0]
        starts = posteriors[0].copy() if len(openings) == 1 else posteriors.take(openings, axis=0).sum(axis=0)
        outcome.statistics = starts, moves, self.summarise(block.low, block.high, posteriors)

"""Deviations become one score: sums over windows of many lengths, weighed across channels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_chunks
from logmark.landmarks.baseline.robust import median, spread
from logmark.logs.timeline import HOUR

LONGEST = 32 * HOUR
MOST_STEPS = 2**14  # in a window
BLOCKS = 4  # a window moves by a quarter of its length, so long ones cost next to nothing
KNEE = 16.0  # squared deviations grow as a logarithm past this, so that no one spike rules
REACH = 1.5  # a tail ends at so many times its 99th percentile
SHRINK = 0.2  # of the channels' correlation toward none
TILE = 256


def ladder(step: int, steps: int) -> Array:
    """Window lengths in steps: one, then doubling from five minutes to 32 hours or an eighth of the log."""
    widths = 2 ** np.arange(MOST_STEPS.bit_length())
    fits = (widths * step <= max(1.4 * LONGEST, 4 * step)) & (widths <= max(1, steps / 8))
    return np.asarray(widths[fits & ((widths * step >= HOUR) | (np.log2(widths) % 3 == 0))])


def sampled_sums(deviations: Array, widths: Array) -> Iterator[Array]:
    """For each width, the sums of some thousand evenly spread windows; NaN where too much is missing."""
    present = deviations == deviations
    counts = None if present.all() else _pyramid(present.astype(np.float32), 0, widths)
    for blocks, _, span in _pyramid(deviations, 0, widths):
        ends = np.arange(span - 1, blocks.shape[1], blocks.shape[1] // 8_000 + 1)
        sums = sum(np.nan_to_num(blocks.take(ends - lag, axis=1)) for lag in range(span))
        if counts:
            sizes = next(counts)[0]
            held = np.sum([sizes.take(ends - lag, axis=1) for lag in range(span)], axis=0)
            usual = median(np.where(held > 0, held, np.nan), axis=1)[:, None]
            sums = np.where(held >= 0.75 * usual, sums, np.float32(np.nan))
        yield np.asarray(sums)


def _pyramid(deviations: Array, first: int, widths: Array) -> Iterator[tuple[Array, int, int]]:
    """For each width: block sums, steps in a block, blocks in a window. Blocks are aligned to the clock."""
    blocks, size = deviations, 1
    for width in widths.tolist():
        while size < width // BLOCKS:
            blocks, size = _halve(blocks, first // size % 2), 2 * size
        yield blocks, size, width // size


@dataclass(frozen=True)
class Windows:
    """How window sums usually vary. Every array has a row for each width."""

    widths: Array
    spreads: Array  # by channel
    sides: Array  # by side (low, high) and channel: each channel's heavy tail counts for more
    reaches: Array  # by channel: where its tail ends, in spreads
    whitening: Array  # by channel and channel: channels that move together count once

    @classmethod
    def fit(cls, deviations: Array, widths: Array, one_sided: Array) -> "Windows":
        """`one_sided` marks the channels in which only high values mean anything."""
        pairs = zip(widths.tolist(), sampled_sums(deviations, widths), strict=True)
        rows = [_calibrate(sums, width, one_sided) for width, sums in pairs]
        return cls(widths, *(np.array(part, np.float32) for part in zip(*rows, strict=True)))

    def spread_at(self, length: int) -> Array:
        """Per channel, the spread of a sum of any number of steps."""
        return spread_between(self.widths, self.spreads, length)

    def trailing(self, deviations: Array, first: int, allowed: Array) -> Iterator[tuple[Array, int, int]]:
        """For each width: what `_score` gives for the window ending at each block, the block size, the span.

        It looks only backwards. `allowed` is 1 or 0 for the low and the high side of each channel.
        """
        for i, (blocks, size, span) in enumerate(_pyramid(deviations, first, self.widths)):
            weights = np.vstack([self.sides[i] * allowed / self.spreads[i], 1 / self.reaches[i]])
            yield _score_blocks(blocks, span, for_kernel(weights, np.float32), self.whitening[i]), size, span

    def score(
        self, deviations: Array, first: int, allowed: Array, *, centred: bool = True
    ) -> tuple[Array, Array]:
        """Per step, the score, and how far any one channel is past its tail (0 unless more than 1).

        The score is a mean over widths: of all windows that hold the step, or else of the last that ended.
        It dilutes an event in one of many channels, which the second array catches.
        """
        steps = deviations.shape[1]
        total, size, alone = np.zeros(0, np.float32), 0, np.zeros(steps, np.float32)
        for (energy, furthest), finer, span in reversed(list(self.trailing(deviations, first, allowed))):
            past = np.flatnonzero(furthest > 1)
            at = (past + 1) * finer - first % finer - 1
            if centred:
                at = np.clip(at - span * finer // 2, 0, steps - 1)
                padded = np.pad(energy, (0, span - 1), "edge")
                energy = np.convolve(padded, np.full(span, 1 / span, np.float32), "valid")
            elif finer > 1:
                energy = np.append(energy[:1] * 0, energy[:-1])
            np.maximum.at(alone, at[at < steps], furthest[past[at < steps]])
            scores = np.sqrt(energy)
            if size:
                skip = first // finer % (size // finer)
                scores += np.repeat(total, size // finer)[skip : skip + len(scores)]
            total, size = scores, finer
        return total / np.float32(len(self.widths)), alone


def spread_between(widths: Array, spreads: Array, length: int) -> Array:
    """Interpolate in logarithms; past the longest window, grow as its last doubling did."""
    if len(widths) == 1:
        return np.asarray(spreads[0] * np.sqrt(length))
    i = min(int(widths.searchsorted(length, "right")), len(widths) - 1)
    power = np.log(spreads[i] / spreads[i - 1]) / np.log(widths[i] / widths[i - 1])
    if length > widths[i]:
        power = np.clip(power, 0.5, 1)
    return np.asarray(spreads[i] * (length / widths[i]) ** power)


def _calibrate(sums: Array, width: int, one_sided: Array) -> tuple[Array, ...]:
    # The level soaks up part of long sums in a short log; the floor keeps that from flattering them.
    robust = np.maximum([spread(row) for row in sums], 0.5 * np.sqrt(width))
    count = np.maximum((sums == sums).sum(axis=1), 1)
    # A channel given to bursts has a wide spread, but one glitch must not silence it.
    spreads = np.maximum(
        robust, np.sqrt(np.nansum(np.minimum(sums**2, (30 * robust[:, None]) ** 2), axis=1) / count)
    )
    standard = np.nan_to_num(np.clip(sums / spreads[:, None], -6, 6))
    squares = standard * standard
    power = np.maximum(squares.sum(axis=1) / count, 1e-6)
    skew = np.clip((squares * standard).sum(axis=1) / count / power**1.5, -1, 1)
    sides = 1 / (1 + 2 * np.maximum([skew, -skew], 0))
    sides[:, one_sided] = [[0], [1]]
    sizes = np.sort(np.abs(sums), axis=1)[np.arange(len(sums)), (0.99 * count).astype(int)]
    reaches = REACH * np.fmax(sizes / spreads, 2.5)
    standard = np.clip(standard, -3, 3)
    products = standard @ standard.T
    sizes = np.sqrt(np.maximum(np.diag(products), 1e-6))
    correlation = (1 - SHRINK) * products / np.outer(sizes, sizes)
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    return spreads, sides, reaches, vectors / np.sqrt(values) @ vectors.T


def _score_blocks(blocks: Array, span: int, weights: Array, whitening: Array) -> Array:
    out = np.empty((2, blocks.shape[1]), np.float32)
    map_chunks(lambda a, b: _score(blocks, span, weights, whitening, a, b, out), out.shape[1], 2**16, -1)
    return out


@kernel
def _halve(blocks: Array, odd: int) -> Array:
    """Sums of pairs, with missing as zero. If `odd`, the first block is the second of its pair."""
    channels, count = blocks.shape
    out = np.empty((channels, (count + odd + 1) // 2), np.float32)
    zero = np.float32(0)
    for c in range(channels):
        head, tail = blocks[c, 0], blocks[c, count - 1]
        out[c, 0] = head if head == head else zero
        out[c, -1] = tail if tail == tail else zero
        row, into = blocks[c, odd:], out[c, odd:]
        for i in range(len(row) // 2):
            a, b = row[2 * i], row[2 * i + 1]
            into[i] = (a if a == a else zero) + (b if b == b else zero)
    return out


@kernel
def _score(
    blocks: Array, span: int, weights: Array, whitening: Array, start: int, stop: int, out: Array
) -> None:
    """For the windows of `span` blocks that end at start..stop: the squared score, and the furthest channel.

    `weights` has rows for the low side, the high side and one over the reach.
    """
    channels, zero = len(blocks), np.float32(0)
    sums, white = np.empty((channels, TILE), np.float32), np.empty((channels, TILE), np.float32)
    product, logs, top = np.empty(TILE), np.empty(TILE), np.empty(TILE, np.float32)
    for first in range(start, stop, TILE):
        n = min(TILE, stop - first)
        for t in range(TILE):
            product[t], logs[t], top[t] = 1.0, 0.0, 0.0
        for c in range(channels):
            row, low, high, reach = sums[c], weights[0, c], weights[1, c], weights[2, c]
            for t in range(TILE):
                row[t] = zero
            for lag in range(span):
                skip = max(0, lag - first)
                source, into = blocks[c, first - lag + skip :], row[skip:]
                for t in range(n - skip):
                    into[t] += source[t] if source[t] == source[t] else zero
            for t in range(n):
                row[t] *= high if row[t] > 0 else low
                top[t] = max(top[t], abs(row[t]) * reach)
        for c in range(channels):
            row = white[c]
            for t in range(TILE):
                row[t] = zero
            for other in range(channels):
                weight, source = whitening[c, other], sums[other]
                for t in range(TILE):
                    row[t] += weight * source[t]
        for c in range(channels):
            for t in range(TILE):
                product[t] *= 1.0 + np.float64(white[c, t]) ** 2 / KNEE
            if c % 12 == 11 or c == channels - 1:  # one logarithm for as many factors as cannot overflow
                for t in range(n):
                    logs[t] += np.log(product[t])
                    product[t] = 1.0
        for t in range(n):
            out[0, first + t], out[1, first + t] = KNEE * logs[t] / channels, top[t]

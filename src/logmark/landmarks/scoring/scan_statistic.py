"""The multiscale scan statistic: residuals summed over windows of many widths, and pooled across channels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark._core.parallel import map_chunks
from logmark.landmarks import settings
from logmark.landmarks.baseline.robust import filled, plain_scale
from logmark.logs.timeline import HOUR

MOST_STEPS = 2**14  # in a window
SPAN = 4  # a window moves by a quarter of its width, so long ones cost next to nothing
SHRINKAGE = 0.2  # of the channels' correlation toward none
KNEE = settings.KNEE
TILE = 256


class Level(NamedTuple):
    """The windows of one width. Window i sums the `span` blocks of `size` steps that end with block i."""

    blocks: Array  # channels by blocks
    size: int
    span: int


class Scanned(NamedTuple):
    """The statistics of a `Level`, per window."""

    energy: Array  # the mean square of the whitened z-scores, with a knee
    largest: Array  # the largest z-score of any one channel
    size: int
    span: int


def window_widths(step: int, steps: int) -> Array:
    """In steps: powers of two, up to the longest window or an eighth of the log; fewer under an hour."""
    widths = 2 ** np.arange(MOST_STEPS.bit_length())
    fits = (widths * step <= max(settings.LONGEST_WINDOW, 8 * step)) & (widths <= max(1, steps / 8))
    return np.asarray(widths[fits & ((widths * step >= HOUR) | (np.log2(widths) % 2 == 0))])


def pyramid(values: Array, despiked: Array, widths: Array) -> Iterator[Level]:
    """Single steps are taken as they are, and longer windows despiked. Missing counts as zero."""
    blocks, size = despiked, 1
    for width in widths.tolist():
        if size < width // SPAN:
            blocks, size = _coarser(blocks, width // SPAN // size), width // SPAN
        yield Level(values if width == 1 else blocks, size, width // size)


def window_sums(values: Array, despiked: Array, widths: Array) -> Iterator[tuple[Array, int]]:
    """For each width: channels by whole windows, NaN where much is missing; and the steps between windows."""

    def summed(level: Level) -> Array:
        blocks, count = filled(level.blocks) if gaps else level.blocks, level.blocks.shape[1] - level.span + 1
        sums: Array = blocks[:, :count].copy()
        for lag in range(1, level.span):
            sums += blocks[:, lag : lag + count]
        return sums

    present = ~np.isnan(values)
    gaps = not present.all()
    counts = pyramid(ones := present.astype(np.float32), ones, widths) if gaps else None
    for level in pyramid(values, despiked, widths):
        sums = summed(level)
        if counts:
            held = summed(next(counts))
            usual = held.sum(axis=1) / np.maximum(np.count_nonzero(held, axis=1), 1)
            sums[held <= 0.6 * usual[:, None]] = np.nan
        yield sums, level.size


@dataclass(frozen=True)
class MultiscaleScan:
    """How window sums usually vary. The first axis of every array is the width."""

    widths: Array
    scales: Array  # by channel
    sides: Array  # by side (low, high) and channel: each channel's heavy tail counts for more
    whitening: Array  # by channel and channel: channels that move together count once

    @classmethod
    def fit(cls, values: Array, despiked: Array, widths: Array) -> "MultiscaleScan":
        levels = zip(widths.tolist(), window_sums(values, despiked, widths), strict=True)
        rows = [_calibrate(sums[:, :: sums.shape[1] // 8009 + 1], width) for width, (sums, _) in levels]
        scales, count, squares, cubes, products = (np.array(part) for part in zip(*rows, strict=True))
        count = np.maximum(count, 1)
        skew = np.clip(cubes / count / np.maximum(squares / count, 1e-6) ** 1.5, -1, 1)
        sides = 1 / (1 + np.maximum(np.stack([skew, -skew], axis=1), 0))
        return cls(widths, *(each.astype(np.float32) for each in (scales, sides, whitening_of(products))))

    def scale_at(self, length: int) -> Array:
        """Per channel, the scale of a sum of any number of steps, interpolated in logarithms."""
        if len(self.widths) == 1:
            return np.asarray(self.scales[0] * np.sqrt(length))
        i = min(int(self.widths.searchsorted(length, "right")), len(self.widths) - 1)
        width, power = int(self.widths[i]), self._powers[i - 1]
        return np.asarray(
            self.scales[i] * (length / width) ** (power.clip(0.5, 1) if length > width else power)
        )

    @cached_property
    def _powers(self) -> Array:
        return np.asarray(np.diff(np.log(self.scales), axis=0) / np.diff(np.log(self.widths))[:, None])

    def scan(self, values: Array, despiked: Array, allowed: Array) -> list[Scanned]:
        """For each width. `allowed` is 1 or 0 by side and channel."""
        weights = for_kernel(self.sides * allowed / self.scales[:, None], np.float32)
        levels = zip(pyramid(values, despiked, self.widths), weights, self.whitening, strict=True)
        return [_scan_level(*each) for each in levels]


def step_scores(levels: list[Scanned], steps: int) -> Array:
    """Per step: the root energy of the windows that hold it, averaged over the widths."""
    total, size = np.zeros(0, np.float32), 0
    for level in reversed(levels):
        padded = np.concatenate([level.energy, level.energy[-1:].repeat(level.span - 1)])
        scores = np.sqrt(sum(padded[lag : lag + len(level.energy)] for lag in range(level.span)) / level.span)
        if size:
            scores += np.repeat(total, size // level.size)[: len(scores)]
        total, size = scores, level.size
    return np.asarray(total[:steps] / np.float32(len(levels)))


def products_of(z: Array) -> Array:
    """The sums of products of clipped z-scores, which are channels by values."""
    clipped = z.clip(-3, 3)
    return np.asarray(clipped @ clipped.swapaxes(-1, -2))


def whitening_of(products: Array) -> Array:
    """The inverse square root of a shrunk correlation matrix (ZCA whitening)."""
    sizes = np.sqrt(np.maximum(np.einsum("...ii->...i", products), 1e-6))
    correlation = (1 - SHRINKAGE) * products / sizes[..., None] / sizes[..., None, :]
    np.einsum("...ii->...i", correlation)[...] = 1
    values, vectors = np.linalg.eigh(correlation)
    return np.asarray(vectors / np.sqrt(values)[..., None, :] @ vectors.swapaxes(-1, -2))


def _calibrate(sums: Array, width: int) -> tuple[Array, Array, Array, Array, Array]:
    """By channel: the scale, and the count, squares, cubes and products of the z-scores."""
    # The level absorbs part of long sums in a short log, so their scale needs a floor.
    scales = plain_scale(sums, 0.5 * math.sqrt(width))
    z = filled((sums / scales[:, None]).clip(-6, 6))
    return scales, (sums == sums).sum(axis=1), np.vecdot(z, z), np.vecdot(z * z, z), products_of(z)


def _scan_level(level: Level, weights: Array, whitening: Array) -> Scanned:
    energy, largest = np.empty((2, level.blocks.shape[1]), np.float32)

    def scan(start: int, stop: int) -> None:
        _scan(level.blocks, level.span, weights, whitening, start, stop, energy, largest)

    map_chunks(scan, len(energy), 2**16, -1 if len(energy) > 2**16 else 1)
    return Scanned(energy, largest, level.size, level.span)


@kernel
def _coarser(blocks: Array, factor: int) -> Array:
    """Channels by blocks: the sums of every `factor` in a row, with missing as zero."""
    channels, count = blocks.shape
    out, zero = np.empty((channels, -(-count // factor)), np.float32), np.float32(0)
    for c in range(channels):
        for i in range(out.shape[1]):
            total = zero
            for t in range(i * factor, min((i + 1) * factor, count)):
                own = blocks[c, np.uint64(t)]  # unsigned, which spares the test for a negative index
                total += own if own == own else zero
            out[c, i] = total
    return out


@kernel
def _scan(
    blocks: Array,  # channels by blocks
    span: int,
    weights: Array,  # sides (low, high) by channels
    whitening: Array,  # channels by channels
    start: int,
    stop: int,
    energy: Array,  # blocks
    largest: Array,  # blocks
) -> None:
    """Fill `energy` and `largest` for the windows that end at the blocks start..stop."""
    channels, zero = len(blocks), np.float32(0)
    z, white = np.empty((channels, TILE), np.float32), np.empty(TILE, np.float32)
    product, logs, top = np.empty(TILE), np.empty(TILE), np.empty(TILE, np.float32)
    for first in range(start, stop, TILE):
        n = min(TILE, stop - first)
        for t in range(TILE):
            product[t], logs[t], top[t] = 1.0, 0.0, 0.0
        for c in range(channels):
            row, low, high = z[c], weights[0, c], weights[1, c]
            for t in range(TILE):
                row[t] = zero
            for lag in range(span):
                skip = max(0, lag - first)
                source, into = blocks[c, first - lag + skip :], row[skip:]
                for t in range(n - skip):
                    into[t] += source[t] if source[t] == source[t] else zero
            for t in range(n):
                row[t] *= high if row[t] > 0 else low
                top[t] = max(top[t], abs(row[t]))
        for c in range(channels):
            for t in range(TILE):
                white[t] = zero
            for other in range(0, channels - 3, 4):  # four at a time, with one store for all
                w, x = whitening[c, other:], z[other:]
                a, b, d, e = w[0], w[1], w[2], w[3]
                for t in range(TILE):
                    white[t] += a * x[0, t] + b * x[1, t] + d * x[2, t] + e * x[3, t]
            for other in range(channels - channels % 4, channels):
                weight, source = whitening[c, other], z[other]
                for t in range(TILE):
                    white[t] += weight * source[t]
            for t in range(TILE):
                product[t] *= 1.0 + np.float64(white[t]) ** 2 * (1 / KNEE)
            for t in range(n if c % 8 == 7 else 0):
                if product[t] > 1e30:  # eight more factors might overflow; otherwise one logarithm does
                    logs[t], product[t] = logs[t] + np.log(product[t]), 1.0
        for t in range(n):
            energy[first + t], largest[first + t] = KNEE * (logs[t] + np.log(product[t])) / channels, top[t]

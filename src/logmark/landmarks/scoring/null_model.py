"""Whether a stretch truly stands out, or noise could have made it.

Noise fools a detector in two ways: by heavy tails, and by memory. A window of one channel stands out only
if it beats both independent noise with the channel's own tails, and noise with its own skew and memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks.scoring.scan_statistic import sampled_sums, spread_between
from logmark.landmarks.scoring.tukey_gh import (
    fit_body,
    fit_tails,
    habitual_scale,
    normal_quantile,
    undo_skew,
    undo_tails,
)

FALSE_ALARMS = 0.01  # the chance that a log of pure noise reports a landmark
SIDES = np.array([-1, 1])
CAP = 10.0  # no single step counts for more, in the test against memory


def threshold(values: int, alarms: float = FALSE_ALARMS) -> float:
    """The normal score that so many values of noise pass `alarms` times, on either side, in any window."""
    return -normal_quantile(min(alarms / (2 * 2 * values), 0.01))


@dataclass(frozen=True)
class Chance:
    """Curves as in `tails`, one per channel."""

    widths: Array
    tails: Array  # h curves of single steps
    moments: Array  # the mean and deviation of the scores that they give
    jumps: Array  # h curves of the change from one step to the next
    bodies: Array  # g curves of single steps
    sums: Array  # per width: h curves of the sums of the scores that those give
    freedom: Array  # per width and channel: on how many independent windows that was measured

    @classmethod
    def fit(cls, residuals: Array, widths: Array, day: int, least: Array, lumpy: Array) -> "Chance":
        """`day` is steps in a day. A tail reaches at least to `least`. `lumpy` channels come in spells."""
        pairs = zip(residuals, least, strict=True)
        tails = np.array([fit_tails(row, day, floor, lone=True) for row, floor in pairs])
        changes = zip(np.diff(residuals), least, strict=True)
        jumps = np.array([fit_tails(row, day, floor) for row, floor in changes])
        bodies = np.array([fit_body(row, 0.5, skewed=True) for row in residuals])
        count = np.maximum((residuals == residuals).sum(axis=1), 1)
        tamed = undo_tails(residuals[:, :: residuals.shape[1] // 20_000 + 1], tails)
        tamed, seen = tamed.clip(-3, 3), np.maximum((tamed == tamed).sum(axis=1), 1)
        mean = np.nansum(tamed, axis=1) / seen
        deviation = np.sqrt(np.maximum(np.nansum(tamed**2, axis=1) / seen - mean**2, 1))
        sums = np.array(list(_sum_curves(_capped(residuals, bodies), widths, day, lumpy)))
        memory = np.maximum(widths[:, None], sums[:, :, [1, 3]].mean(axis=2) ** 2 / widths[:, None])
        freedom = np.maximum(count / memory, 1)
        return cls(widths, tails, np.array([mean, deviation]), jumps, bodies, sums, freedom)

    def surprise(self, residuals: Array, rows: Array) -> Array:
        """By side (low, high) and channel, as a normal score: the best that any window in a stretch does.

        `residuals` holds the channels in `rows`, and its first column is the step before the stretch.
        """
        changes, residuals = np.diff(residuals), residuals[:, 1:]
        leaps = np.array([np.fmin.reduce(changes, axis=1), np.fmax.reduce(changes, axis=1)])
        length, (mean, deviation) = residuals.shape[1], self.moments[:, rows, None].astype(np.float32)
        count = min(int(self.widths.searchsorted(length)) + 1, len(self.widths))
        curves = self.sums[:count, rows]
        if length < self.widths[count - 1]:  # the last window holds just the stretch
            curves[-1, :, 1::2] = spread_between(self.widths, self.sums[:, rows, 1::2], length)
        tamed = (undo_tails(residuals, self.tails[rows]) - mean) / deviation
        scores = for_kernel([tamed, _capped(residuals, self.bodies[rows])], np.float32)
        highest, independent, sums = _best_windows(
            scores, np.minimum(self.widths[:count], length), for_kernel(curves)
        )
        lasting = (undo_tails(sums.reshape(-1, 2), curves.reshape(-1, 5)).reshape(sums.shape) * SIDES).clip(0)
        # A spread measured on few windows makes the score Student's t; Wallace's formula makes it normal.
        freedom = self.freedom[:count, rows, None]
        best = np.minimum(independent, np.sqrt(freedom * np.log1p(lasting**2 / freedom))).max(axis=0)
        # However long its memory, noise does not leap.
        leaping = np.minimum(highest.max(axis=0), undo_tails(leaps.T, self.jumps[rows]) * SIDES)
        return np.asarray(np.fmax(best, leaping).clip(0).T)


@kernel
def _best_windows(scores: Array, spans: Array, curves: Array) -> Array:
    """By span, channel and side: the highest score as independent noise; then, for the window that does
    best in both tests, that score and its sum. `scores` holds the tamed and the capped steps."""
    _, channels, length = scores.shape
    out, running = np.zeros((3, len(spans), channels, 2)), np.zeros((3, length + 1))
    for c in range(channels):
        for t in range(length):
            seen = scores[0, c, t] == scores[0, c, t]
            running[0, t + 1] = running[0, t] + (scores[0, c, t] if seen else 0.0)
            running[1, t + 1] = running[1, t] + (scores[1, c, t] if seen else 0.0)
            running[2, t + 1] = running[2, t] + seen
        for i in range(len(spans)):
            low = high = 0.0
            for start in range(length - spans[i], -1, -(spans[i] // 8 + 1)):
                stop = start + spans[i]
                tamed = (running[0, stop] - running[0, start]) / np.sqrt(
                    running[2, stop] - running[2, start] + 1e-9
                )
                side, total = int(tamed > 0), running[1, stop] - running[1, start]
                lasting = (2 * side - 1) * (total - curves[i, c, 0]) / curves[i, c, 1 + 2 * side]
                both = lasting if lasting < abs(tamed) else abs(tamed)
                if abs(tamed) > out[0, i, c, side]:
                    out[0, i, c, side] = abs(tamed)
                if both > (high if side else low):
                    out[1, i, c, side], out[2, i, c, side] = abs(tamed), total
                    low, high = (low, both) if side else (both, high)
    return out


def _capped(residuals: Array, bodies: Array) -> Array:
    return np.clip(undo_skew(residuals, bodies), -CAP, CAP)


def _sum_curves(scores: Array, widths: Array, day: int, lumpy: Array) -> Iterator[Array]:
    """For each width, the curves of the sums of normal scores."""
    habitual = np.zeros((len(scores), 2))
    for width, sums in zip(widths.tolist(), sampled_sums(scores, widths), strict=True):
        run, least = max(4, day * sums.shape[1] // scores.shape[1]), width**0.5
        curves = np.array(
            [
                fit_tails(row, run, 2 * least) if spells else fit_body(row, least, skewed=False)
                for row, spells in zip(sums, lumpy, strict=True)
            ]
        )
        # A routine that runs a little early or late makes short bursts on many days; they are no news.
        if width <= day / 24:
            centred = sums - curves[:, :1]
            found = [[habitual_scale(-row, run), habitual_scale(row, run)] for row in centred]
            habitual = np.maximum(habitual, found)
        curves[:, 1::2] = np.maximum(curves[:, 1::2], habitual)
        yield curves

"""Whether a stretch truly stands out, or noise could have made it.

Noise fools a detector in two ways: by heavy tails, and by memory. A window of one channel stands out only
if it beats both independent noise with the channel's own tails, and noise with its own skew and memory.
"""

from dataclasses import dataclass

import numpy as np

from logmark._core.arrays import Array
from logmark.landmarks.tails import fit_body, fit_tails, normal_quantile, undo_skew, undo_tails
from logmark.landmarks.windows import sampled_sums, spread_between

FALSE_ALARMS = 0.01  # the chance that a log of pure noise reports a landmark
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
        tails = np.array([fit_tails(row, day, floor) for row, floor in zip(residuals, least, strict=True)])
        changes = zip(np.diff(residuals), least, strict=True)
        jumps = np.array([fit_tails(row, day, floor) for row, floor in changes])
        bodies = np.array([fit_body(row, 0.5, skewed=True) for row in residuals])
        count = np.maximum((residuals == residuals).sum(axis=1), 1)
        tamed = np.nan_to_num(undo_tails(residuals[:, ::2], tails))
        half = np.maximum((residuals[:, ::2] == residuals[:, ::2]).sum(axis=1), 1)
        mean = tamed.sum(axis=1) / half
        deviation = np.sqrt(np.maximum((tamed**2).sum(axis=1) / half - mean**2, 1))
        curves = []
        for width, sums in zip(widths, sampled_sums(_capped(residuals, bodies), widths), strict=True):
            run = max(4, day * sums.shape[1] // residuals.shape[1])
            curves.append(
                [
                    fit_tails(row, run, 2 * width**0.5) if spells else fit_body(row, width**0.5, skewed=False)
                    for row, spells in zip(sums, lumpy, strict=True)
                ]
            )
        table, width = np.array(curves), widths[:, None]
        memory = np.maximum(width, table[:, :, [1, 3]].mean(axis=2) ** 2 / width)
        return cls(
            widths, tails, np.array([mean, deviation]), jumps, bodies, table, np.maximum(count / memory, 1)
        )

    def surprise(self, residuals: Array) -> Array:
        """By side (low, high) and channel, as a normal score: the best that any window in a stretch does.

        The first column of `residuals` is the step before the stretch.
        """
        jump, residuals = np.nan_to_num(undo_tails(np.diff(residuals), self.jumps)), residuals[:, 1:]
        channels, length = residuals.shape
        mean, deviation = self.moments[:, :, None]
        both = np.array(
            [(undo_tails(residuals, self.tails) - mean) / deviation, _capped(residuals, self.bodies)]
        )
        running = np.zeros((2, channels, length + 1))
        np.cumsum(np.where(both == both, both, 0), axis=2, out=running[:, :, 1:])
        count = min(int(self.widths.searchsorted(length)) + 1, len(self.widths))
        # Windows of every width side by side. One wider than the stretch holds just the stretch.
        spans = np.minimum(self.widths[:count], length)
        starts = [np.arange(length - span, -1, -max(1, span // 8)) for span in spans.tolist()]
        level, start = np.repeat(np.arange(count), [len(s) for s in starts]), np.concatenate(starts)
        tamed, capped = running[:, :, start + spans[level]] - running[:, :, start]
        independent = tamed / np.sqrt(spans[level])
        curves = self.sums[:count].copy()
        if spans[-1] < self.widths[count - 1]:
            curves[-1, :, 1::2] = spread_between(self.widths, self.sums[:, :, 1::2], length)
        lasting = undo_tails(capped.T.reshape(-1, 1), curves[level].reshape(-1, 5)).reshape(-1, channels).T
        # A spread measured on few windows makes the score Student's t; Wallace's formula makes it normal.
        freedom = self.freedom[level].T
        lasting = np.copysign(np.sqrt(freedom * np.log1p(lasting**2 / freedom)), lasting)
        sign = np.array([-1, 1])[:, None, None]
        # However long its memory, noise does not leap.
        lasting = np.maximum(sign * lasting, (sign * jump).max(axis=2, keepdims=True))
        return np.asarray(np.minimum(sign * independent, lasting).max(axis=2).clip(0))


def _capped(residuals: Array, bodies: Array) -> Array:
    return np.clip(undo_skew(residuals, bodies), -CAP, CAP)

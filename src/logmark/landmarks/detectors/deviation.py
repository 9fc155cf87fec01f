"""Above or below the routine, for one step or for weeks: the peaks of the multiscale scan statistic."""

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.jit.decorators import kernel
from logmark.landmarks import settings
from logmark.landmarks.baseline.robust import lower_quantiles
from logmark.landmarks.detectors.candidate import Candidate
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.explain.sentences import against_routine
from logmark.landmarks.scoring.extents import grow_windows
from logmark.landmarks.scoring.extremes import BLOCKS, Gumbel, block_length, block_maxima, declustered
from logmark.landmarks.scoring.scan_statistic import window_sums
from logmark.logs.timeline import DAY

TYPE = "deviation"
THIN = settings.THIN_TAILED


def propose(evidence: Evidence) -> list[Candidate]:
    grown = grow_windows(evidence, settings.MOST_CANDIDATES)
    significances = significance(evidence, *grown[:2])
    best, highest = significances.argmax(axis=1).tolist(), significances.max(axis=1).tolist()
    heights = evidence.residuals.values[grown[3], grown[2]].tolist()
    return [
        Candidate(
            TYPE,
            start,
            stop,
            (lead,) if lead == channel else (lead, channel),
            own,
            peak,
            side=-1 if z < 0 else 1,
        )
        for start, stop, peak, lead, channel, own, z in zip(
            *grown.tolist(), best, highest, heights, strict=True
        )
        # Where counts keep their routine to the letter, a fraction of one would top every view.
        if own > 0 or not abs(z) < settings.UNIT_SCALE * evidence.residuals.baselines[lead].resolution
    ]


def explain(evidence: Evidence, candidate: Candidate, index: int) -> str:
    return against_routine(evidence, index, candidate.start, candidate.stop)


def significance(evidence: Evidence, starts: Array, stops: Array) -> Array:
    """Stretches by channels: the significance of the best window inside each."""
    found, widths = evidence.residuals, evidence.scan.widths
    # Tukey's transform log(1 + b x) / b thins a tail. Sums of several steps need less of it.
    bends = evidence.tails[1] * np.interp(widths, [2, 4, THIN], [1, 0.3, 1e-6])[:, None, None]
    null = evidence.calibration(TYPE, lambda: _fit_null(evidence, bends))
    unflooring = evidence.unflooring
    sums = np.zeros((len(starts), len(widths), 2, len(unflooring)), np.float32)
    stretches = for_kernel(starts, np.int64), for_kernel(stops, np.int64)
    _extreme_sums(found.values, found.despiked, unflooring, found.calendar.slot, widths, *stretches, sums)
    thinned = np.log1p(bends * sums) / bends
    each = null.significance(thinned, evidence.steps, evidence.allowed.sum() * len(widths))
    each += _normality(evidence) * null.normal_excess(thinned, null.block / widths[:, None, None])
    blocks = evidence.calibration("steps", lambda: evidence.steps) / null.block
    each -= np.clip(BLOCKS / blocks - 1, 0, 2)  # a fit to few blocks is rough
    return np.asarray(np.where(evidence.allowed, each.max(axis=1), -100).max(axis=1))


def _normality(evidence: Evidence) -> Array:
    """By width, side and channel: how far the thinned tail is taken for a normal one, from 0 to 1.

    It is 0 for levels, small counts and long sums, and low where both tails are heavy.
    """
    continuous = np.array([not each.rarity and each.resolution < 1 for each in evidence.residuals.baselines])
    light = 1 / (1 + (evidence.tails[1].min(axis=0) / settings.HEAVY) ** 2)
    return np.asarray((evidence.scan.widths < THIN)[:, None, None] * continuous * light)


def _fit_null(evidence: Evidence, bends: Array) -> Gumbel:
    """By width, side and channel."""
    values, despiked, slots = evidence.sample
    baselines, widths = evidence.residuals.baselines, evidence.scan.widths
    factor = evidence.unflooring.take(slots, axis=1)
    # Maxima of whole numbers tie, which must not pass for a thin tail.
    unit = np.array([each.resolution * np.mean(each.unflooring / each.floored_scales) for each in baselines])
    day, fits = block_length(min(len(slots), evidence.steps), DAY / evidence.timeline.step), list[Gumbel]()
    levels = window_sums(values * factor, despiked * factor, widths)
    for width, bend, (sums, apart) in zip(widths, bends, levels, strict=True):
        length = -(-max(day, 2 * width) // apart)
        reach = width // apart * (width >= THIN)
        maxima = np.maximum(block_maxima(declustered(np.array([-sums, sums]), reach), length), 0)
        typical = lower_quantiles(maxima, np.array([0.5]))[0]
        # A scale from two dozen blocks is rough. It is no less than normal noise would have at that height.
        normal = np.log1p(bend * typical) / bend / (2 * np.log(max(length * apart / width, 6)))
        least = np.maximum(normal, np.maximum(0.3 * np.sqrt(width), 0.4 * unit) / (1 + bend * typical))
        if width > THIN and (shorter := widths[len(fits) - 1]) >= THIN:  # fewer blocks, and no less spread
            least = np.maximum(least, fits[-1].scale * (width / shorter) ** 0.4)
        fits.append(Gumbel.fit(np.log1p(bend[..., None] * maxima) / bend[..., None], length * apart, least))
    return Gumbel(
        *(np.array([getattr(each, name) for each in fits]) for name in ("location", "scale", "block"))
    )


@kernel
def _extreme_sums(
    values: Array,  # channels by steps
    despiked: Array,  # channels by steps
    factors: Array,  # channels by slots
    slot: Array,  # steps
    widths: Array,
    starts: Array,  # stretches
    stops: Array,  # stretches
    out: Array,  # stretches by widths by sides (low, high) by channels
) -> None:
    for k in range(len(starts)):
        start, length = starts[k], stops[k] - starts[k]
        running = np.zeros(length + 1)
        for c in range(len(values)):
            least, most = np.inf, -np.inf
            for t in range(length):
                factor, own, calm = factors[c, slot[start + t]], values[c, start + t], despiked[c, start + t]
                own = factor * own if own == own else 0.0
                running[t + 1] = running[t] + (factor * calm if calm == calm else 0.0)
                least, most = min(least, own), max(most, own)
            out[k, 0, 0, c], out[k, 0, 1, c] = max(-least, 0), max(most, 0)
            for w in range(1, len(widths)):
                width, low, high = min(widths[w], length), 0.0, 0.0
                if widths[w - 1] >= length:
                    # Three high steps in a row are more than a heavy tail gives: they count as a long sum.
                    if length >= 3 and widths[w - 1] < THIN:
                        out[k, w, 0, c], out[k, w, 1, c] = max(-most, 0) * length, max(least, 0) * length
                    break
                for t in range(length - width, -1, -(width // 8 + 1)):
                    total = running[t + width] - running[t]
                    low, high = min(low, total), max(high, total)
                out[k, w, 0, c], out[k, w, 1, c] = -low, high

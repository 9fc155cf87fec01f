"""Slow, obvious versions of the landmark finder's kernels."""

import numpy as np


def window_score(deviations, end, width, spreads, sides, whitening):
    """The squared score of the window of `width` steps that ends just before `end`."""
    sums = np.nansum(deviations[:, max(0, end - width) : end].astype(float), axis=1) / spreads
    white = whitening @ np.array([value * sides[int(value > 0), c] for c, value in enumerate(sums)])
    return np.mean(16 * np.log(1 + white**2 / 16))


def worth_of_peak(score, peak, usual):
    """Its height, less the higher of the lowest points between it and a higher peak on each side."""
    saddles = [usual]
    left = [t for t in range(peak) if score[t] >= score[peak]]
    right = [t for t in range(peak + 1, len(score)) if score[t] > score[peak]]
    saddles += [score[left[-1] : peak].min()] if left else []
    saddles += [score[peak : right[0]].min()] if right else []
    return score[peak] - (max(saddles) - usual)


def day_sums(values, profile, days):
    rows = []
    for day in np.unique(days):
        keep = (days == day) & ~np.isnan(values)
        x, p = values[keep], profile[keep]
        rows.append([len(x), x.sum(), p.sum(), x @ p, p @ p])
    return np.array(rows)


def best_independent(tamed, span):
    """The lowest and highest sum over the root of its count, among windows of `span` steps."""
    scores = [0.0]
    for start in range(len(tamed) - span + 1):
        window = tamed[start : start + span]
        scores.append(np.nansum(window) / np.sqrt(max(1, np.sum(window == window))))
    return -min(scores), max(scores)

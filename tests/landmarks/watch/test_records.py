"""The test by records, against a slow and obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logmark.landmarks.watch.trailing import records


def news(heights, floor, rank, margin):
    """The steps at which single values are flagged."""
    past, peak, flagged, quiet, steps = [0, 0, 0], 0, 0, 0, []
    for step, height in enumerate(heights):
        if height < floor and not peak:
            continue
        if height < max(floor, peak / 2) / 2:
            if (quiet := quiet + 1) >= records.CALM:
                past, peak, flagged, quiet = sorted([*past, peak])[1:], 0, 0, 0
            continue
        peak, quiet = max(peak, height), 0
        limit = max(floor, margin * past[-rank])
        if height > limit and (height > records.RISE * flagged or flagged <= limit):
            steps.append(step)
        if steps[-1:] == [step] or height > max(floor, records.RISE * flagged):
            flagged = height
    return steps


@pytest.mark.parametrize("bar", [(1, 1.15), (3, 1.0)])
def test_single_steps_are_flagged_as_the_oracle_says_in_any_pieces(bar):
    residuals = np.random.default_rng(0).standard_t(2, 3000).astype(np.float32)
    floors = np.full((1, 3, 2), np.inf)
    floors[0, records.RESIDUAL] = 3
    state = floors, np.zeros((1, 3, 2, 3)), np.zeros((1, 3, 2, 3)), np.zeros((4, 16)), np.zeros(5)
    grade, reach, busy = np.zeros(3000, np.uint8), np.zeros(3000, np.int32), np.zeros(3000, bool)
    for part in np.split(np.arange(3000), [1, 700, 701]):
        own = slice(part[0], part[-1] + 1)
        records._scan(
            residuals[own],
            residuals[own].astype(float),
            bar[0],
            np.full((2, 2), bar[1]),
            records.in_lanes(floors[None])[0],
            *state,
            grade[own],
            reach[own],
            busy[own],
        )
    expected = sorted(news(residuals, 3, *bar) + news(-residuals, 3, *bar))
    assert 5 < len(expected) < 0.2 * np.sum(np.abs(residuals) > 3)
    assert_array_equal(np.flatnonzero(grade == records.NEWS), expected)


def test_each_lane_is_an_exponential_average_that_begins_as_the_mean():
    residuals = np.random.default_rng(0).uniform(-1, 1, 300)  # with no spike to draw in
    averages, recent = np.zeros((4, 16)), np.zeros(5)
    for each in residuals:
        records._update(averages, recent, each, each + 5)

    def average(values, width):
        mean = 0
        for count, value in enumerate(values, 1):
            mean += max(2 / (width + 1), 1 / count) * (value - mean)
        return mean

    late = np.append(residuals[0], residuals[:-1])
    changes, widths = np.abs(residuals - late), 4.0 ** np.arange(1, 16)
    rows = (late, widths), (late + 5, widths), (changes, widths), (changes, 16 * widths)
    assert_allclose(averages[:, 1:], [[average(values, each) for each in own] for values, own in rows])
    assert_allclose(averages[:2, 0], [residuals[-1], residuals[-1] + 5])

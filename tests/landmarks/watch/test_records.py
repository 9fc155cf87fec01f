"""The test by records, against a slow and obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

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
    state = floors, np.zeros((1, 3, 2, 3)), np.zeros((1, 3, 2, 3)), np.zeros((3, 3)), np.zeros(5)
    grade, reach, busy = np.zeros(3000, np.uint8), np.zeros(3000, np.int32), np.zeros(3000, bool)
    for part in np.split(np.arange(3000), [1, 700, 701]):
        own = slice(part[0], part[-1] + 1)
        records._scan(
            residuals[own],
            residuals[own].astype(float),
            bar[0],
            np.full((2, 2), bar[1]),
            *state,
            grade[own],
            reach[own],
            busy[own],
        )
    expected = sorted(news(residuals, 3, *bar) + news(-residuals, 3, *bar))
    assert 5 < len(expected) < 0.2 * np.sum(np.abs(residuals) > 3)
    assert_array_equal(np.flatnonzero(grade == records.NEWS), expected)

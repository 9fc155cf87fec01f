"""The scan, the window statistics, the nearest states and the null model, against slow, obvious code."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist

from logmark.landmarks.detectors import deviation
from logmark.landmarks.scoring import views
from logmark.landmarks.scoring.extremes import Gumbel
from logmark.landmarks.scoring.nearest_states import ReferenceStates
from logmark.landmarks.scoring.scan_statistic import KNEE, MultiscaleScan
from logmark.landmarks.scoring.window_statistics import window_statistics
from logmark.logs.timeline import HOUR
from tests.landmarks.simulated import Home, evidence_of


@pytest.mark.parametrize("channels", [1, 3, 11])
def test_the_scan_is_the_whitened_energy_of_window_sums(channels):
    rng, widths = np.random.default_rng(channels), np.array([1, 2, 4, 16, 64])
    values = (rng.gamma(2, size=(channels, 700)) + rng.normal(size=700) - 2).astype(np.float32)
    values[rng.random(values.shape) < 0.05] = np.nan
    despiked, allowed = values.clip(-3, 3), rng.integers(2, size=(2, channels)) | np.array([[0], [1]])
    scan = MultiscaleScan.fit(values, despiked, widths)
    for i, level in enumerate(scan.scan(values, despiked, allowed)):
        for block in 0, 1, 17, len(level.energy) - 1:
            stop = (block + 1) * level.size
            sums = np.nansum((despiked if i else values)[:, max(0, stop - widths[i]) : stop], axis=1)
            z = sums / scan.scales[i] * np.where(sums > 0, *(scan.sides[i] * allowed)[::-1])
            energy = np.mean(KNEE * np.log1p((scan.whitening[i] @ z) ** 2 / KNEE))
            assert_allclose(
                [level.energy[block], level.largest[block]], [energy, np.abs(z).max()], 1e-3, 1e-5
            )


def test_channels_that_move_together_count_once():
    home = Home()
    shared, together, apart = home.noise(1), home.during(10, 5, 1), home.during(20, 5, 1)
    columns = {f"c{i}": shared + home.noise(0.1) + 3 * together + 3 * (-1) ** i * apart for i in range(6)}
    evidence = evidence_of(home.frame(**columns).drop("power"))
    assert evidence.score[apart].max() > 1.5 * evidence.score[together].max()
    whitened = evidence.views_at(np.array([together.argmax(), apart.argmax()]) + 1)[
        views.NAMES.index("whitened, short")
    ]
    assert whitened[1] > whitened[0] + 0.5


def test_window_statistics():
    home = Home(6)
    home.power[home.rng.random(len(home.power)) < 0.1] = np.nan
    home.power[190:200], home.power[200] = np.nan, 300  # a change is from the last value, however long ago
    found = evidence_of(home.frame(other=home.noise(1))).residuals
    own, values, baseline = found.despiked[0], found.observed(0), found.baselines[0]
    steps, held = np.array([0, 3, 200, 201, 575]), np.flatnonzero(~np.isnan(own))
    changes = np.full(len(own), np.nan)
    changes[held] = np.abs(np.diff(own[held], prepend=own[held[0]]))

    def mean(array, first, width):
        part = array[max(first, 0) : max(first + width, 0)]
        return np.nanmean(part) if np.sum(~np.isnan(part)) > 0.3 * width else np.nan

    statistics = np.array(window_statistics(found, np.array([1, 4, 32]), steps))
    for w, width in enumerate([1, 4, 32]):
        for i, step in enumerate(steps):
            first = step - width // 2
            centre = mean(found.values[0] if width == 1 else own, first, width)
            around = np.sort([mean(own, first + k * width, width) for k in range(-5, 6)])
            with warnings.catch_warnings(action="ignore"):
                expected = [
                    centre,
                    centre - around[np.sum(~np.isnan(around)) // 2],
                    mean(own, step, width) - mean(own, step - width, width),
                    mean(changes, first, width),
                    (mean(values, first, width) - baseline.origin) / baseline.noise,
                ]
            assert_allclose(statistics[:, w, 0, i], expected, 1e-3, 1e-4)


def test_distances_to_the_nearest_states_agree_with_scipy():
    z, times = np.random.default_rng(0).normal(size=(1, 4, 300)).astype(np.float32), np.arange(300) * HOUR
    states = ReferenceStates.fit(z, times)
    novel, first = states.distances(z, times)
    distances, lags = cdist(*[(np.sign(z) * np.log1p(np.abs(z)))[0].T] * 2), times[:, None] - times
    others = np.sort(np.where((lags > states.apart) | (-lags >= states.apart), distances, np.inf))[:, :3]
    assert_allclose(novel, np.sqrt(np.mean(others**2, axis=1)), atol=3e-3)
    assert_allclose(first[50:], np.where(lags > states.apart, distances, np.inf).min(axis=1)[50:], atol=3e-3)


def test_gumbel_is_recovered_whatever_the_top_fifth_holds():
    maxima = stats.gumbel_r.ppf((np.arange(200) + 0.5) / 200, 5, 2)
    maxima[-40:] = 1e6
    null = Gumbel.fit(np.append(maxima, [np.nan] * 9), 10, 0.0)
    assert (null.location, null.scale) == pytest.approx((5, 2))
    assert null.significance(30, 2000) == pytest.approx(-np.log(200 * stats.gumbel_r.sf(30, 5, 2)), abs=1e-3)


@pytest.mark.parametrize("count", [4, 9, 50])
def test_gumbel_is_the_line_through_the_middle_of_a_probability_plot(count):
    maxima = np.sort(np.random.default_rng(count).gumbel(size=count))
    shares = (np.arange(count) + 0.5) / count
    middle = (shares >= 0.15) & (shares <= 0.75)
    slope, intercept = np.polyfit(stats.gumbel_r.ppf(shares[middle]), maxima[middle], 1)
    null = Gumbel.fit(np.array([maxima[::-1], np.full(count, np.nan)]), 10, np.array([slope / 2, 0.7]))
    assert_allclose([null.location, null.scale], [[intercept, 0], [slope, 0.7]])


def test_a_stretch_is_as_significant_as_its_best_window():
    home = Home()
    home.power += 100 * home.during(20, 10, 2)
    evidence, start = evidence_of(home.frame()), int(home.during(20, 10).argmax())
    tight, loose, beside = deviation.significance(
        evidence, np.array([start, start - 4, start + 50]), np.array([start + 8, start + 11, start + 58])
    )[:, 0]
    assert min(loose, tight) > 5 > 0 > beside

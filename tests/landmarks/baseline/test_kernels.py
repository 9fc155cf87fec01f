"""The baseline's kernels against slow, obvious code and against SciPy."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from logmark.landmarks.baseline import robust, seasonal
from logmark.landmarks.baseline.calendar import DAY_TYPE, run_edges, union
from logmark.landmarks.baseline.change_points import find_change_points, locate
from logmark.landmarks.baseline.trend import piece_sums
from logmark.logs.timeline import HOUR


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def ragged(rng, *shape):
    return np.where(rng.random(shape) < 0.2, np.nan, rng.standard_t(2, shape)).astype(np.float32)


@pytest.mark.parametrize("width", [1, 5, 31])
def test_window_medians_agree_with_scipy(rng, width):
    values = rng.integers(10, size=100) * 1.0
    expected = ndimage.median_filter(values, width)[width // 2 : len(values) - width // 2]
    assert_array_equal(robust.window_medians(values, width), expected)


def test_the_circular_range_agrees_with_scipy(rng):
    values = rng.normal(size=50)
    expected = [each(values, 7, mode="wrap") for each in (ndimage.minimum_filter, ndimage.maximum_filter)]
    assert_array_equal(robust.circular_range(values, 3), expected)


def test_summaries_skip_missing_values(rng):
    values, edges = ragged(rng, 3, 200), np.array([0, 1, 50, 51, 200])
    with warnings.catch_warnings(action="ignore"):
        means = [np.nanmean(part, axis=1) for part in np.split(values, edges[1:-1], axis=1)]
    assert_allclose(robust.piece_means(values, edges).T, means, 1e-4, 1e-6)
    assert_allclose(robust.median(values, axis=1), np.nanmedian(values, axis=1))
    shares = np.array([0.1, 0.97])
    assert_array_equal(
        robust.lower_quantiles(values, shares), np.nanquantile(values, shares, 1, method="lower")
    )


@pytest.mark.parametrize("shape", [(1,), (2,), (21,), (3, 40)])
def test_quantiles_agree_with_numpy(rng, shape):
    values = rng.normal(size=shape)
    for share in 0, 0.02, 0.5, 0.97, 1:
        assert_allclose(robust.quantile(values, share), np.quantile(values, share, axis=-1))


def test_the_plain_scale_is_a_capped_root_mean_square(rng):
    values = ragged(rng, 2, 3, 90)
    values[0, 0, 1], values[1, 2] = 1e30, np.nan
    for row, scale in zip(values.reshape(6, -1), robust.plain_scale(values, 0.5).ravel(), strict=True):
        sizes, expected = np.abs(row, dtype=float), 0.5
        if not np.isnan(row).all():
            cap = 30 * max(np.nanquantile(sizes[::3], 0.95, method="lower") / 2, 0.5)
            expected = max(np.sqrt(np.nanmean(np.minimum(sizes, cap) ** 2)), 0.5)
        assert_allclose(scale, expected, 1e-5)


@pytest.mark.parametrize("days", [2, 9, 40])
def test_slot_scales_are_capped_means_drawn_toward_the_overall_one(rng, days):
    residuals, weekdays = ragged(rng, days, 6).astype(float), np.arange(days) % 7
    squares, totals, counts = np.minimum(residuals**2, 16), np.zeros((2, 6)), np.zeros((2, 6))
    for kind, slot in np.ndindex(2, 6):
        held = ~np.isnan(squares[:, slot])
        own, every = squares[held & (DAY_TYPE[weekdays] == kind), slot], squares[held, slot]
        caps = [4 * np.quantile(each, 0.75, method="lower") for each in (own, every) if len(each) >= 3]
        totals[kind, slot], counts[kind, slot] = own.clip(0, max(caps, default=np.inf)).sum(), len(own)
    expected = np.sqrt((totals + 4 * totals.sum() / counts.sum()) / (counts + 4))
    assert_allclose(seasonal.slot_scales(residuals, weekdays, 1.0), expected[DAY_TYPE])


@pytest.mark.parametrize(("keys", "edges"), [([], [0]), ([7], [0, 1]), ([7, 7, 2, 7], [0, 2, 3, 4])])
def test_run_edges(keys, edges):
    assert run_edges(np.array(keys)).tolist() == edges


def test_a_quantile_of_too_few_values_is_not_given():
    values = np.array([[1, 4, np.nan], [1, 4, 2], [np.nan] * 3])
    assert_array_equal(robust.median(values, axis=1), [2.5, 2, np.nan])
    assert_array_equal(robust.median(values, axis=1, fewest=3), [np.nan, 2, np.nan])
    assert_array_equal(robust.lower_quantiles(values, np.array([0.5])), [[1, 2, 0]])


def test_the_union_agrees_with_numpy(rng):
    first, second = rng.integers(30, size=(2, 20))
    assert_array_equal(union(first, second), np.union1d(first, second))


def test_the_repeating_part_is_each_mean_shrunk_by_its_noise(rng):
    groups, present = np.arange(12) % 3, rng.random((12, 6)) < 0.7
    table = (rng.normal(size=(3, 6))[groups] + 20 * (np.arange(6) == 2) + rng.normal(size=(12, 6))) * present
    count = np.array([present[groups == g].sum(axis=0) for g in range(3)])
    mean = np.array([table[groups == g].sum(axis=0) for g in range(3)]) / count.clip(1)
    squares, degrees = ((table - mean[groups]) ** 2 * present).sum(axis=0), (count - 1).clip(0).sum(axis=0)
    noise = (squares + 3 * squares.sum() / degrees.sum()) / (degrees + 3) / count.clip(1)
    signal = np.maximum((mean**2 - noise)[count > 1].mean(), (count > 1) * (mean**2 - 9 * noise))
    assert_allclose(seasonal._repeating_part(table, present, groups, 3), mean * signal / (signal + noise))
    assert not seasonal._repeating_part(table[:3], present[:3], groups[:3], 3).any()


def test_piece_sums_draw_in_spikes(rng):
    values, profile = ragged(rng, 100), rng.normal(size=10).astype(np.float32)
    slot, edges = np.arange(100, dtype=np.uint16) % 10, np.array([0, 30, 31, 100])
    residuals, expected = values - profile[slot], np.zeros((3, 5))
    for t in np.flatnonzero(~np.isnan(values)):
        near = [residuals[i] for i in (t - 1, t + 1) if 0 <= i < 100 and not np.isnan(residuals[i])]
        p = profile[slot[t]]
        x = p + (np.clip(residuals[t], min(near) - 1, max(near) + 1) if near else residuals[t])
        expected[edges.searchsorted(t, "right") - 1] += [1, x, p, x * p, p * p]
    assert_allclose(piece_sums(values, profile, slot, edges, 1.0), expected, 1e-4, 1e-4)


def test_a_split_has_the_least_absolute_deviations(rng):
    values = rng.normal(size=40) + 1.5 * (np.arange(40) >= 25)
    costs = [np.abs(values[:k]).sum() + np.abs(values[k:] - 1.5).sum() for k in range(41)]
    assert locate(values, 0, 1.5) == np.argmin(costs)


def test_change_points_are_abrupt_and_lasting(rng):
    block, noise = np.arange(800), rng.normal(size=800)
    assert [each.at for each in find_change_points(noise + 6 * (block >= 500), 3 * HOUR, 0.1)] == [500]
    for other in block / 20, 6 * (abs(block - 400) < 12):
        assert find_change_points(noise + other, 3 * HOUR, 0.1) == []

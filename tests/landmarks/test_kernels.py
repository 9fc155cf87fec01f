import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, special, stats

from logmark.landmarks.baseline import robust
from logmark.landmarks.baseline import trend as level
from logmark.landmarks.baseline.calendar import Calendar
from logmark.landmarks.baseline.channel import Habit
from logmark.landmarks.explain import wording
from logmark.landmarks.scoring import null_model as chance
from logmark.landmarks.scoring import tukey_gh as tails
from logmark.landmarks.scoring.scan_statistic import Windows, ladder
from logmark.landmarks.segmentation.prominence import ranked_peaks
from logmark.logs.timeline import DAY, HOUR, MINUTE, Channel
from tests.oracles import landmarks as oracle

seeds = st.integers(0, 2**32 - 1)


def holed(rng, shape, share=0.2):
    return np.where(rng.random(shape) < share, np.nan, rng.standard_t(3, shape)).astype(np.float32)


@given(seeds, st.integers(1, 14), st.integers(0, 1000))
def test_window_scores_match_the_oracle(seed, channels, first):
    deviations = holed(np.random.default_rng(seed), (channels, 300))
    windows = Windows.fit(deviations, ladder(HOUR, 300), np.zeros(channels, bool))
    for i, (found, size, _) in enumerate(windows.trailing(deviations, first, np.ones((2, channels)))):
        for block in range(0, found.shape[1], 7):
            end, parts = (
                (block + 1) * size - first % size,
                (windows.spreads, windows.sides, windows.whitening),
            )
            expected = oracle.window_score(deviations, end, windows.widths[i], *(part[i] for part in parts))
            assert found[0, block] == pytest.approx(expected, rel=1e-3, abs=1e-5)


@given(seeds, st.integers(70, 299))
def test_the_trailing_score_looks_only_backwards(seed, cut):
    deviations, allowed = holed(np.random.default_rng(seed), (3, 300)), np.ones((2, 3))
    windows = Windows.fit(deviations, ladder(HOUR, 300), np.zeros(3, bool))
    whole = windows.score(deviations, 5, allowed, centred=False)
    early = windows.score(deviations[:, :cut].copy(), 5, allowed, centred=False)
    assert_array_equal(np.array(early), np.array(whole)[:, :cut])


@given(seeds)
def test_peaks_match_the_oracle(seed):
    score = np.random.default_rng(seed).random(60).astype(np.float32)
    steps, worths = ranked_peaks(score, 0.3)
    assert_allclose(worths, [oracle.worth_of_peak(score, step, 0.3) for step in steps], atol=1e-6)
    assert (np.diff(worths) <= 0).all()


def test_worth_is_scipys_prominence():
    score = np.pad(np.random.default_rng(0).random(200) + 1, 1)
    steps, worths = ranked_peaks(score, 0.0)
    assert_allclose(worths, signal.peak_prominences(score, steps)[0])


@given(seeds)
def test_day_sums_and_deviations_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    clock = (int(rng.integers(10**6)) + np.arange(500)) * 20 * MINUTE
    calendar, values = (
        Calendar.of(clock, 20 * MINUTE),
        holed(rng, 500).astype(float) + np.sin(clock / DAY * 6.28),
    )
    habit = Habit.fit(Channel("x", "measurement", "x"), values, calendar)
    sums, profile = habit.sums(values, calendar), habit.profile[calendar.slot]
    assert_allclose(sums, oracle.day_sums(values - habit.origin, profile, clock // DAY), atol=1e-9)
    levels, gains, out = rng.normal(size=len(sums)), rng.random(len(sums)), np.empty(500, np.float32)
    habit.deviate(values, calendar, levels, gains, out)
    day = clock // DAY - clock[0] // DAY
    expected = (values - habit.origin - levels[day] - gains[day] * profile) / habit.scales[calendar.slot]
    assert_allclose(out, expected, rtol=1e-5, atol=1e-6)


@given(seeds)
def test_best_windows_match_the_oracle(seed):
    tamed, spans = holed(np.random.default_rng(seed), (2, 20)), np.array([1, 2, 4])
    found = chance._best_windows(np.array([tamed, tamed]), spans, np.ones((3, 2, 5)))
    assert_allclose(
        found[0], [[oracle.best_independent(row, span) for row in tamed] for span in spans], rtol=1e-5
    )


def test_slots_follow_the_week():
    monday = np.datetime64("2024-03-04T00:00", "us").astype(np.int64)
    calendar = Calendar.of(monday + np.array([0, HOUR, 6 * DAY + 23 * HOUR, 7 * DAY]), HOUR)
    assert calendar.slot.tolist() == [0, 1, 167, 0]
    assert calendar.weekdays.tolist() == [0, 6, 0]


def test_median_is_numpys():
    values = holed(np.random.default_rng(0), (9, 30))
    for axis in 0, 1:
        assert_allclose(robust.median(values, axis), np.nanmedian(values, axis), rtol=1e-6)


def test_the_level_follows_a_trend_to_the_ends_and_ignores_a_wild_day():
    daily = np.arange(60.0)
    daily[30] = 1e6
    smooth = level.running_median(daily, np.ones(60, bool), 15)
    assert_allclose(smooth, np.arange(60), atol=1)


def test_undoing_tails_is_lamberts_w():
    values, curve = np.linspace(-300, 300, 101)[None], np.array([[0.0, 2.0, 0.3, 2.0, 0.3]])
    exact = np.sign(values) * np.sqrt(special.lambertw(0.3 * (values / 2) ** 2).real / 0.3)
    assert_allclose(tails.undo_tails(values, curve), exact, rtol=0.011)
    assert_allclose(tails.undo_tails(tails.value_at(curve, 4).T, curve), [[-4, 4]], rtol=0.011)


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.t(3), stats.lognorm(1), stats.expon()], ids=lambda law: law.dist.name
)
def test_a_fitted_tail_covers_the_true_one(law):
    curve = np.array([tails.fit_tails(law.rvs(100_000, random_state=0), 288, 1.0)])
    score = tails.undo_tails(np.array([[law.isf(stats.norm.sf(5))]]), curve).item()
    assert 3.8 < score < 5.2


@pytest.mark.parametrize(
    ("name", "kind", "observed", "usual", "step", "text"),
    [
        ("flights_cancelled", "count", 68.2, 1.1, HOUR, "68 flights cancelled an hour, usually 1"),
        ("people_in", "count", 2.4, 0.3, 30 * MINUTE, "2.4 people in per 30m, usually 0.3"),
        ("temp_c", "measurement", 21.53, 21.12, HOUR, "temp 21.53°C, usually 21.12"),
        ("sensor_c", "measurement", 5, -0.01, HOUR, "sensor c 5, usually 0"),
        ("Power (kW)", "measurement", 12_345, 1000, HOUR, "Power 12,345 kW, usually 1,000"),
        ("size", "measurement", 3e-12, 1e-12, HOUR, "size 3e-12, usually 1e-12"),
        ("door", "flag", 1, 0.04, HOUR, "door on 100% of the time, usually 4%"),
    ],
)
def test_reasons_read_well(name, kind, observed, usual, step, text):
    assert wording.about_number(Channel(name, kind, ""), observed, usual, step) == text

"""Each stage of the baseline takes out what it should, and nothing else."""

from datetime import date

import numpy as np
import pytest

import logmark
from logmark.landmarks.baseline.monthly import days_of_the_month
from tests.landmarks.simulated import Home, at, evidence_of, only, told


def error(home, truth):
    """The root mean square distance of the baseline from the truth."""
    expected = evidence_of(home.frame()).residuals.expected(0, np.arange(len(truth)))
    return np.sqrt(np.mean((expected - truth) ** 2))


@pytest.mark.parametrize("stage", ["weekend", "weekday", "level", "gain", "regimes"])
def test_the_baseline_recovers_the_truth(stage):
    home = Home(140, 30)
    day = home.hours / 24
    truth = 300 + 80 * home.wave
    truth += {
        "weekend": -60 * home.wave * (day % 7 >= 5),
        "weekday": 100 * (day % 7 // 1 == 2) * (home.hours % 24 > 18),
        "level": 12 * day,
        "gain": day * home.wave,
        "regimes": 200 * (day > 50.3) - 500 * (day > 60.6),
    }[stage]
    home.power = truth + home.noise(10)
    assert error(home, truth) < 3


def test_noisy_hours_have_a_wider_scale():
    home = Home()
    home.power = 300 + home.noise(1) * np.where(home.hours % 24 < 12, 5, 40)
    baseline = evidence_of(home.frame()).residuals.baselines[0]
    assert baseline.noise * baseline.scales[[24, 72]] == pytest.approx([10, 40], abs=5)
    home.power += 60 * home.during(20, 4, 2)
    only(home.find(), "deviation", at(20, 4), at(20, 6))


def test_a_noisier_regime_has_its_own_scale():
    home = Home(60)
    home.power = np.where(home.hours > 24 * 30, 10, 1) * home.power
    residuals = evidence_of(home.frame()).residuals.values[0]
    assert residuals[-2000:].std() < 3 * residuals[:2000].std()


def test_error_codes_neither_move_the_baseline_nor_hide_an_episode():
    home = Home()
    truth = 300 + 80 * home.wave
    home.power[home.rng.choice(len(truth), 40)] = 65_535
    assert error(home, truth) < 6
    home.power[home.during(20, 10, 3)] = truth[home.during(20, 10, 3)] + 200
    assert ("deviation", at(20, 10), at(20, 13)) in told(home.find())


def test_a_routine_that_comes_a_little_late_leaves_no_residual():
    home = Home(minutes=5)
    late = np.where(np.arange(42) == 20, 0.25, 0)[(home.hours // 24).astype(int)]
    home.power = 100 + 500 * ((home.hours - late) % 24 // 8 == 1) + home.noise(10)
    assert home.find().count == 0


@pytest.mark.parametrize("minutes", [60, 1440])
@pytest.mark.parametrize("cycle", ["last working day", "first working day", "day 15"])
def test_a_monthly_cycle_is_routine_and_its_lack_is_not(cycle, minutes):
    home = Home(300, minutes)
    due = days_of_the_month(19_723 + (home.hours // 24).astype(int))[cycle]
    home.power += 400 * due
    findings = home.find()
    assert (findings.count, list(findings.model.routines[None].baselines[0].monthly)) == (0, [cycle])
    day = int(np.unique(home.hours[due] // 24)[5])
    home.power -= 400 * home.during(day)
    assert [each[1:] for each in told(home.find())] == [(at(day), at(day + 1))]


def test_days_of_the_month():
    dates = np.arange(19_723, 19_723 + 182)
    days = {name: dates[own].astype("M8[D]").tolist() for name, own in days_of_the_month(dates).items()}
    assert days["last working day"][2] == date(2024, 3, 29)
    assert days["first working day"][5] == date(2024, 6, 3)
    assert days["last day"][1] == date(2024, 2, 29)
    assert [each.month for each in days["day 30"]] == [1, 3, 4, 5, 6]


def test_a_season_that_comes_every_year_is_routine():
    home = Home(3 * 365, 360)
    day = home.hours / 24
    start = 280 + np.array([0, 9, -6, 0])[(day // 365).astype(int)]
    home.power += 400 * ((day % 365 > start) | (day % 365 < 100))
    assert home.find().count == 0
    home.power += 400 * home.during(365 + 150, 0, 24 * 60)
    only(home.find(), "change", at(365 + 150), at(365 + 210))


def test_a_log_of_some_hours_has_no_daily_routine():
    home = Home(1, 1)
    home.power = 300 + home.noise(20) + 200 * home.during(0, 14, 0.5)
    findings = home.find()
    only(findings, "deviation", at(0, 14), at(0, 14.5))
    assert not findings.model.routines[None].baselines[0].profile.any()


def test_a_level_is_rare_at_an_hour_that_never_has_it():
    home = Home()
    asleep = (home.hours % 24 < 7) | home.during(20, 13, 3)
    reasons = only(home.find(state=np.where(asleep, "asleep", "awake")), "deviation", at(20, 13), at(20, 16))
    assert reasons == "state 'asleep' at an unusual hour, usually 'awake'"


def test_a_stored_routine_keeps_its_cycles(tmp_path):
    home = Home(400, 60)
    home.power += 400 * days_of_the_month(19_723 + (home.hours // 24).astype(int))["last day"]
    logmark.save(logmark.find(home.frame().head(300 * 24)).model, tmp_path / "model")
    assert logmark.find(home.frame().slice(300 * 24, 10 * 24), model=tmp_path / "model").count == 0


@pytest.mark.parametrize("rate", [0.1, 0.2, 0.25, 0.5])
def test_small_counts_have_no_change_points(rate):
    home = Home(365, 60)
    home.power = home.rng.poisson(rate, len(home.hours))
    assert not evidence_of(home.frame()).residuals.trends[0].changes

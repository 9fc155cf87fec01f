"""Logs with a step a day have few values, and their plain events must be listed all the same."""

import numpy as np
import pytest

from tests.landmarks.simulated import Home, at, evidence_of, only

WEEK = np.array([0.8, 0.85, 0.9, 1, 1.3, 1.7, 0])


def daily(days, seed=0):
    return Home(days, 1440, seed)


@pytest.mark.parametrize("days", [90, 365])
def test_one_day_at_twelve_deviations(days):
    home = daily(days)
    home.power[40] += 12 * 20
    assert [row[1:] for row in home.find().landmarks.select("type", "start", "end").rows()] == [
        (at(40), at(41))
    ]


def test_four_low_days_in_a_month():
    home = daily(30)
    home.power = np.round(7 + home.noise(0.7))
    home.power[17:21] = 2
    assert home.find().landmarks.select("start", "end").rows() == [(at(17), at(21))]


def test_a_spike_on_a_trend_is_a_record_though_later_days_are_as_high():
    home = daily(200)
    home.power += 4 * np.arange(200)
    home.power[50] += 500
    assert "the highest so far" in home.find().landmarks["reasons"].item()


def test_three_high_weeks_are_too_short_for_the_level_to_follow():
    home = daily(400)
    home.power[200:221] += 120
    only(home.find(), "deviation", at(200), at(221))


def test_four_days_without_a_row():
    home = daily(150)
    home.power[90:94] = np.nan
    only(home.find(), "silence", at(90), at(94))


def test_a_small_step_that_lasts_for_months():
    home = daily(600)
    home.power[350:] += 55
    only(home.find(), "change", at(350), at(600), 5 * 24)


def test_the_week_grows_with_the_level_so_a_closed_day_stays_at_zero():
    home = daily(420)
    home.power = np.tile(WEEK, 60) * np.linspace(1000, 3000, 420) * np.exp(home.noise(0.05))
    sundays = evidence_of(home.frame()).residuals.expected(0, np.arange(6, 420, 7))
    assert np.abs(sundays).mean() < 60


def test_steady_growth_is_no_change_of_level():
    home = daily(500)
    home.power = 100 * np.exp(np.arange(500) / 130 + home.noise(0.05))
    assert "change" not in home.find().landmarks["type"]


def test_weekly_sales_keep_their_season_and_show_a_slump_and_a_spike():
    home = Home(260 * 7, 7 * 1440)
    home.power = 1400 + 400 * np.sin(np.arange(260) / 52 * 2 * np.pi) + home.noise(40)
    home.power[62:73] = 300 + home.noise(20)[:11]
    home.power[180] += 1500
    assert home.find().landmarks["start"].sort().to_list() == [at(62 * 7), at(180 * 7)]

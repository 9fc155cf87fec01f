import re

import numpy as np
import pytest

import logmark
from logmark.landmarks.explain.wording import lasting, name_and_unit
from logmark.logs.timeline import DAY, HOUR, MINUTE, Channel
from tests.landmarks.simulated import Home


def test_a_peak_is_called_a_peak():
    home = Home()
    wind = 10 + 40 * home.during(20, 6, 12) + home.noise(3)
    home.power += 2000 * home.during(20, 10, 0.5)
    reasons = home.find(wind=wind).moments[0].reasons
    assert re.search(r"wind \d+ on average, usually", reasons)
    assert re.search(r"power 2,\d+ at its peak, usually", reasons)


def test_a_steady_rise_under_spikes_is_told_by_its_mean():
    home = Home()
    water = 10 + home.noise(1) + 25 * home.during(20, 0, 72) + 300 * home.during(21, 7, 0.5)
    reasons = " ".join(
        moment.reasons for moment in home.find(water=water).moments if moment.end - moment.start > DAY
    )
    assert re.search(r"water \d\d on average, usually 1\d", reasons)


@pytest.mark.parametrize(("name", "unit"), [("pressure_mb", " mbar"), ("memory_mb", " MB")])
def test_mb_goes_by_what_is_measured(name, unit):
    assert name_and_unit(Channel(name, "measurement", ""))[1] == unit


def test_no_usual_value_lies_outside_the_range():
    home = Home(120, 60)
    home.power = (90 + 40 * home.wave * (1 + np.sin(home.hours / 300)) + home.noise(5)).clip(0, 100)
    findings = logmark.find(home.frame(), top=100)
    usual = [
        float(each) for each in re.findall(r"usually ([-\d.]+)", " ".join(findings.landmarks["reasons"]))
    ]
    assert 0 <= min(usual) <= max(usual) <= 100
    assert max(findings.weeks[0].high) <= 100


def test_the_usual_week_is_the_mean_of_each_hour():
    home = Home(minutes=5)
    shower = (home.hours % 24 >= 7) & (home.hours % 24 < 7.33)
    room = np.where(home.hours % 24 // 1 == 7, "bath", "bed")
    weeks = {week.channel.name: week for week in home.find(shower=shower, room=room).weeks}
    assert weeks["shower"].usual[6:9] == pytest.approx([0, 1 / 3, 0], abs=0.01)
    assert [weeks["room"].channel.levels[code] for code in weeks["room"].usual[6:9]] == ["bed", "bath", "bed"]


@pytest.mark.parametrize(
    ("duration", "words"),
    [(HOUR, "1 hour"), (90 * MINUTE, "90 minutes"), (30 * HOUR, "30 hours"), (22 * DAY, "22 days")],
)
def test_durations(duration, words):
    assert lasting(duration) == words

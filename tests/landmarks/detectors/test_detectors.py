"""Each detector finds its kind of event, alone and whole, and leaves the routine that resembles it."""

import re

import numpy as np
import polars as pl
import pytest

import logmark
from logmark.landmarks.detectors import DETECTORS
from tests.landmarks.simulated import Home, at, only, told


@pytest.fixture
def home():
    return Home()


@pytest.mark.parametrize("hours", [0.25, 3, 30, 96])
def test_a_deviation_lasts_from_one_step_to_days(home, hours):
    home.power += home.during(20, 10, hours) * (250 if hours < 1 else 130)
    reasons = only(home.find(), "deviation", at(20, 10), at(20, 10 + hours), hours / 20)
    assert ("on average" in reasons) == (hours > 1)


def test_a_long_faint_deviation_is_found(home):
    home.power += 25 * home.during(20, 0, 48)
    only(home.find(), "deviation", at(20), at(22), 6)


def test_frequent_outages_are_each_listed_and_folded(home):
    starts = [(day, int(home.rng.integers(24))) for day in range(3, 40, 2)]
    for day, hour in starts:
        home.power[home.during(day, hour, 0.25)] = 0
    findings = home.find()
    assert told(findings) == [("outage", at(day, hour), at(day, hour + 0.25)) for day, hour in starts]
    assert re.match(r"power at zero for 15 minutes, usually \d+$", findings.moments[0].reasons)
    assert findings.landmarks["repeat_of"].to_list() == [None] + [1] * 18
    assert findings.repeats_of(findings.moments[0]) == "19 times like this"


def test_a_scheduled_outage_is_routine(home):
    home.power[(home.hours % 168 >= 75) & (home.hours % 168 < 77)] = 0
    assert home.find().count == 0


def test_a_lasting_change_runs_to_the_end_and_hides_nothing_later(home):
    home.power = np.where(home.hours >= 24 * 24 + 10, 5 * home.power, home.power)
    home.power += 900 * home.during(35, 3, 2)
    findings = home.find()
    assert told(findings) == [("change", at(24, 10), at(42)), ("deviation", at(35, 3), at(35, 5))]
    reasons = findings.landmarks.sort("start")["reasons"][0]
    assert re.fullmatch(r"power about 1,[45]\d\d since 25 January, before that (29|30|31)\d", reasons)


def test_a_change_that_is_undone_is_one_landmark():
    home = Home(90)
    home.power += 200 * home.during(30, 6, 24 * 20)
    assert "from 31 January to 20 February" in only(home.find(), "change", at(30, 6), at(50, 6))


def test_an_empty_house_is_an_absence():
    home = Home(120, 60)
    home.power = np.where(home.during(50, 0, 24 * 22), 60 + home.noise(3), home.power)
    assert only(home.find(), "absence", at(50), at(72), 3).startswith("power at its lowest for 22 days")


def test_silence_of_the_log_and_of_one_channel(home):
    frame = home.frame(co2=np.where(home.during(30, 0, 60), np.nan, 600 + home.noise(30)))
    findings = logmark.find(frame.filter(~home.during(10, 5, 9)))
    assert told(findings) == [("silence", at(10, 5), at(10, 14)), ("silence", at(30), at(32, 12))]
    assert set(findings.landmarks["reasons"]) == {"no data for 9 hours", "no data from co2 for 2 days"}


def test_a_phone_that_is_off_every_night_is_silent_only_by_day(home):
    bedtime = 22 + home.rng.normal(0, 0.5, 43)[((home.hours + 12) // 24).astype(int)]
    awake = (home.hours - bedtime) % 24 > 8
    assert logmark.find(home.frame().filter(awake)).count == 0
    only(
        logmark.find(home.frame().filter(awake & ~home.during(20, 10, 8))), "silence", at(20, 10), at(20, 18)
    )


def test_a_stuck_sensor(home):
    home.power[home.during(20, 4, 30)] = 312.5
    assert only(home.find(), "stuck", at(20, 4), at(21, 10)) == "power stuck at 312.5 for 30 hours"


@pytest.mark.parametrize(
    ("factor", "words"), [(6, "times as noisy as usual"), (0.03, "much calmer than usual")]
)
def test_a_noisy_or_calm_spell_is_one_episode(home, factor, words):
    home.power = 300 + np.where(home.during(20, 4, 40), factor, 1) * home.noise(20)
    assert words in only(home.find(), "variance", at(20, 4), at(21, 20), 1)


@pytest.mark.parametrize("jitter", [0, 1])
def test_a_nightly_job_that_did_not_run(home, jitter):
    for day in set(range(42)) - {20}:
        home.power += 400 * home.during(day, 3 + jitter * home.rng.choice([-0.25, 0, 0.25]), 1)
    assert "missed its usual rise at 0" in only(home.find(), "missed", at(20, 3), at(20, 4), jitter / 4)


def test_a_first_time(home):
    state = np.where(home.during(20, 10, 1), "failover", np.where(home.wave > 0, "serving", "idle"))
    assert (
        only(home.find(state=state), "first time", at(20, 10), at(20, 11))
        == "state 'failover' for the first time"
    )


def test_a_rare_combination(home):
    cold = home.rng.integers(2, size=len(home.hours) // 12).repeat(12).astype(bool)
    both = home.during(20, 9, 3)
    findings = home.find(heating=cold | both, window=~cold | both)
    assert "heating on together with window on" in only(findings, "combination", at(20, 9), at(20, 12))


def test_a_record_in_a_spiky_channel(home):
    home.power = np.exp(home.noise(1.3)).round(2)
    home.power[home.during(20, 10, 0.25)] = 4.5 * home.power.max()
    assert "the highest so far" in only(home.find(), "record", at(20, 10), at(20, 10.25))


@pytest.mark.parametrize(("hours", "words"), [(6, "6 hours late"), (-4, "4 hours early")])
def test_a_shifted_clock(home, hours, words):
    wave = np.sin((home.hours - hours * home.during(20, 0, 72) - 9) / 24 * 2 * np.pi)
    home.power = 300 + 80 * wave + home.noise(20)
    assert only(home.find(), "day shape", at(20), at(23)) == f"3 days ran about {words} in power"


def test_a_working_day_that_went_like_a_weekend(home):
    working = (home.hours // 24 % 7 < 5) & ~home.during(16)
    home.power = 300 + np.where(working, 80, -40) * home.wave + home.noise(20)
    assert only(home.find(), "day shape", at(16), at(17)) == "the day went like a weekend in power"


def test_a_day_of_its_own_shape(home):
    home.power += 150 * np.sin(home.hours / 24 * 6 * np.pi) * home.during(20)
    assert only(home.find(), "day shape", at(20), at(21)) == "the day had another shape in power"


def test_direction_leaves_out_what_goes_the_other_way(home):
    home.power[home.during(10, 10, 1)] = 0
    home.power[home.during(15, 0, 30)] = 312.5
    home.power += 200 * (home.hours >= 24 * 28)
    kinds = {
        way: logmark.find(home.frame(), direction=way).landmarks["type"].to_list() for way in ("high", "low")
    }
    assert ("change" in kinds["high"], "outage" in kinds["high"], "stuck" in kinds["high"]) == (
        True,
        False,
        False,
    )
    assert ("change" in kinds["low"], "outage" in kinds["low"], "stuck" in kinds["low"]) == (
        False,
        True,
        False,
    )


@pytest.mark.parametrize("seed", range(40))
def test_any_small_ragged_log_is_described(seed):
    """Every detector copes with few steps, gaps, constants and ties, when fitting and under a model."""
    rng = np.random.default_rng(seed)
    home = Home(int(rng.choice([1, 3, 20, 200])), int(rng.choice([30, 60, 360, 1440])), seed)
    steps = len(home.hours)
    columns = {
        "flat": np.full(steps, 3.5),
        "rare": rng.poisson(0.02, steps),
        "holes": np.where(rng.random(steps) < 0.8, np.nan, home.noise(1)),
        "state": rng.choice(["a", "b", "c"], steps, p=[0.9, 0.09, 0.01]),
        "walk": home.noise(1).cumsum().round(),
        "on": rng.random(steps) < 0.3,
    }
    frame = home.frame(**{name: columns[name] for name in rng.permutation(list(columns))[: rng.integers(7)]})
    frame = frame.filter(rng.random(steps) < rng.choice([0.7, 1]))
    if len(frame) < 14:
        frame = Home(14, 1440).frame()
    fitted = logmark.find(frame, top=30)
    for findings in fitted, logmark.find(frame.tail(rng.integers(1, 9)), model=fitted.model, top=30):
        table = findings.landmarks
        assert (
            table.select((pl.col("start") <= pl.col("peak")) & (pl.col("peak") < pl.col("end")))
            .to_series()
            .all()
        )
        assert table["score"].is_finite().all()
        assert findings.scores["score"].is_finite().all()
        assert set(table["type"]) <= set(DETECTORS)
        assert not table["reasons"].str.contains(r"\bnan\b|\binf\b").any()


def test_a_change_across_a_long_gap_is_told_from_the_values_on_each_side():
    home = Home(200, 60)
    home.power = np.where(home.during(60, 0, 24 * 40), np.nan, home.power + 500 * (home.hours > 24 * 100))
    assert home.find(other=home.noise(1)).landmarks["reasons"].str.contains(r"about (79|80)\d since").any()


def test_a_short_outage_in_a_broad_peak_is_no_missed_rise():
    home = Home(28, 1)
    home.power = 200 + 700 * np.exp(-(((home.hours % 24 - 14) / 4) ** 2) / 2) + home.noise(15)
    home.power[home.during(8, 14.25, 0.75)] = 0
    only(home.find(), "outage", at(8, 14.25), at(8, 15))


def test_a_model_knows_the_usual_noise_whatever_hour_a_later_log_starts_at():
    home = Home(120, 60)
    home.power = 300 + np.convolve(home.noise(5), np.ones(100), "same")
    log = home.frame()
    later = logmark.find(log[60 * 24 + 3 :], model=logmark.find(log[: 60 * 24]).model)
    assert "variance" not in later.landmarks["type"]


def test_channels_that_tell_one_story_share_a_sentence(home):
    others = {name: np.where(home.during(20, 0, 48), np.nan, home.noise(1)) for name in "abcde"}
    told = only(home.find(**others), "silence", at(20), at(22))
    assert told == "no data from a, b and c for 2 days; and 2 more channels"


@pytest.mark.parametrize("unit", [1, 1e-3, 1e-6])
def test_a_meter_that_rises_for_good_is_found_in_any_unit(unit):
    home = Home(90, 60)
    home.power = (home.power + 100.5 * (home.hours >= 24 * 60)) * unit
    only(logmark.find(home.frame(), types={"power": "count"}), "change", at(60), at(90), 2)


def test_an_absence_names_the_other_channels_that_left_their_routine():
    home = Home(90)
    away = home.during(50, 0, 4 * 24)
    home.power[away] = 60 + home.noise(2)[away]
    reasons = home.find(pulse=70 + home.noise(3) + 25 * away).moments[0].reasons
    assert reasons.startswith("power at its lowest for 4 days")
    assert "pulse 9" in reasons

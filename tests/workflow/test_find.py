from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import logmark
from benchmarks.simulated import NOISES, START, planted, wide_log
from benchmarks.workspace import ROOT
from logmark.logs import simulate_phone

EVENING = datetime(2023, 1, 17, 18)
HALF_HOUR = timedelta(minutes=30)


def month(noise="normal", seed=0):
    return wide_log(30 * 96, 900, noise=noise, seed=seed)


def spans(findings):
    return findings.landmarks.select("start", "end").rows()


def is_at(span, start, hours=3):
    return abs(span[0] - start) <= HALF_HOUR and abs(span[1] - start - timedelta(hours=hours)) <= HALF_HOUR


def test_the_airports_blizzard_leads_and_the_list_is_varied():
    findings = logmark.find(ROOT / "examples" / "airports.csv.gz")
    first = findings.landmarks.row(0, named=True)
    assert (first["start"].date().isoformat(), first["end"].date().isoformat()) == (
        "2013-02-08",
        "2013-02-09",
    )
    assert "flights cancelled an hour on average, usually 1" in first["reasons"]
    assert len({moment.clues[0].channel.name for moment in findings.moments[:10]}) >= 3
    assert findings.landmarks["score"].is_sorted(descending=True)
    assert (
        findings.landmarks.select((pl.col("start") <= pl.col("peak")) & (pl.col("peak") < pl.col("end")))
        .to_series()
        .all()
    )


@pytest.mark.parametrize("noise", NOISES)
def test_noise_alone_has_no_landmark(noise):
    counts = [logmark.find(month(noise, seed)).count for seed in range(10)]
    assert sum(counts) <= (10 if noise == "heavy-tailed" else 1)


@pytest.mark.parametrize("noise", NOISES)
def test_three_hours_in_one_channel_come_first(noise):
    assert is_at(spans(logmark.find(planted(month(noise), EVENING)))[0], EVENING)


def test_one_channel_in_sixty_is_not_diluted():
    log = planted(wide_log(60 * 96, 900, channels=60, noise="autocorrelated"), EVENING, size=8)
    assert is_at(spans(logmark.find(log))[0], EVENING)


def test_every_planted_phone_landmark_is_found_and_no_coordinate_is_told():
    log, events = simulate_phone(gaps=0)
    findings = logmark.find(log)
    for start, end, _ in events.rows():
        assert any(is_at(span, start, (end - start) / timedelta(hours=1)) for span in spans(findings)[:4])
    assert findings.landmarks["reasons"].str.starts_with("first time at this place").sum() == 2
    assert not findings.landmarks["reasons"].str.contains(r"latitude|longitude|37\.5|126\.9").any()


def test_a_routine_that_runs_a_little_late_is_no_landmark():
    counts = [
        logmark.find(simulate_phone(step_seconds=60, landmarks=(), gaps=0, random_state=s)[0]).count
        for s in (0, 1)
    ]
    assert sum(counts) <= 1


def test_a_nightly_job_and_a_weekly_habit_are_routine_and_their_absence_is_not():
    time = pl.col("time").dt
    nightly, weekly = (
        (time.hour() == 3) & (time.minute() == 0),
        (time.weekday() == 2) & time.hour().is_in([18, 19]),
    )
    log = wide_log(56 * 96, 900).with_columns(pl.col("c0") + 30 * nightly, c1=pl.col("c1") + 10 * weekly)
    assert logmark.find(log).count == 0
    assert is_at(spans(logmark.find(planted(log, EVENING, 2, -10, "c1")))[0], EVENING, 2)


def test_a_gap_is_a_landmark_but_a_trend_and_a_late_sensor_are_not():
    day = (pl.col("time") - START).dt.total_days()
    log = wide_log(90 * 96, 900).with_columns(
        pl.col("c0") + pl.int_range(pl.len()) / 300, c1=pl.when(day > 40).then("c1")
    )
    findings = logmark.find(log.filter(~day.is_between(20, 24)))
    assert findings.landmarks["reasons"].to_list() == ["no data for 5 days"]
    assert len(findings.scores) == 85 * 96


def test_units_and_one_glitch_change_nothing():
    log = planted(month(), EVENING)
    expected = spans(logmark.find(log))
    for moved in pl.col("^c.*$") + 1e9, pl.col("^c.*$") * 1e-12:
        assert spans(logmark.find(log.with_columns(moved))) == expected
    glitch = planted(log, datetime(2023, 1, 5), 0.25, 1e12)
    assert sorted(spans(logmark.find(glitch))) == [
        (datetime(2023, 1, 5), datetime(2023, 1, 5, 0, 15)),
        *expected,
    ]


def test_a_flat_channel_that_moves_once():
    log = month().select("time", "c1", c0=pl.lit(20.5))
    assert is_at(spans(logmark.find(planted(log, EVENING, size=0.25)))[0], EVENING)


def test_direction_min_duration_and_top():
    dip = datetime(2023, 1, 10, 9)
    log = planted(planted(month(), EVENING), dip, 1, -9, "c1")
    assert len(spans(logmark.find(log))) == 2
    assert [span[0] for span in spans(logmark.find(log, direction="high"))] == [EVENING]
    assert [span[0] for span in spans(logmark.find(log, direction="low"))] == [dip]
    assert [span[0] for span in spans(logmark.find(log, min_duration="2h"))] == [EVENING]
    many = logmark.find(log, top=40).landmarks
    assert many["rank"].to_list() == list(range(1, 41))
    ordered = many.sort("start")
    assert (ordered["end"].head(-1) <= ordered["start"].tail(-1)).all()


@pytest.mark.parametrize(
    ("steps", "seconds"), [(72, 3600), (3 * 1440, 60), (400, 86_400), (150, 7 * 86_400), (200_000, 1)]
)
def test_short_logs_and_any_step(steps, seconds):
    start, hours = START + timedelta(seconds=steps // 2 * seconds), max(3 * seconds / 3600, 0.5)
    log = wide_log(steps, seconds).with_columns(c0=np.random.default_rng(1).normal(size=steps))
    first = spans(logmark.find(planted(log, start, hours, 15), top=1))[0]
    assert is_at(first, start, hours)


def test_people_are_weighed_against_their_own_routines():
    ann, bob = planted(month(), EVENING), month(seed=1).with_columns(pl.col("c0") * 50)
    parts = [
        log.with_columns(who=pl.lit(name))
        for name, log in {"ann": ann, "bob": bob, "cy": ann.head(5)}.items()
    ]
    findings = logmark.find(pl.concat(parts), by="who")
    assert_frame_equal(findings.landmarks.drop("who"), logmark.find(ann).landmarks)
    assert findings.landmarks["who"].to_list() == ["ann"]
    assert findings.scores["who"].unique().sort().to_list() == ["ann", "bob"]
    assert any("too little data" in note and "cy" in note for note in findings.notes)


def test_a_model_gives_its_own_log_the_same_result(tmp_path):
    log = simulate_phone()[0]
    fitted = logmark.find(log, out=tmp_path)
    applied = logmark.find(log, model=tmp_path / "model.logmark")
    assert_frame_equal(applied.landmarks, fitted.landmarks)
    assert_frame_equal(applied.scores, fitted.scores)


def test_a_model_reads_one_new_day_and_follows_the_level():
    log = wide_log(120 * 96, 900)
    model = logmark.find(log.head(30 * 96)).model
    evening = START + timedelta(days=30, hours=18)
    assert is_at(spans(logmark.find(planted(log.slice(30 * 96, 96), evening), model=model))[0], evening)
    assert logmark.find(log.tail(60 * 96).with_columns(pl.col("c0") + 20), model=model).count <= 1


@pytest.mark.parametrize(("learned", "applied", "warned"), [(3, 14, True), (3, 2, False), (8, 14, False)])
def test_a_model_of_a_few_days_warns_on_a_longer_log(learned, applied, warned):
    log = wide_log(24 * (learned + applied), 3600, 2, seed=0)
    found = logmark.find(log.tail(24 * applied), model=logmark.find(log.head(24 * learned)).model)
    assert any("under a week of this log" in note for note in found.notes) == warned


def test_a_model_meets_new_people_places_levels_and_columns():
    old = simulate_phone(landmarks=())[0].with_columns(who=pl.lit("ann"))
    model = logmark.find(old, by="who").model
    new, events = simulate_phone(14, landmarks=["new place", "new place"], gaps=0, random_state=1)
    game = pl.col("time").is_between(datetime(2024, 3, 5, 14), datetime(2024, 3, 5, 16), closed="left")
    new = new.with_columns(
        phone_app=pl.when(game).then(pl.lit("game")).otherwise("phone_app"),
        extra=pl.col("phone_data_mb") ** 2,
    )
    findings = logmark.find(new.drop("phone_steps").with_columns(who=pl.lit("ann")), model=model)
    assert findings.landmarks["reasons"].str.contains("first time at this place").sum() == 2
    assert findings.landmarks["reasons"].str.contains("'game' for the first time").sum() == 1
    assert any("no routine for extra" in note for note in findings.notes)
    stranger = logmark.find(new.with_columns(who=pl.lit("bob")), model=model)
    assert any(is_at(span, events["start"][0]) for span in spans(stranger))
    assert (set(model.routines), set(stranger.model.routines)) == ({"ann"}, {"ann", "bob"})


def test_pandas_gives_the_same():
    import pandas as pd

    log = planted(month(), EVENING)
    frame = pd.DataFrame({name: log[name].to_numpy() for name in log.columns})
    assert_frame_equal(logmark.find(frame).landmarks, logmark.find(log).landmarks)


def test_the_long_building_log_gives_the_tidy_ones_landmarks(data):
    long, tidy = (
        logmark.find(data / name, top=10)
        for name in ("raw-logs/calit2-long.csv", "logs/building/calit2.csv.gz")
    )
    assert_frame_equal(long.landmarks.drop("reasons"), tidy.landmarks.drop("reasons"))


@pytest.mark.parametrize(("days", "count", "size"), [(21, 5, 30), (3, 1, 15)])
def test_landmarks_do_not_hide_each_other_in_a_short_log(days, count, size):
    log, starts = (
        wide_log(days * 24, 3600, 3),
        [START + timedelta(days=1 + 4 * i, hours=4 * i) for i in range(count)],
    )
    for start in starts:
        log = planted(log, start, size=size)
    assert sorted(span[0] for span in spans(logmark.find(log))) == starts


@pytest.mark.parametrize(("seconds", "steps", "hours"), [(86_400, 120, 24), (3600, 672, 4)])
def test_one_bad_night_and_a_first_alarm_stand_out(seconds, steps, hours):
    usual = np.random.default_rng(0).normal(7.5, 0.4, steps) if hours == 24 else np.zeros(steps, int)
    log, start = wide_log(steps, seconds, 1).with_columns(c0=usual), START + timedelta(days=20)
    during = pl.col("time").is_between(start, start + timedelta(hours=hours), closed="left")
    log = log.with_columns(c0=pl.when(during).then(3 if hours == 24 else 1).otherwise("c0"))
    assert spans(logmark.find(log)) == [(start, start + timedelta(hours=hours))]


def test_the_only_weekend_of_a_short_log_is_no_landmark():
    assert logmark.find(wide_log(10 * 8640, 10)).count == 0


def test_a_sentinel_too_large_to_square_is_named():
    log = planted(month(), EVENING, 0.25, 1e200)
    for model in None, logmark.find(month()).model:
        with pytest.raises(logmark.LimitError, match=r"c0 has values beyond.*--na"):
            logmark.find(log, model=model)

"""What `read_log` makes of a log."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logmark
from logmark._core.errors import InputError, LimitError
from logmark.logs import ReadOptions, format_duration, parse_duration, parse_time, read_events, read_log
from logmark.logs.timeline import DAY, HOUR, MINUTE, SECOND
from tests.logs import samples
from tests.logs.samples import START, assert_same, at, clock, kinds, values


def read(source, schema=None, **options):
    return read_log(source, ReadOptions(**options), schema)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def test_every_row_is_a_step():
    frame = samples.wide()
    log = read(frame)
    (timeline,) = log.timelines
    assert kinds(log) == {
        "room_temp": "measurement",
        "room_people": "count",
        "door": "flag",
        "mode": "category",
    }
    assert timeline.step == 10 * MINUTE
    assert timeline.first * timeline.step == timeline.clock[0]
    np.testing.assert_array_equal(timeline.clock, frame["time"].dt.epoch("us"))
    np.testing.assert_array_equal(timeline.values[:3], frame[:, 1:4].cast(pl.Float64).to_numpy().T)
    assert [log.schema.channels[3].levels[int(code)] for code in timeline.values[3]] == frame[
        "mode"
    ].to_list()
    assert timeline.values.flags.c_contiguous
    assert timeline.values.flags.writeable


def test_a_longer_step_agrees_with_polars():
    frame = samples.wide()
    expected = frame.group_by_dynamic("time", every="1h").agg(
        pl.mean("room_temp"), pl.sum("room_people"), pl.mean("door"), pl.col("mode").mode()
    )
    log = read(frame, step="1h")
    np.testing.assert_allclose(log.timelines[0].values[:3], expected[:, 1:4].to_numpy().T)
    levels = log.schema.channels[3].levels
    assert all(
        levels[int(code)] in modes for code, modes in zip(values(log, "mode"), expected["mode"], strict=True)
    )


def test_kinds_and_what_is_left_out():
    random, time = np.random.default_rng(0), clock(2000, 3600)
    counts = random.poisson(4, 2000)
    frame = pl.DataFrame(
        {
            "time": time,
            "a": counts,
            "b": random.integers(60, 110, 2000),
            "speed": counts,
            "c": random.integers(0, 101, 2000),
            "meter": counts.cumsum(),
            "status": random.choice([200, 404, 500], 2000),
            "heater": random.choice(["ON", "OFF"], 2000),
            "n": np.arange(2000),
            "order_id": random.integers(10**6, size=2000),
            "same": 3.5,
            "note": [f"note {n}" for n in random.integers(10**6, size=2000)],
            "h": time.dt.hour(),
            "weekday": time.dt.to_string("%A"),
            "m": time.dt.month(),
            "uploaded": time + timedelta(hours=1),
        }
    )
    log = read(frame)
    assert kinds(log) == dict.fromkeys(["b", "speed", "c"], "measurement") | {
        "a": "count",
        "meter": "count",
        "status": "category",
        "heater": "flag",
    }
    assert "same (constant)" in log.notes[3]
    forced = kinds(read(frame, types={"A": "measurement", "h": "category"}, ignore=["s*"]))
    assert (forced["a"], forced["h"], "speed" in forced) == ("measurement", "category", False)


def test_running_totals_survive_resets_gaps_and_a_zero_reading():
    counts = np.random.default_rng(0).poisson(20, 1000)
    total = np.concatenate([counts[:500].cumsum() + 10**6, counts[500:].cumsum()])
    total[200] = 0
    found = values(read(pl.DataFrame({"time": clock(1000), "meter": total})[np.r_[:700, 800:1000]]), "meter")
    np.testing.assert_array_equal(found[202:700], counts[202:700])
    assert np.isnan(found[700:800]).all()
    assert found[800] == pytest.approx(counts[700:801].mean())
    assert np.nanmax(found) < 60


@pytest.mark.parametrize("phase", [0, 17, 30])
@pytest.mark.parametrize("step", [None, "5m"])
def test_jitter_makes_no_spike_and_no_gap(phase, step):
    random = np.random.default_rng(0)
    seconds = np.arange(3000) * 60 + phase + random.uniform(-12, 12, 3000)
    log = read(pl.DataFrame({"time": at(seconds), "visits": random.integers(100, 103, 3000)}), step=step)
    assert log.schema.step == (5 if step else 1) * MINUTE
    assert np.abs(values(log, "visits") / (505 if step else 101) - 1).max() < 0.02


@pytest.mark.parametrize(
    ("period", "step"), [(61, 60), (59, 60), (420, 600), (0.1, 0.1), (90, 90), (7 * 86400, 7 * 86400)]
)
def test_odd_periods_leave_no_gaps(period, step):
    log = read(pl.DataFrame({"time": at(np.arange(500) * period), "x": noise(500)}))
    assert log.schema.step == step * SECOND
    assert log.timelines[0].observed.all()


def test_irregular_readings_get_a_step_that_most_fill():
    seconds = np.random.default_rng(0).exponential(200, 3000).cumsum()
    log = read(pl.DataFrame({"time": at(seconds), "x": noise(3000).cumsum()}))
    assert kinds(log) == {"x": "measurement"}
    assert log.schema.step == 10 * MINUTE
    assert log.timelines[0].observed.mean() > 0.9


@pytest.mark.parametrize(
    "seconds",
    [
        np.r_[np.arange(3000) * 60, 180_000 + np.arange(2000) * 300],
        np.arange(3000) // 10 * 300 + np.arange(3000) % 10,
    ],
    ids=["a change of rate", "bursts"],
)
def test_the_step_suits_most_of_the_time(seconds):
    log = read(pl.DataFrame({"time": at(seconds), "x": noise(len(seconds))}))
    assert log.schema.step == 5 * MINUTE
    assert log.timelines[0].observed.all()


def test_an_irregular_long_log_is_known_by_its_scales():
    which = np.random.default_rng(0).integers(2, size=1500)
    frame = samples.events().with_columns(
        what=np.array(["co2", "temp"])[which], x=np.array([600, 20])[which] + noise(1500)
    )
    assert np.nanmean(read(frame).timelines[0].values, axis=1) == pytest.approx([600, 20], abs=0.2)


def test_a_state_logged_when_it_changes_lasts():
    frame = samples.events().select(
        "time",
        sensor=pl.when(pl.int_range(1500) % 50 == 0).then(pl.lit("window")).otherwise(pl.lit("temp")),
        value=pl.when(pl.int_range(1500) % 50 == 0)
        .then(pl.int_range(1500) // 50 % 2)
        .otherwise(pl.Series(noise(1500))),
    )
    assert set(values(read(frame), "window")) == {0, 1}


def test_infinity_and_the_largest_float_are_missing():
    x = np.r_[np.inf, -1.7976931348623157e308, np.nan, noise(97)]
    np.testing.assert_array_equal(
        values(read(pl.DataFrame({"time": clock(100), "x": x})), "x"), np.r_[[np.nan] * 3, x[3:]]
    )


def test_a_gap_is_not_quiet():
    log = read(samples.wide()[np.r_[:100, 101:500, 900:1500]])
    assert np.flatnonzero(~log.timelines[0].observed).tolist() == [100, *range(500, 900)]
    assert np.isnan(log.timelines[0].values[:, 100]).all()


@pytest.mark.parametrize("start", [datetime(2024, 3, 29), datetime(2024, 10, 25)])
@pytest.mark.parametrize("seconds", [600, 3600])
@pytest.mark.parametrize("form", ["offsets", "naive", "reversed", "epoch"])
def test_daylight_saving(start, seconds, form):
    local = clock(500, seconds, start).dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris")
    wall = local.dt.replace_time_zone(None)
    time = {"offsets": local.dt.to_string("%FT%T%:z"), "epoch": local.dt.epoch("s")}.get(form, wall)
    frame = pl.DataFrame({"time": time, "x": noise(500)})
    tz = None if form == "offsets" else "europe/paris"
    frame = frame.reverse() if form == "reversed" else frame
    (timeline,) = read(frame, tz=tz).timelines
    np.testing.assert_array_equal(timeline.clock, wall.dt.epoch("us"))
    np.testing.assert_array_equal(timeline.values[0], noise(500))
    days = (
        wall.to_frame()
        .with_columns(x=noise(500))
        .group_by(wall.dt.date(), maintain_order=True)
        .agg(pl.mean("x"))
    )
    np.testing.assert_allclose(values(read(frame, tz=tz, step="1d"), "x"), days["x"])


def test_day_and_month_by_the_steadier_clock_or_not_at_all():
    frame = samples.wide(144 * 5)
    for pattern in ("%d/%m/%Y %T", "%m/%d/%Y %T"):
        assert_same(read(frame.with_columns(pl.col("time").dt.to_string(pattern))), read(frame))
    daily = samples.wide(9, 86400).with_columns(pl.col("time").dt.to_string("%d/%m/%Y"))
    with pytest.raises(InputError, match="--time-format dayfirst"):
        read(daily)
    for format in ("dayfirst", "%d/%m/%Y"):
        log = read(daily, time_format=format)
        assert log.schema.step == DAY
        assert read(daily.head(1), log.schema).timelines[0].clock[0] == log.timelines[0].clock[0]


def test_long_equals_wide():
    wide, long = read(samples.wide(600).select("time", "room_people", "room_temp")), samples.long()
    assert_same(read(long), wide)
    assert_same(read(long.rename({"sensor": "a", "value": "b"})), wide)
    assert_same(
        read(long.with_columns(unit=pl.col("sensor").str.len_chars()), channel="sensor", value="value"), wide
    )
    numbered = long.with_columns(sensor=(pl.col("sensor") == "room_temp") * 2.0 + 7)
    assert list(kinds(read(numbered))) == ["sensor 7", "sensor 9"]
    assert_same(read(long, wide.schema), wide)
    assert_same(read(samples.wide(600).drop("door", "mode"), read(long).schema), wide)
    assert_same(read(long.partition_by("sensor")), wide)


def test_a_long_log_may_mix_numbers_and_words():
    long = samples.wide().cast(pl.String).unpivot(index="time", variable_name="entity_id", value_name="state")
    log = read(long)
    for name, kind in kinds(read(samples.wide())).items():
        assert kinds(log)[name] == kind
        np.testing.assert_array_equal(values(log, name), values(read(samples.wide()), name))


def test_devices_in_one_file_are_a_group_each():
    parts = [
        pl.DataFrame(
            {
                "time": at(np.arange(300) * 60 + 7 * n),
                "device": name,
                "temp": noise(300, n),
                "hum": noise(300, 5),
            }
        )
        for n, name in enumerate(["hall", "loft"])
    ]
    log = read(pl.concat(parts))
    assert [(c.name, c.group) for c in log.schema.channels] == [
        (f"{d} {x}", d) for d in ("hall", "loft") for x in ("temp", "hum")
    ]
    np.testing.assert_array_equal(values(log, "loft temp"), noise(300, 1))


def test_events_count_zero_when_quiet_and_nothing_in_a_long_silence():
    frame = samples.events().with_columns(pl.col("time") + pl.duration(days=9 * (pl.int_range(1500) >= 700)))
    log = read(frame)
    hours = (frame["time"] - START).dt.total_hours().to_numpy()
    door = np.bincount(hours, frame["what"] == "door")
    door[hours[699] + 1 : hours[700]] = np.nan
    assert log.schema.step == HOUR
    np.testing.assert_array_equal(values(log, "what door"), door)
    assert np.nansum(values(log, "events")) == np.nansum(values(read(frame.select("time")), "events")) == 1500


def test_a_busy_web_log_is_events_with_amounts():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "time": at(random.integers(5000, size=20_000)),
            "method": random.choice(["GET", "PUT"], 20_000),
            "bytes": random.integers(9000, size=20_000),
            "status": random.choice([200, 500], 20_000),
        }
    )
    log = read(frame)
    assert log.schema.step == MINUTE
    assert values(log, "status 500").sum() == (frame["status"] == 500).sum()
    assert values(log, "bytes").mean() == pytest.approx(4500, rel=0.05)


def test_intervals_become_shares_of_each_step():
    frame = samples.intervals()
    log = read(frame, step="1h")
    on = np.zeros((len(log.timelines[0]), 3600))
    for start, end in frame.filter(what="tap").select("start", "end").rows():
        on.flat[int((start - START).total_seconds()) : int((end - START).total_seconds())] = 1
    np.testing.assert_allclose(values(log, "what tap"), on.mean(axis=1))


def test_coordinates_become_places_and_never_show():
    frame = samples.phone()
    log = read(frame)
    place, distance, movement = log.timelines[0].values
    assert log.schema.channels[0].levels == ("place 1", "place 2", "place 3")
    assert place[[0, 12 * 12, -1]].tolist() == [0, 1, 2]
    np.testing.assert_allclose(distance[[0, 12 * 12, -1]], [0, 4.448, 7.316], atol=0.05)
    assert movement[9 * 12] == pytest.approx(4.448 * 12, abs=1)
    assert "48.8" not in f"{log.notes} {log.schema} {log.timelines}"
    joined = frame.select("time", gps=pl.format("{}, {}", "lat", "lon"))
    for other in (
        read(joined),
        read(frame.unpivot(index="time")),
        read(frame.rename({"lat": "y", "lon": "x"}), types={"y": "latitude", "x": "longitude"}),
    ):
        np.testing.assert_allclose(other.timelines[0].values, log.timelines[0].values)
    assert list(kinds(read(frame.with_columns(x=noise(len(frame))), ignore="lon"))) == ["x"]


def test_a_new_place_is_appended():
    frame = samples.phone()
    early = read(frame.head(288 * 3))
    assert early.schema.channels[0].levels == ("place 1", "place 2")
    assert values(read(frame.tail(12), early.schema), "place")[-1] == 2


def test_passing_through_makes_no_places():
    frame = samples.phone(1).with_columns(lon=pl.col("lon") + pl.int_range(288).clip(240, 280) * 0.02)
    assert len(read(frame).schema.channels[0].levels) == 3


def save(folder, **frames):
    for name, frame in frames.items():
        frame.write_csv(folder / f"{name}.csv")
    return [folder / f"{name}.csv" for name in frames]


def test_files_that_agree_are_stacked_and_overlaps_count_once(tmp_path):
    frame, events = samples.wide(), samples.events()
    later = frame.tail(900).select(reversed(frame.columns)).rename(str.upper)
    assert_same(read(save(tmp_path, a=frame.head(700), b=later, c=frame.clear())), read(frame))
    assert_same(read([events.head(1000), events.tail(1000)]), read(events))


def test_devices_are_joined_without_false_gaps_or_spikes(tmp_path):
    slow = pl.DataFrame(
        {"stamp": clock(250, 3600).dt.epoch("s"), "visits": noise(250).round() % 3 * 6, "wind": noise(250)}
    )
    paths = save(tmp_path, room=samples.wide(), street=slow)
    log = read(paths)
    assert [channel.group for channel in log.schema.channels] == ["room"] * 4 + ["street"] * 2
    np.testing.assert_allclose(values(log, "visits"), np.repeat(slow["visits"] / 6, 6))
    np.testing.assert_array_equal(values(log, "wind"), np.repeat(slow["wind"], 6))
    assert_same(read(paths[::-1], log.schema), log)


def test_like_devices_at_the_same_time_are_not_averaged(tmp_path):
    paths = save(tmp_path, hall=samples.wide(), loft=samples.wide(seed=1))
    log, people = read(paths), read(paths, by="file")
    np.testing.assert_array_equal(values(log, "loft room_temp"), samples.wide(seed=1)["room_temp"])
    np.testing.assert_array_equal(
        values(read(paths[1], log.schema), "loft room_temp"), values(log, "loft room_temp")
    )
    assert [timeline.entity for timeline in people.timelines] == ["hall", "loft"]
    np.testing.assert_array_equal(values(people, "room_temp", 1), values(log, "loft room_temp"))


def test_people_share_channels_and_keep_their_own_pace():
    fast = samples.wide().with_columns(who=pl.lit(2))
    slow = samples.wide(500, 1800).drop("door").with_columns(who=pl.lit(1))
    weather = pl.DataFrame({"time": clock(3000, 1800), "wind": noise(3000)})
    log = read([pl.concat([fast, slow], how="diagonal"), weather], by="who")
    assert [(timeline.entity, len(timeline)) for timeline in log.timelines] == [("1", 500), ("2", 500)]
    assert np.isnan(values(log, "door")).all()
    assert values(log, "room_people", 1).sum() == pytest.approx(fast["room_people"].sum())
    np.testing.assert_array_equal(values(log, "wind", 1), noise(3000)[:500])


def test_groups():
    frame = pl.DataFrame(
        {
            "time": clock(500),
            "a": noise(500),
            "b": noise(500) + noise(500, 1) / 3,
            "c": noise(500, 2),
            "d": noise(500, 3),
            "net_in": noise(500, 4),
            "net_out": noise(500, 5),
        }
    )
    assert [c.group for c in read(frame).schema.channels] == ["a", "a", "other", "other", "net", "net"]
    assert [c.group for c in read(frame, groups={"x": ["c", "net*"]}).schema.channels] == [
        "a",
        "a",
        "x",
        "d",
        "x",
        "x",
    ]


def test_a_schema_is_kept_and_only_appended_to(tmp_path):
    frame = samples.wide().with_columns(who=pl.lit("a"), row=pl.int_range(1500))
    logmark.save(read(frame, by="who", na="-999").schema, tmp_path / "schema")
    schema = logmark.load(tmp_path / "schema")
    later = pl.DataFrame(
        {
            "Who": "b",
            "Time": clock(6).dt.to_string("%-d %b %Y %H:%M"),
            "MODE": ["party", "None"] * 3,
            "Room temp": [-999, 0, 1, 0, 1, 0],
            "row": noise(6),
            "new": noise(6),
        }
    )
    log = read(later, schema)
    assert log.schema.channels[:3] == schema.channels[:3]
    assert list(kinds(log))[4:] == ["new"]
    assert values(log, "mode").tolist() == [3, 2] * 3
    np.testing.assert_array_equal(values(log, "room_temp"), [np.nan, 0, 1, 0, 1, 0])
    assert np.isnan(values(log, "door")).all()
    assert len(schema.channels) == 4
    with pytest.raises(InputError, match="none of the model's channels"):
        read(later.select("Who", "Time", "new"), schema)


def test_start_and_end():
    (timeline,) = read(samples.wide(), start="2024-03-05 12:00", end=date(2024, 3, 6)).timelines
    assert timeline.clock[[0, -1]].astype("M8[us]").tolist() == [
        datetime(2024, 3, 5, 12),
        datetime(2024, 3, 6, 23, 50),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "tim"}, "Did you mean 'time'"),
        ({"time": "mode"}, "--time-format"),
        ({"time_format": "soon"}, "--time-format"),
        ({"time_format": "%b %d %H:%M"}, "no year"),
        ({"tz": "Paris"}, "Europe/Paris"),
        ({"step": "7m"}, "divide a day"),
        ({"step": "0s"}, "divide a day"),
        ({"step": "5"}, "--step"),
        ({"by": "who"}, "--by file"),
        ({"channel": "what"}, "--channel"),
        ({"types": {"dor": "flag"}}, "Did you mean 'door'"),
        ({"types": {"door": "flg"}}, "Did you mean 'flag'"),
        ({"types": {"room_temp": "latitude"}}, "other coordinate"),
        ({"groups": {"x": "y*"}}, "--group"),
        ({"ignore": "*"}, "no usable channel"),
        ({"start": "2030-01-01"}, "--start"),
        ({"end": "01/02/2024"}, "--end.*day or the month"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        read(samples.wide(), **options)


def test_bad_logs():
    with pytest.raises(InputError, match=r"no time column.*--time"):
        read(samples.wide().drop("time"))
    with pytest.raises(InputError, match="too little data"):
        read(samples.wide(1))
    with pytest.raises(InputError, match="no usable channel"):
        read(samples.long().select("time", pl.col("sensor").str.len_chars() * 0))
    assert (
        len(
            read(
                samples.long().select("time", pl.col("sensor").str.len_chars() + pl.int_range(1200) // 900)
            ).schema.channels
        )
        == 1
    )
    with pytest.raises(LimitError, match="--step"):
        read(samples.wide(), step="1us")


@given(st.integers(0, 1000 * DAY))
def test_durations_come_back(micros):
    assert parse_duration(format_duration(micros)) == micros


def test_typed_times_and_durations():
    assert parse_duration("1.5 Hours") == parse_duration("1h30m") == 90 * MINUTE
    assert parse_time("Feb 8, 2013 6pm") == parse_time("2013-02-08T18:00-05:00") == datetime(2013, 2, 8, 18)


def day(number, hour=0, minute=0):
    return datetime(2024, 3, number, hour, minute)


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("start,end\n", []),
        ("Start;End\n2024-03-05 10:00;2024-03-05 12:05\n", [(day(5, 10), day(5, 12, 5))]),
        ("2024-03-05 10:00,2024-03-05 12:05\n", [(day(5, 10), day(5, 12, 5))]),
        ("when\n2024-03-05 10:04\n2024-03-06\n", [(day(5, 10), day(5, 10, 10)), (day(6), day(7))]),
        ("2024-03-05 10:04\n", [(day(5, 10), day(5, 10, 10))]),
        ("from,to\n05/03/2024,06/03/2024\n07/03/2024,\n", [(day(5), day(7)), (day(7), day(8))]),
        ("start,end\n03/05/2024,03/13/2024\n", [(day(5), day(14))]),
        ("start,end\n2024-03-05 00:00,2024-03-06 00:00\n", [(day(5), day(6))]),
        ("date,start,end\n2024-03-05,23:00,01:00\n", [(day(5, 23), day(6, 1))]),
        ("time\n2024-03-05T10:00:00Z\n", [(day(5, 11), day(5, 11, 10))]),
    ],
)
def test_events(text, spans, tmp_path):
    schema = read(samples.wide().with_columns(pl.col("time").dt.to_string("%d/%m/%Y %T+01:00"))).schema
    (tmp_path / "events.csv").write_text(text)
    events = read_events(tmp_path / "events.csv", schema)
    assert events.schema == {"start": pl.Datetime("us"), "end": pl.Datetime("us"), "entity": pl.String}
    assert events.select("start", "end").rows() == spans


def test_events_carry_their_entity_and_other_columns():
    schema = read(samples.wide().with_columns(who=7), by="who").schema
    frame = pl.DataFrame({"Verdict": ["keep"], "WHO": [7.0], "day": [date(2024, 3, 5)], "rank": [1]})
    assert read_events(frame, schema).to_dicts() == [
        {"start": day(5), "end": day(6), "entity": "7", "verdict": "keep", "rank": "1"}
    ]
    for columns, message in [
        ({"a": ["x"]}, "no column of times"),
        ({"start": ["2024-03-05", "2024-03-06", "soon"]}, "'soon' in row 3"),
        ({"start": ["2024-03-05 10:00"], "end": ["2024-03-05 09:00"]}, "ends before"),
        ({"start": ["05/03/2024"]}, "day or the month"),
    ]:
        with pytest.raises(InputError, match=message):
            read_events(pl.DataFrame(columns), schema)


@pytest.mark.parametrize(
    ("name", "shape", "step", "channels"),
    [
        ("bike-date-and-hour.csv", "wide", "1h", 10),
        ("calit2-long.csv", "long", "30m", 2),
        ("extrasensory-epoch.csv.gz", "wide", "1m", 223),
        ("kasteren-no-header.csv", "event", "1h", 23),
        ("occupancy-short-header.txt", "wide", "1m", 6),
        ("ordonez-intervals.txt", "interval", "5m", 15),
    ],
)
def test_published_logs(data, name, shape, step, channels):
    log = read(data / "raw-logs" / name)
    assert (log.schema.sources[0].shape, format_duration(log.schema.step), len(log.schema.channels)) == (
        shape,
        step,
        channels,
    )
    assert len("".join(log.notes)) < 800


def test_the_long_building_log_is_the_tidy_one(data):
    long, tidy = read(data / "raw-logs/calit2-long.csv"), read(data / "logs/building/calit2.csv.gz")
    np.testing.assert_array_equal(long.timelines[0].clock, tidy.timelines[0].clock)
    np.testing.assert_array_equal(long.timelines[0].values[::-1], tidy.timelines[0].values)


@pytest.mark.parametrize("name", ["from_other_devices", "signal"])
def test_a_count_that_is_named_like_a_key_is_a_channel(name):
    counts = np.random.default_rng(0).poisson(0.25, 500)
    frame = pl.DataFrame({"time": clock(500, 3600), name: counts, "likes": noise(500)})
    assert list(kinds(read(frame))) == [name, "likes"]

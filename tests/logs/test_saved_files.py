"""Logs in the forms that devices, programs and people give them."""

import json
import zipfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import logmark
from logmark._core.errors import InputError, LogmarkWarning
from logmark.logs import LogStream, ReadOptions, read_batches, read_events, read_log, read_table
from tests.logs.samples import START, assert_same, at, clock, events, kinds, values, wide

HOURS = clock(24 * 20, 3600).to_list()
READINGS = np.random.default_rng(0).normal(20, 3, len(HOURS)).round(1)


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        path = tmp_path / "log.txt"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return save


def starts(log):
    return log.timelines[0].clock.astype("M8[us]").tolist()


def assert_hourly(log, name="temp"):
    assert starts(log) == HOURS
    np.testing.assert_allclose(values(log, name), READINGS)


def rows(pattern):
    return [pattern.format(time, value) for time, value in zip(HOURS, READINGS, strict=True)]


def streamed(path, schema, size):
    lines, stream = path.read_text().splitlines(), LogStream(schema)
    chunks = [c for first in range(0, len(lines), size) for c in stream.feed(lines[first : first + size])[0]]
    return chunks + stream.close()[0], stream.schema


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("when;temp", "{:%Y%m%d%H};{}"),
        ("when;temp", "{:%a %b %d %Y %H:%M:%S} GMT+0100 (Central European Standard Time);{}"),
        ("when;temp", "{:%a %b %d %H:%M:%S} CET 2024;{}"),
        ("when;temp", "{0:%d.%m.%Y %H:%M} - {0:%d.%m.%Y %H}:59;{1}"),
        ("when;temp", "mardi {0.day} mars 2024 {0:%H:%M};{1}"),
        ("when;temp", "{0.day}. März 2024 {0:%H:%M} Uhr;{1}"),
        ("when;temp", "{0.day} de marzo de 2024 {0:%H:%M};{1}"),
        ("date;time;temp", "{0:%Y-%m-%d};{0:%I%p};{1}"),
        ("Fecha;Hora;temp", "{0:%d/%m/%Y};{0.hour};{1}"),
        ("#YY MM DD hh mm temp", "{:%Y %m %d %H %M} {}"),
        ("_start,_stop,_time,temp", "2024-01-01,2025-01-01,{},{}"),
        ("Made on,2024-05-01 10:00\nwhen,temp", "{},{}"),
        ("2024-05-01 10:00,by me\nwhen,temp", "{},{}"),
        ("TOA5,site,CR1000,1234,Std.32\nwhen,temp\nTS,Deg C", "{},{}"),
        ("when,temp", "{},{}kg"),
        ("Дата;Ч;temp", "{0:%d.%m.%Y};{0.hour};{1}"),
        ('"Title: x"\n"Date Time, GMT-05:00",temp', "{},{}"),
        ("#Software: IIS\n#Fields: date time temp", "{} {}"),
        ("# date time temp", "{} {}"),
        ("", "{} temp={} site=a"),
    ],
)
def test_spellings_and_headers(saved, header, pattern):
    assert_hourly(read_log(saved(header, *rows(pattern))))


def test_commas_in_a_last_column_of_notes(saved):
    lines = [line + (",tired, cold" if row % 5 == 0 else ",") for row, line in enumerate(rows("{},{}"))]
    assert read_table(saved("when,temp,notes", *lines))["notes"].count() == len(HOURS) // 5


def test_a_date_written_once_a_day(saved):
    lines = [line if ",00:00" in line else line[10:] for line in rows("{0:%Y-%m-%d},{0:%H:%M},{1}")]
    assert_hourly(read_log(saved("date,time,temp", *lines)))


def test_a_column_for_each_hour(saved):
    days = [
        f"{day:%F}," + ",".join(map(str, [*own, own.sum()]))
        for day, own in zip(HOURS[::24], READINGS.reshape(-1, 24), strict=True)
    ]
    log = read_log(saved("Date," + "".join(f"{hour}:00," for hour in range(24)) + "Total", *days))
    assert_hourly(log, "value")
    assert len(log.schema.channels) == 1


def test_a_column_for_each_date(saved):
    header = "Country," + ",".join(f"{day:%m/%d/%y}" for day in HOURS[::24])
    log = read_log(
        saved(
            header, *(f"{c}," + ",".join(map(str, READINGS[n::24])) for n, c in enumerate(["Peru", "Chad"]))
        )
    )
    np.testing.assert_array_equal(values(log, "Chad"), READINGS[1::24])


def test_numbered_half_hours(saved):
    time = clock(480, 1800).to_list()
    log = read_log(
        saved("date,period,mw", *(f"{t:%F},{n % 48 + 1},{READINGS[n]}" for n, t in enumerate(time)))
    )
    assert starts(log) == time


def test_readings_behind_a_level_stay_readings(saved):
    assert_hourly(read_log(saved(*rows("{} | INFO | {}"))), "column 3")


def test_hours_and_minutes_and_traces(saved):
    cells = ["7h 30min,0.5", "6h 15min,0", "45min,0", "8h,0", "7h 0min,T"] * 20
    log = read_log(
        saved("when,sleep,rain", *(f"{time},{cell}" for time, cell in zip(HOURS, cells, strict=False)))
    )
    np.testing.assert_array_equal(
        log.timelines[0].values[:, :5], [[7.5, 6.25, 0.75, 8, 7], [0.5, 0, 0, 0, np.nan]]
    )


def test_telephone_numbers_are_no_amounts():
    calls = events().with_columns(number=447_700_900_000 + np.random.default_rng(0).integers(30, size=1500))
    assert "number" not in kinds(read_log(calls))


def test_repeated_headers_are_no_rows(saved):
    lines = rows("{},{},here")
    log = read_log(saved("when,temp,site", *lines[:99], "when,temp,site", *lines[99:]))
    assert_hourly(log)
    assert log.notes[3:] == ["Left out: site (constant)."]


def test_a_second_table_is_not_mixed_in(saved):
    log = read_log(saved("when,temp", *rows("{},{}"), "", "Sleep", "start,minutes", *rows("{},420")))
    assert_hourly(log)
    assert "only the first table" in log.notes[-1]


def test_zip_archives(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.zip", "w") as archive:
        archive.writestr("export/log.csv", "\n".join(["when,temp", *rows("{},{}")]))
    assert_hourly(read_log(tmp_path / "log.zip"))
    with zipfile.ZipFile(tmp_path / "log.zip", "a") as archive:
        archive.writestr("other.csv", "a,b")
    with pytest.raises(InputError, match="Unzip"):
        read_table(tmp_path / "log.zip")


TEXT_TIMES = list(map(str, HOURS))
PAIRS = list(zip(TEXT_TIMES, READINGS, strict=True))
SERIES = [{"metric": {"job": "j", "room": room}, "values": PAIRS} for room in ("temp", "other")]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        {"count": 1, "links": [{"a": 1}], "data": [{"time": time, "temp": value} for time, value in PAIRS]},
        {"units": {"temp": "C"}, "hourly": {"time": TEXT_TIMES, "temp": list(READINGS)}},
        {"meta": {"a": 1}, "series": {time: {"temp": value} for time, value in PAIRS}},
        {"status": "success", "data": {"result": SERIES}},
    ],
)
def test_the_table_in_a_json_document(saved, document, indent):
    assert_hourly(read_log(saved(json.dumps(document, indent=indent))))


@pytest.mark.parametrize("form", ["lines", "document"])
def test_geojson_has_the_longitude_first(saved, form):
    points = [
        {"time": time, "geometry": {"coordinates": [120.5, 60.5 + (row > 400)]}}
        for row, time in enumerate(TEXT_TIMES)
    ]
    log = read_log(saved(*map(json.dumps, points if form == "lines" else [{"features": points}])))
    assert values(log, "distance from usual place")[-1] == pytest.approx(111.2, abs=0.1)


def test_a_gpx_track(saved):
    points = rows(
        '<trkpt lat="48.8" lon="2.3"><time>{}</time><extensions><x:temp>{}</x:temp></extensions></trkpt>'
    )
    opening = '<?xml version="1.0"?><gpx xmlns="a" xmlns:x="b"><trk><name>run</name><trkseg>'
    assert_hourly(read_log(saved(opening, *points, "</trkseg></trk></gpx>")))
    with pytest.raises(InputError, match="not valid XML"):
        read_log(saved(opening, *points))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "time"}, "is the time"),
        ({"types": {"mode": "flag"}}, "no flag"),
        ({"end": "2024-03"}, "--end"),
    ],
)
def test_options_that_cannot_apply(options, message):
    with pytest.raises(InputError, match=message):
        read_log(wide(), ReadOptions(**options))


def test_units_that_change_with_size_are_converted(saved):
    table = read_table(
        saved("a,b,c,d", "800 MiB,20 ms,900,300 K", "1.5 GiB,2 s,1.2 K,290 K", "9 MiB,3 ms,2 Mil,1 K")
    )
    assert table.rows() == [(800, 20, 900, 300), (1536, 2000, 1200, 290), (9, 3, 2e6, 1)]


def test_later_data_is_converted_to_the_first_unit(saved):
    schema = read_log(saved("when,wait", *rows("{},{} ms"))).schema
    later = saved("when,wait", *rows("{},{} s"))
    np.testing.assert_allclose(values(read_log(later, schema=schema), "wait"), READINGS * 1000)
    np.testing.assert_allclose(streamed(later, schema, 100)[0][0].values[0, :5], READINGS[:5] * 1000)


def test_a_lone_thousand_in_a_stream_is_a_thousand(saved):
    stream = LogStream(read_log(saved("when,hits", *rows("{},{}"))).schema)
    chunks = stream.feed(["when,hits", "2024-04-01 00:00,1.2 K"])[0] + stream.close()[0]
    assert chunks[0].values.tolist() == [[1200]]


def test_each_channel_of_a_long_log_has_its_own_unit(saved):
    log = read_log(saved("when,sensor,value", *rows("{0},temp,{1} kW\n{0},fan,{1} W")))
    assert_hourly(log)
    assert_hourly(log, "fan")


@pytest.mark.filterwarnings("ignore::logmark._core.errors.LogmarkWarning")
@pytest.mark.parametrize("first", ["inf", "about 2", "\uff12\uff0e\uff15", "High"])
def test_an_odd_first_number_makes_no_header(saved, first):
    table = read_table(
        saved("size,label", f"{first},warm", *(f"{n}.5,{['warm', 'cold'][n % 2]}" for n in range(99)))
    )
    assert (table.columns, len(table)) == (["size", "label"], 100)


def test_batches_keep_the_first_spelling(saved):
    path = saved("n,label", *["1,idle", "2,busy"] * 100_000, "3,IDLE", "4,idle.")
    with pytest.warns(LogmarkWarning, match="as 'idle'"):
        assert set(pl.concat(read_batches(path))["label"]) == {"idle", "busy"}


def test_bounds_are_numbers_only_among_numbers(saved):
    table = read_table(
        saved("a,b", *(f"{n if n % 3 else '<1'},{'<=50K' if n % 2 else '>50K'}" for n in range(60)))
    )
    assert table.head(2).rows() == [(1, ">50K"), (1, "<=50K")]


def test_a_repeated_mark_for_no_reading_is_missing():
    temp = np.where(np.arange(len(HOURS)) % 100 == 7, -999, READINGS)
    log = read_log(pl.DataFrame({"time": HOURS, "temp": temp}))
    np.testing.assert_array_equal(values(log, "temp"), np.where(temp < 0, np.nan, temp))
    assert log.schema.na == ("-999",)
    assert not read_log(pl.DataFrame({"time": HOURS, "flow": np.minimum(temp, READINGS * -30)})).schema.na


def test_a_diary(saved):
    lines = [
        f"{START + timedelta(day):%F},{['23:30', '0:15'][day % 2]},{['7:45', '6:30'][day % 2]},"
        f"{120 + day % 9}/{80 - day % 4},{'x' * (day % 5 == 0)}"
        for day in range(30)
    ]
    path = saved("Date,Bedtime,Duration,BP,Wine", *lines)
    log = read_log(path)
    assert list(kinds(log)) == ["Bedtime", "Duration", "BP upper", "BP lower", "Wine"]
    assert log.timelines[0].values[:, :2].T.tolist() == [[23.5, 7.75, 120, 80, 1], [24.25, 6.5, 121, 79, 0]]
    assert_same(read_log(path, schema=log.schema), log)
    chunks = streamed(path, log.schema, 4)[0]
    np.testing.assert_array_equal(np.hstack([chunk.values for chunk in chunks]), log.timelines[0].values)


def test_another_clock_is_no_channel(saved):
    log = read_log(saved("when,local,temp", *rows("{0},{0:%H}:30,{1}")))
    assert list(kinds(log)) == ["temp"]


@pytest.mark.parametrize(("quiet", "fired"), [("0", "1"), ("false", "true"), ("", "x"), ("", "1")])
def test_a_constant_becomes_a_channel_once_it_varies(saved, quiet, fired):
    schema = read_log(saved("when,temp,alarm", *rows("{},{}," + quiet))).schema
    assert len(schema.channels) == 1
    later = saved(
        "when,temp,alarm", *(row + (fired if n == 300 else quiet) for n, row in enumerate(rows("{},{},")))
    )
    assert np.flatnonzero(values(read_log(later, schema=schema), "alarm")).tolist() == [300]
    assert "no routine for alarm" in LogStream(schema).feed(later.read_text().splitlines())[1][0]
    chunks, grown = streamed(later, schema, 30)
    assert [(channel.name, channel.kind) for channel in grown.channels[1:]] == [("alarm", "flag")]
    assert sum(np.nansum(chunk.values[1:]) for chunk in chunks) == 1


def test_a_model_says_that_it_has_no_routine_for_a_former_constant():
    quiet = wide().with_columns(alarm=0)
    later = quiet.with_columns(alarm=(pl.int_range(pl.len()) == 900).cast(int))
    notes = logmark.find(later, model=logmark.find(quiet).model).notes
    assert any("no routine for alarm" in note for note in notes)


@pytest.mark.parametrize("weekday", range(7))
def test_weeks_begin_on_the_logs_own_day(weekday):
    time = clock(40, 7 * 86_400, START + timedelta(weekday))
    log = read_log(pl.DataFrame({"time": time, "temp": READINGS[:40]}), ReadOptions(tz="Asia/Tokyo"))
    assert starts(log) == time.to_list()
    label = read_events(pl.DataFrame({"time": [time[3] + timedelta(hours=30)]}), log.schema)
    assert label.row(0)[:2] == (time[3], time[4])


def test_weeks_of_a_finer_log_begin_on_monday():
    log = read_log(pl.DataFrame({"time": HOURS, "temp": READINGS})[50:], ReadOptions(step="7d"))
    assert starts(log) == HOURS[::168]
    assert values(log, "temp")[1] == pytest.approx(READINGS[168:336].mean())


@pytest.mark.parametrize("pattern", ["%Y-%m", "%b %Y", "%m/%Y", "%Y-%m-28"])
def test_months_are_the_calendars(saved, pattern):
    months = [datetime(2015 + n // 12, n % 12 + 1, 1) for n in range(90)]
    log = read_log(
        saved("month,temp", *(f"{month:{pattern}},{READINGS[n]}" for n, month in enumerate(months)))
    )
    assert starts(log) == months
    np.testing.assert_array_equal(values(log, "temp"), READINGS[:90])


@pytest.mark.parametrize("months", [3, 12])
def test_quarters_and_years(months):
    time = [datetime(1950 + n // 12, n % 12 + 1, 1) for n in range(0, 60 * months, months)]
    assert starts(read_log(pl.DataFrame({"time": time, "temp": READINGS[:60]}))) == time


def test_iso_weeks(saved):
    mondays = clock(60, 7 * 86_400).to_list()
    assert starts(read_log(saved("week,a", *(f"{d:%G-W%V},{d.day}.5" for d in mondays)))) == mondays


@pytest.mark.parametrize(
    ("pattern", "counted"),
    [
        (
            '10.0.0.1 - - [{0:%d/%b/%Y:%H:%M:%S} +0100] "GET /a?n={1} HTTP/1.1" {3} {1} "-" "a, b"',
            "status 500",
        ),
        ("{0:%F %T},120 - app - {2} - job {1} done, at last\n  File x, line 3", "level ERROR"),
        ("[{0:%FT%T}Z] [{2}] job {1} done", "level ERROR"),
        ('time={0:%FT%T}Z level={2} msg="job {1} done"', "level ERROR"),
    ],
)
def test_a_programs_own_log(saved, pattern, counted):
    failed = np.random.default_rng(1).random(1500) < 0.1
    lines = [
        pattern.format(time, n * 7919 % 1000, *(("ERROR", 500) if failed[n] else ("INFO", 200)))
        for n, time in enumerate(events()["time"])
    ]
    path = saved(*lines)
    log = read_log(path)
    assert (values(log, "events").sum(), values(log, counted).sum()) == (1500, failed.sum())
    chunks = streamed(path, log.schema, 500)[0]
    np.testing.assert_allclose(np.hstack([chunk.values for chunk in chunks]), log.timelines[0].values)


def test_transactions_are_events_whatever_the_balance_does():
    random = np.random.default_rng(0)
    amounts = -random.lognormal(3, 1, 700).round(2)
    frame = pl.DataFrame(
        {
            "date": at(np.sort(random.integers(200, size=700)) * 86_400),
            "shop": [f"shop {n}" for n in random.integers(300, size=700)],
            "amount": amounts,
            "balance": amounts.cumsum(),
        }
    )
    assert np.nansum(values(read_log(frame), "events")) == 700


def test_events_that_say_on_are_counted():
    frame = events().with_columns(state=pl.Series(["on", "off", "off"] * 500))
    assert values(read_log(frame), "state").sum() == 500


def test_a_state_logged_on_change_is_weighed_by_time():
    opened = np.random.default_rng(0).choice(len(HOURS) - 1, 60, replace=False) * 3600
    door = pl.DataFrame(
        {"time": at([*opened, *opened + 360]), "entity": "door", "state": ["on"] * 60 + ["off"] * 60}
    )
    temp = pl.DataFrame({"time": HOURS, "entity": "temp", "state": READINGS.astype(str)})
    log = read_log(pl.concat([door, temp]), ReadOptions(step="1h"))
    np.testing.assert_allclose(values(log, "door")[opened // 3600], 0.1)


def test_a_unit_that_varies_makes_a_log_long():
    frame = events().select(
        start="time",
        end=pl.col("time") + timedelta(seconds=5),
        type="what",
        unit=pl.col("what") + "s",
        value=pl.col("what").str.len_chars() + pl.int_range(pl.len()) % 7 / 10,
    )
    assert list(kinds(read_log(frame))) == ["door", "fridge", "tap"]


def test_large_files_give_the_same_values(tmp_path):
    numbers = np.random.default_rng(0).normal(size=(6, 60_000)).round(3)
    time = np.datetime64("2024-01-01", "us") + np.arange(60_000) * np.timedelta64(1, "m")
    frame = pl.DataFrame({"time": time, **dict(zip("abcdef", numbers, strict=True))})
    for table in (frame, frame.unpivot(index="time").sort("time")):
        table.write_csv(tmp_path / "log.csv")
        np.testing.assert_array_equal(read_log(tmp_path / "log.csv").timelines[0].values, numbers)


@pytest.mark.parametrize("head", ['{"rows": [', '{"about": "a } in text",\n"rows": ['])
def test_a_document_with_a_record_on_each_line_keeps_the_first_and_the_last(tmp_path, head):
    records = [f'{{"time": "2024-01-01T{hour:02}:00", "temp": {hour * 3 % 7}.5}}' for hour in range(24)]
    (tmp_path / "a.json").write_text(head + ",\n".join(records) + "]}")
    assert values(read_log(tmp_path / "a.json"), "temp").tolist() == [
        hour * 3 % 7 + 0.5 for hour in range(24)
    ]

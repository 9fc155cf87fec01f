import json
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import logmark
from logmark._core.errors import InputError
from logmark._core.persistence.migrations import migration_from
from logmark._core.persistence.registry import Record
from logmark.logs import LogStream, ReadOptions, read_log
from logmark.logs.formats.known_formats import LINE_FORMATS
from tests.logs import samples
from tests.logs.samples import assert_chunks, run


def jittered():
    random = np.random.default_rng(0)
    seconds = np.arange(400) * 600 + random.uniform(-100, 100, 400).round()
    slow = pl.when(pl.int_range(400) % 6 == 0).then(pl.Series(random.normal(size=400)))
    frame = samples.wide(400).with_columns(
        samples.at(seconds), slow=slow, meter=pl.col("room_people").cum_sum()
    )
    return frame.filter(~pl.int_range(400).is_between(300, 330))


def autumn(seconds):
    frame = samples.wide(400, seconds, start=datetime(2024, 10, 25))
    return frame.with_columns(pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris"))


def people():
    parts = [samples.wide(200, seed=seed).with_columns(who=pl.lit(f"00{seed}")) for seed in range(2)]
    return pl.concat(parts).sort("time")


def silent():
    frame = samples.events(400)
    return frame.with_columns(pl.col("time") + pl.duration(days=5 * (pl.int_range(400) > 300)))


def naive(frame):
    return frame.with_columns(pl.col("time").dt.replace_time_zone(None))


CASES = {
    "wide": (lambda: samples.wide(400), {}),
    "longer step": (lambda: samples.wide(400), {"step": "2h"}),
    "jitter, totals and a slow column": (jittered, {}),
    "long": (lambda: samples.long(200), {}),
    "events": (silent, {}),
    "intervals": (lambda: samples.intervals(400), {}),
    "places": (lambda: samples.phone(2), {}),
    "people": (people, {"by": "who"}),
    "offsets": (lambda: autumn(600), {}),
    "zone": (lambda: naive(autumn(600)), {"tz": "Europe/Paris"}),
    "zone, hourly": (lambda: naive(autumn(3600)), {"tz": "Europe/Paris"}),
}


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize("case", CASES)
def test_any_cut_gives_what_read_log_gives(case, form, tmp_path):
    make, options = CASES[case]
    frame, path = make(), tmp_path / "log"
    frame.head(len(frame) // 2).write_csv(path)
    schema = read_log(path, ReadOptions(**options)).schema
    (frame.write_csv if form == "csv" else frame.write_ndjson)(path)
    sizes = (1, 1, 2, 47) if form == "csv" else (101, 3)
    chunks, messages = run(LogStream(schema), path.read_text().splitlines(True), sizes, tmp_path / "stream")
    assert messages == []
    assert_chunks(chunks, read_log(path, schema=schema))


@pytest.fixture(scope="module")
def clean():
    frame = samples.wide(300)
    return read_log(frame), frame.write_csv(datetime_format="%F %T").splitlines()


@pytest.mark.parametrize("sizes", [(1000,), (1, 1, 1, 98)])
@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("garbage", "no readable time"),
        ("2024-03-04 16:40:00,1,2,true,calm,more", "6 fields, not 5"),
        ("yesterday,1,2,true,calm", "no readable time"),
        ("2024-03-04 01:00:00,1,2,true,calm", "older than"),
        ("2024-03-04 23:00:00,1,2,true,calm", "far ahead"),
        ("2099-01-01 00:00:00,1,2,true,calm", "far ahead"),
    ],
)
def test_a_bad_line_is_reported_and_costs_nothing_else(clean, line, why, sizes):
    log, lines = clean
    chunks, messages = run(LogStream(log.schema), [*lines[:101], line, *lines[101:]], sizes)
    assert len(messages) == 1
    assert "line 102" in messages[0]
    assert why in messages[0]
    assert_chunks(chunks, log)


@pytest.mark.parametrize("where", [slice(1, 1), slice(50, 50), slice(999, 999)])
def test_a_stray_time_first_last_or_in_between(clean, where):
    log, lines = clean[0], list(clean[1])
    lines[where] = ["2099-01-01 00:00:00,1,2,true,calm"] * (3 if where.start == 50 else 1)
    chunks, messages = run(LogStream(log.schema), lines, (7,))
    assert all("far ahead" in message for message in messages)
    assert_chunks(chunks, log)


def test_a_true_leap_is_not_filled_in(clean):
    log, lines = clean
    chunks, messages = run(
        LogStream(log.schema), lines[:100] + [line.replace("2024", "2124", 1) for line in lines[100:]]
    )
    assert [len(chunk) for chunk in chunks] == [99, 200, 1]
    assert "leapt" in messages[0]


def test_broken_json_and_missing_keys(clean):
    log, _ = clean
    lines = samples.wide(300).write_ndjson().splitlines()
    lines[20:20] = ['{"time": oops}', "[1]", '{"room_temp": 1}', ""]
    for sizes in [(1000,), (20, 1, 1, 1, 1, 500)]:
        chunks, messages = run(LogStream(log.schema), lines, sizes)
        assert [message.split(":")[0] for message in messages] == [f"Skipped line {n}" for n in (21, 22, 23)]
        assert_chunks(chunks, log)


def test_new_levels_and_columns_are_appended(clean):
    frame = samples.wide(300).with_columns(
        pl.col("mode").replace("None", "party"), extra=pl.col("room_temp") ** 2
    )
    stream = LogStream(clean[0].schema)
    chunks, _ = run(stream, [json.dumps(row, default=str) for row in frame.to_dicts()], (20,))
    assert chunks[-1].channels[3].levels == ("calm", "very busy", "None", "party")
    assert chunks[-1].channels[4].name == "extra"
    assert chunks[-1].values[4, -1] == frame["extra"][-1]


def test_saved_state_does_not_grow(clean, tmp_path):
    lines, stream, sizes = samples.wide(6000).write_csv().splitlines(), LogStream(clean[0].schema), []
    for start in range(0, 6000, 1000):
        stream.feed(lines[start : start + 1000])
        logmark.save(stream, tmp_path / "stream")
        sizes.append((tmp_path / "stream").stat().st_size)
    assert max(sizes) < 1.05 * sizes[0]


def test_titles_and_a_repeated_header_are_passed_over(clean):
    log, lines = clean
    chunks, messages = run(
        LogStream(log.schema), ["Export", "", *lines[:50], lines[0], *lines[50:]], (1, 1, 1, 400)
    )
    assert messages == []
    assert_chunks(chunks, log)


def test_lines_of_another_log_are_refused(clean):
    with pytest.raises(InputError, match="header like the model's"):
        run(LogStream(clean[0].schema), ["a,b,c"] + ["1,2,3"] * 100)


@pytest.mark.parametrize(
    ("saved", "name"),
    [
        ({"json": True}, "json lines"),
        ({"style": "access"}, "access log"),
        ({"style": "messages"}, "message log"),
        ({"style": "pairs"}, "logfmt"),
    ],
)
def test_a_format_1_checkpoint_names_a_known_format(saved, name):
    fields = {"json": False, "layout": None, "header": "", "native": [], "style": None} | saved
    found, settings = migration_from(1)(Record("logs.Lines", fields))
    assert LINE_FORMATS[found](**settings).name == name

"""Made-up messages in each layout of syslog, the journal and Apache's error log."""

import json
import os
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from logmark._core.errors import InputError
from logmark.logs import LogStream, ReadOptions, Schema, read_log
from logmark.logs.parsing.datetimes import as_datetime
from tests.logs.exports.checks import texts, total

LAYOUTS = {
    "classic": "{t:%b} {t.day:2} {t:%H:%M:%S} box sshd[{n}]: {said}",
    "no host": "{t:%b %d %H:%M:%S} sshd[{n}]: {said}",
    "in colour": "{t:%b %d %H:%M:%S} box sshd[{n}]: \x1b[1;32m{said}\x1b[0m",
    "macOS": "{t:%b %d %H:%M:%S} box sshd[{n}] <Notice>: {said}",
    "iso": "{t:%Y-%m-%dT%H:%M:%S}+0100 box sshd[{n}]: {said}\n    and a second line",
    "full": "{t:%a %Y-%m-%d %H:%M:%S} CET box sshd[{n}]: {said}",
    "rfc5424": '<{pri}>1 {t:%Y-%m-%dT%H:%M:%S}.003Z box sshd {n} - [a@1 b="c\\"] d"][e@1] {said}',
    "apache": "[{t:%a %b %d %H:%M:%S.%f %Y}] [sshd:{level}] [pid {n}:tid 4] [client ::1:80] {said}",
    "json": '{{"__REALTIME_TIMESTAMP":"{us}","PRIORITY":"{code}","_COMM":"sshd","MESSAGE":"{said}"}}',
}


def written(folder, layout, start=None):
    start = start or datetime(2023, 12, 25)
    lines = [] if layout == "json" else ["-- Boot 1f --"]
    for n, second in enumerate(np.cumsum(np.random.default_rng(0).integers(1, 4000, 600)).tolist()):
        t, bad = start + timedelta(seconds=second), n % 10 == 0
        said, code, level = (f"timed out after {n} ms", 3, "error") if bad else (f"job {n} done", 6, "info")
        us = int(t.replace(tzinfo=UTC).timestamp()) * 10**6
        lines.append(
            LAYOUTS[layout].format(t=t, n=n, said=said, code=code, pri=32 + code, level=level, us=us)
        )
    (path := folder / "server.log").write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_message_counts_in_a_file_and_in_a_stream(tmp_path, layout):
    path = written(tmp_path, layout, datetime.now().replace(microsecond=0) - timedelta(days=30))
    log = read_log(path)
    assert total(log, "messages") == total(log, "program sshd") == 600
    assert texts(log).count("timed out after # ms") == 60
    assert not any("timed out" in channel.name for channel in log.schema.channels)
    if layout in ("rfc5424", "apache", "json"):
        assert total(log, "level error") == 60
    stream, lines = LogStream(log.schema), path.read_text().splitlines()
    chunks = stream.feed(lines[:300])[0] + stream.feed(lines[300:])[0] + stream.close()[0]
    assert chunks[0].first == log.timelines[0].first
    np.testing.assert_allclose(np.hstack([chunk.values for chunk in chunks]), log.timelines[0].values)


def years(log):
    return [as_datetime(time).year for time in log.timelines[0].clock[[0, -1]]]


@pytest.mark.parametrize(
    ("start", "changed", "expected"),
    [
        (datetime(2023, 12, 25), datetime(2024, 1, 9), [2023, 2024]),
        (datetime(2023, 12, 25), datetime(2024, 1, 2), [2022, 2023]),
        (datetime(2024, 2, 25), datetime(2026, 6, 1), [2024, 2024]),  # it has a leap day
    ],
)
def test_the_year_comes_from_the_files_date(tmp_path, start, changed, expected):
    os.utime(path := written(tmp_path, "classic", start), (changed.timestamp(),) * 2)
    log = read_log(path)
    assert years(log) == expected
    assert any(f"start in {expected[0]}" in note and "--year" in note for note in log.notes)


def test_the_year_can_be_given(tmp_path):
    path = written(tmp_path, "classic")
    assert years(read_log(path, ReadOptions(year=2011))) == [2011, 2012]
    with pytest.raises(InputError, match="such as 2024"):
        read_log(path, ReadOptions(year=24))


def test_a_model_of_a_programs_own_log_keeps_its_channels(tmp_path):
    path = written(tmp_path, "iso")
    path.write_text(path.read_text().replace("sshd", "INFO sshd"))
    schema = read_log(path).schema
    assert total(read_log(written(tmp_path, "iso"), schema=schema), "events") == 600


def test_colours_in_a_programs_own_log_are_dropped(tmp_path):
    said = ("ERROR\x1b[0m it failed", "INFO\x1b[0m all is well", "INFO\x1b[0m done")
    lines = [f"\x1b[2m2024-01-01 {n // 3:02}:{n % 7}0:00 \x1b[31m{said[n % 3]}" for n in range(60)]
    (tmp_path / "app.log").write_text("\n".join(lines).replace(":60:", ":59:"))
    assert total(read_log(tmp_path / "app.log"), "message it failed") == 20


def test_a_binary_message_in_the_journal_still_counts(tmp_path):
    path = written(tmp_path, "json")
    entry = json.loads(path.read_text().splitlines()[-1]) | {"MESSAGE": [27, 91]}
    path.write_text(path.read_text() + json.dumps(entry))
    assert total(read_log(path), "messages") == 601


@pytest.mark.parametrize("share", [1, 2])
@pytest.mark.parametrize(
    "form", [list, lambda said: [list(said), "twice"], lambda said: [said.decode(), "twice"]]
)
def test_a_message_that_the_journal_gives_as_a_list_is_text(tmp_path, form, share):
    entries = list(map(json.loads, written(tmp_path, "json").read_text().splitlines()))
    for entry in entries[::share]:
        entry["MESSAGE"] = form(f"\x1b[31m{entry['MESSAGE']} é\x1b[0m".encode())
    (tmp_path / "journal").write_text("\n".join(map(json.dumps, entries)))
    assert texts(read_log(tmp_path / "journal")).count("timed out after # ms é") == 60


@pytest.mark.parametrize(
    ("before", "short"),
    [
        ("[main] org.example.payments.gateway.internal.connections.RetryingClient:", "RetryingClient: "),
        ("4021 --- [nio-8080-exec-1] c.e.payments.gateway.RetryingClient      :", "RetryingClient: "),
        ("shop.services.payments.gateway.connections.retrying_client -", "retrying_client: "),
        ("shop::services::payments::gateway::connections::client:", "client: "),
        ("shop.client:", "shop.client: "),
    ],
)
def test_a_long_logger_leaves_room_for_the_message(tmp_path, before, short):
    said = ("the call failed", "the call went well", "the call went well")
    lines = [f"2024-01-01 {n // 3:02}:{n % 6}0:00 INFO {before} {said[n % 3]}" for n in range(60)]
    (path := tmp_path / "app.log").write_text("\n".join(lines))
    log = read_log(path)
    assert total(log, f"message {short}the call failed") == 20
    old = read_log(path, schema=Schema(0, plain_messages=True)).schema.channels
    assert all(len(before) < 30 or f"message {short}" not in each.name for each in old)


def test_apaches_codes_are_counted(tmp_path):
    path = written(tmp_path, "apache")
    path.write_text(path.read_text().replace("timed", "(111)Refused: [client ::1:80] AH01075: timed"))
    log = read_log(path)
    assert total(log, "code AH01075") == texts(log).count("AH01075: (#)Refused: timed out after # ms") == 60


@pytest.mark.parametrize(("zone", "hour"), [("UTC", 9), ("+04", 5), ("JST", 0)])
def test_the_journals_zone_counts_where_it_is_no_abbreviation(tmp_path, zone, hour):
    path = written(tmp_path, "full")
    path.write_text(path.read_text().replace("CET", zone))
    log = read_log(path, ReadOptions(tz="Asia/Tokyo", step="1h"))
    assert as_datetime(log.timelines[0].clock[0]) == datetime(2023, 12, 25, hour)


@pytest.mark.parametrize(
    "text",
    [
        '{\n\t"MESSAGE" : "a",\n\t"__REALTIME_TIMESTAMP" : "1700000000000000"\n}\n',
        "__CURSOR=s=1f;i=1\nMESSAGE=a\n\n",
        f"Sat 2025-06-14 17:16:01.000000 CEST [s={'e' * 32};i=1]\n    MESSAGE=a\n",
        "1749914161.000000 box sshd[1]: a\n",
        "[    0.001000] box kernel: a\n",
    ],
)
def test_journalctls_other_formats_are_told_one_that_works(tmp_path, text):
    (tmp_path / "journal.log").write_text(text * 3)
    with pytest.raises(InputError, match="journalctl -o json"):
        read_log(tmp_path / "journal.log")

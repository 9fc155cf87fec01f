"""Made-up listening histories in Spotify's two formats."""

import json
import zipfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import logmark
from logmark.logs import ReadOptions, read_log
from logmark.logs.timeline import HOUR
from tests.logs import samples


def plays(count=600):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1000, 400_000, count).tolist()
    ends = np.cumsum(np.array(lengths) // 1000 + 61 + rng.choice([0, 9000], count, p=[0.9, 0.1]))
    return [
        (end, ms, f"Band {ms % 7}", f"Song {ms % 50}")
        for end, ms in zip(samples.at(ends), lengths, strict=True)
    ]


def account(rows):
    return [
        {"endTime": f"{end:%Y-%m-%d %H:%M}", "artistName": artist, "trackName": title, "msPlayed": ms}
        for end, ms, artist, title in rows
    ]


def extended(rows, private=False):
    return [
        {
            "ts": f"{end:%Y-%m-%dT%H:%M:%SZ}",
            "platform": "android",
            "ms_played": ms,
            "ip_addr": f"192.0.2.{ms % 3}",
            "master_metadata_track_name": title,
            "master_metadata_album_artist_name": artist,
            "episode_name": None,
            "episode_show_name": None,
            "skipped": None,
            "incognito_mode": private,
        }
        for end, ms, artist, title in rows
    ]


def saved(folder, *documents):
    paths = [folder / f"history {at}.json" for at in range(len(documents))]
    for path, document in zip(paths, documents, strict=True):
        path.write_text(json.dumps(document, indent=2))
    return paths


def assert_totals(log, rows):
    assert samples.kinds(log) == {"listening": "count", "plays": "count"}
    assert np.nansum(samples.values(log, "plays")) == len(rows)
    assert np.nansum(samples.values(log, "listening")) == pytest.approx(sum(row[1] for row in rows) / 60_000)


@pytest.mark.parametrize("form", [account, extended])
def test_totals_are_the_files(form, tmp_path):
    log = read_log(saved(tmp_path, form(plays())))
    assert_totals(log, plays())
    assert (log.schema.step, log.schema.channels[0].unit) == (HOUR, "min")
    assert log.notes[0] == "Read 600 rows: Spotify export."
    assert len(log.timelines[0].context) == 2 * 600


@pytest.mark.parametrize("forms", [(account, account), (account, extended), (extended, account)])
def test_plays_that_two_files_hold_count_once(forms, tmp_path):
    assert_totals(read_log(saved(tmp_path, forms[0](plays()[:400]), forms[1](plays()[200:]))), plays())


def test_a_play_is_dated_by_its_end_in_utc_and_shared_among_hours(tmp_path):
    rows = [
        (datetime(2024, 7, 1, 10, 15), 45 * 60_000, "A", "a"),
        (datetime(2024, 7, 1, 13), 60_000, "B", "b"),
    ]
    log = read_log(saved(tmp_path, account(rows)), ReadOptions(tz="Europe/Paris"))
    np.testing.assert_allclose(log.timelines[0].values, [[30, 15, 0, 1], [1, 0, 0, 1]])
    context = log.timelines[0].context.cast({"start": pl.Datetime("us"), "end": pl.Datetime("us")})
    assert context.row(0)[:3] == (datetime(2024, 7, 1, 11, 30), datetime(2024, 7, 1, 12, 15), "A")


def test_housekeeping_and_private_sessions_stay_out(tmp_path):
    log = read_log(saved(tmp_path, extended(plays()[:100]) + extended(plays()[100:], private=True)))
    assert_totals(log, plays())
    assert "Left out: platform, ip_addr, skipped (housekeeping)." in log.notes
    assert len(log.timelines[0].context) == 2 * 100


def test_a_long_day_is_found_and_no_title_is_saved(tmp_path):
    rng, start = np.random.default_rng(1), datetime(2024, 3, 4)
    hours = [day * 24 + hour for day in range(42) for hour in (range(6, 23) if day == 30 else (18, 19))]
    ends = [start + timedelta(hours=h, minutes=4 * n + 4) for h in hours for n in range(rng.integers(8, 15))]
    findings = logmark.find(saved(tmp_path, account([(end, 200_000, "Band", "Song") for end in ends])))
    assert findings.landmarks["start"][0].date() == (start + timedelta(days=30)).date()
    logmark.save(findings.model, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert not any(b"Song" in archive.read(name) for name in archive.namelist())


def test_a_schema_of_the_plain_table_keeps_reading_it_so(tmp_path):
    paths = saved(tmp_path, account(plays()))
    plain = read_log(paths, ReadOptions(time="endTime"))
    assert "msPlayed" in samples.kinds(plain)
    samples.assert_same(read_log(paths, schema=plain.schema), plain)


@pytest.mark.parametrize("unit", [1, 1000])
def test_an_offline_play_counts_when_it_was_played_and_not_when_it_was_sent(unit, tmp_path):
    rows = plays()
    sent = extended([(rows[150][0], *row[1:]) if 100 <= at < 150 else row for at, row in enumerate(rows)])
    for at, (play, (end, ms, *_)) in enumerate(zip(sent, rows, strict=True)):
        start = (end - datetime(1970, 1, 1)) // timedelta(milliseconds=1) - ms
        stamp = -(-start * unit // 1000) if at % 50 or at == 100 else 0
        play |= {"offline": 100 <= at < 150 or not stamp, "offline_timestamp": stamp}
    online, offline = (read_log(path).timelines[0].values for path in saved(tmp_path, extended(rows), sent))
    np.testing.assert_allclose(offline, online, atol=0.02)


def test_a_play_that_is_listed_twice_counts_once_and_one_on_repeat_twice(tmp_path):
    rows = plays()
    copies = [(end + timedelta(milliseconds=ms // 10), ms, *rest) for end, ms, *rest in rows[::3]]
    again = [(end + timedelta(milliseconds=ms), ms, *rest) for end, ms, *rest in rows[1::3] if ms > 9000]
    assert_totals(read_log(saved(tmp_path, extended(copies + rows + again))), rows + again)


def test_a_list_in_place_of_a_number_is_an_input_error():
    with pytest.raises(logmark.InputError, match="not as this export has them"):
        read_log(pl.DataFrame([play | {"ms_played": [1]} for play in extended(plays(20))]))

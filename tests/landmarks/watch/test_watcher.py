import gzip
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import logmark
from benchmarks.simulated import START, planted, wide_log
from benchmarks.workspace import ROOT
from logmark.landmarks import Watcher
from logmark.logs import ReadOptions, simulate_phone
from tests.landmarks.watch.streams import DAY, TIMES, at, during, lines_of, of_kind, span, spans, watched


def test_landmarks_open_and_close_with_their_ends(model, later):
    events = watched(model, lines_of(later))
    assert [event["event"] for event in events] == ["open", "close"] * len(TIMES)
    assert [event["id"] for event in events[::2]] == [event["id"] for event in events[1::2]]
    for event, start in zip(events[1::2], TIMES, strict=True):
        assert (event["start"], event["end"]) == (start.isoformat(), (start + timedelta(hours=3)).isoformat())


def test_a_landmark_opens_while_it_is_going_on(model, later):
    so_far = later.filter(pl.col("time") <= TIMES[0] + timedelta(hours=1))
    assert [event["event"] for event in Watcher(model).feed(lines_of(so_far))] == ["open"]


def test_batches_json_and_checkpoints_make_no_difference(model, later, tmp_path):
    lines = lines_of(later.head(25 * DAY))
    expected = watched(model, lines)
    assert watched(model, lines, 53) == expected
    assert watched(model, later.head(25 * DAY).write_ndjson().splitlines()) == expected
    watcher, events = Watcher(model), []
    for first in range(0, len(lines), 280):
        events += watcher.feed(lines[first : first + 280])
        logmark.save(watcher, tmp_path / "state")
        watcher = logmark.load(tmp_path / "state")
    assert events + watcher.close() == expected


def test_bad_and_late_lines_are_reported_and_skipped(model, later):
    lines = lines_of(later.head(10 * DAY))
    events = watched(model, [*lines[:300], "garbage", lines[5], *lines[300:]])
    assert [event["message"][:16] for event in of_kind(events, "skipped")] == [
        "Skipped line 301",
        "Skipped line 302",
    ]
    assert events[2:] == watched(model, lines)


def test_the_state_does_not_grow(model, later):
    watcher, lines, sizes = Watcher(model), lines_of(later), []
    for first in range(0, len(lines), 30 * DAY):
        watcher.feed(lines[first : first + 30 * DAY])
        sizes.append(len(watcher.entities[None].history.store))
    assert max(sizes) <= 2 * 91 * DAY


@pytest.mark.parametrize("changed", [pl.col("c1") + 5, pl.col("c1").shift(DAY // 3), pl.col("c1") * 3])
def test_a_lasting_change_is_told_once_and_then_it_is_quiet(log, model, changed):
    new = log.with_columns(
        c1=pl.when(pl.col("time") >= datetime(2023, 3, 15, 10)).then(changed).otherwise("c1")
    )
    events = watched(
        model, lines_of(planted(new, datetime(2023, 5, 10, 12), size=30, column="c1").slice(42 * DAY))
    )
    (change,) = of_kind(events, "change")
    assert (change["start"][:10] in ("2023-03-15", "2023-03-16"), change["channels"]) == (True, ["c1"])
    after = [event["start"] for event in of_kind(events, "close") if event["start"] > "2023-03-27"]
    assert after == ["2023-05-10T12:00:00"]
    assert min(event["score"] for event in of_kind(events, "close")) > 1


def test_a_new_person_is_learned_on_the_way(log, later):
    model = logmark.find(log.head(14 * DAY).with_columns(who=pl.lit("ann")), by="who").model
    events = of_kind(watched(model, lines_of(later.with_columns(who=pl.lit("bob")))), "close")
    assert {(start.isoformat(), "bob") for start in TIMES[1:]} <= {(e["start"], e["entity"]) for e in events}
    assert len(events) <= len(TIMES) + 3


def test_a_new_place_is_new_only_once():
    model = logmark.find(simulate_phone(landmarks=())[0]).model
    log, events = simulate_phone(7, landmarks=["new place"], gaps=0, random_state=1)
    again = log.with_columns(pl.col("time") + timedelta(days=7))
    closed = of_kind(watched(model, lines_of(pl.concat([log, again]))), "close")
    told = [event["start"][:10] for event in closed if "first time" in event["reasons"]]
    assert told == [events["start"][0].date().isoformat()]
    assert any("no part of the routine" in event["reasons"] for event in closed)


def test_a_model_learned_from_labels_is_followed(log, later):
    early = [START + timedelta(days=day, hours=18) for day in range(3, 42, 5)]
    for start in early:
        log = planted(log, start)
    labels = pl.DataFrame({"start": early, "end": [start + timedelta(hours=3) for start in early]})
    model = logmark.find(log.head(42 * DAY), labels=labels).model
    closed = of_kind(watched(model, lines_of(later.slice(4 * DAY, 3 * DAY))), "close")
    assert [event["start"][:13] for event in closed] in ([TIMES[0].isoformat()[:13]], ["2023-02-18T17"])


def test_it_finds_most_of_what_find_does():
    """The rest are storms like several before them."""
    path = ROOT / "examples" / "airports.csv.gz"
    findings = logmark.find(path)
    closed = of_kind(
        watched(findings.model, gzip.decompress(path.read_bytes()).decode().splitlines()), "close"
    )
    top = [
        (a.isoformat(), b.isoformat()) for a, b in findings.landmarks.head(20).select("start", "end").rows()
    ]
    found = [any(e["start"] < end and e["end"] > start for e in closed) for start, end in top]
    assert all(found[:10])
    assert sum(found) >= 15
    assert len(closed) <= 1.5 * findings.count


def test_a_sharp_landmark_opens_at_its_first_step(model, calm):
    so_far = planted(calm, at(50, 12), size=12).filter(pl.col("time") <= at(50, 12.25))
    assert [event["start"] for event in Watcher(model).feed(lines_of(so_far))] == [at(50, 12).isoformat()]


def test_what_has_happened_three_times_is_no_alarm_until_it_is_worse(model, calm):
    starts = [at(day, hour) for day, hour in zip(range(44, 66, 3), (3, 15, 9, 21, 6, 12, 18, 1), strict=True)]
    for start in starts:
        calm = planted(calm, start, 1, 40 if start == starts[-1] else 15)
    events = [event for event in watched(model, calm) if event["reasons"].startswith("c0")]
    assert spans(events) == [span(start, 1) for start in (*starts[:3], starts[-1])]


def test_an_outage_is_an_alarm_however_often_it_happens(model, calm):
    starts = [at(day, 5 * day % 24) for day in range(44, 66, 3)]
    for start in starts:
        calm = calm.with_columns(c2=pl.when(during(start, 1)).then(0).otherwise("c2"))
    assert spans(watched(model, calm)) == [span(start, 1) for start in starts]


def test_an_open_landmark_hides_no_other(model, calm):
    calm = planted(planted(calm, at(50), 96, 8), at(51, 12), 2, 10, "c3")
    events = watched(model, planted(calm, at(52, 12), 1, 30))
    assert spans(events)[:2] == [span(at(51, 12), 2), span(at(52, 12), 1)]
    assert (events[-1]["start"][:13], events[-1]["end"][:13]) in [
        ("2023-02-21T00", end) for end in ("2023-02-24T23", "2023-02-25T00")
    ]
    assert len(events) == 6


def test_sensitivity_bounds_the_false_alarms_on_noise(log, model):
    noise, weeks = log.slice(42 * DAY), 118 / 7
    counts = {rate: len(spans(watched(model, noise, sensitivity=rate))) for rate in (0.01, 0.1, 5)}
    assert all(count <= rate * weeks + 1 for rate, count in counts.items())
    assert counts[5] > weeks
    with pytest.raises(logmark.InputError, match="false alarms a week"):
        Watcher(model, sensitivity=0)


def test_without_a_model_it_learns_from_the_beginning(later, tmp_path):
    lines = lines_of(later.head(40 * DAY))
    events = watched(None, lines)
    assert [each for each in spans(events) if each[0] > at(56).isoformat()] == [
        span(t, 3) for t in TIMES[1:3]
    ]
    watcher = Watcher(None, ReadOptions())
    assert watcher.feed(lines[:50]) == []
    logmark.save(watcher, tmp_path / "state")
    watcher = logmark.load(tmp_path / "state")
    assert watcher.feed(lines[50:700]) + watcher.feed(lines[700:]) + watcher.close() == events


def test_daylight_saving_in_a_utc_log_is_one_change():
    times = pl.datetime_range(datetime(2024, 2, 5), datetime(2024, 4, 29), "30m", time_zone="UTC", eager=True)
    local = times.dt.convert_time_zone("Europe/Paris").dt
    working = local.hour().is_between(8, 16) & (local.weekday() < 6)
    logins = 20 + 200 * working.to_numpy() + np.random.default_rng(0).normal(0, 5, len(times))
    log = pl.DataFrame({"time": times.dt.replace_time_zone(None), "logins": logins.round(1)})
    log = planted(log, datetime(2024, 4, 17, 11), 2, 100, "logins")
    model, lines = logmark.find(log.head(42 * 48)).model, lines_of(log.slice(42 * 48))
    events = watched(model, lines)
    assert [event["event"] for event in events] == ["change", "open", "close"]
    assert events[0]["start"] == "2024-03-31T00:00:00"
    assert "an hour earlier" in events[0]["message"]
    assert spans(events) == [span(datetime(2024, 4, 17, 11), 2)]
    assert watched(model, lines, 77) == events


def test_a_holiday_after_a_change_of_clocks_is_no_such_change():
    times = pl.datetime_range(datetime(2024, 2, 5), datetime(2024, 4, 8), "30m", eager=True)
    working = times.dt.hour().is_between(8, 16) & (times.dt.weekday() < 6) & (times.dt.ordinal_day() != 92)
    logins = 20 + 200 * working.to_numpy() + np.random.default_rng(0).normal(0, 5, len(times))
    log = pl.DataFrame({"time": times, "logins": logins.round(1)})
    events = watched(logmark.find(log.head(42 * 48)).model, log.slice(42 * 48))
    assert [(event["event"], event["start"][:10]) for event in events] == [
        (what, "2024-04-01") for what in ("open", "close")
    ]


def test_channels_that_follow_are_one_landmark_but_an_outage_is_its_own(model, calm):
    calm = planted(planted(calm, at(50), 12, 12), at(50, 4), 3, 9, "c3")
    assert [start for start, _ in spans(watched(model, calm))] == [at(50).isoformat()]
    calm = calm.with_columns(c2=pl.when(during(at(50, 8), 1)).then(0).otherwise("c2"))
    assert [start for start, _ in spans(watched(model, calm))] == [at(50, 8).isoformat(), at(50).isoformat()]


def test_a_code_never_seen_is_told_once(tmp_path):
    rng, lines = np.random.default_rng(0), {True: [], False: []}
    for second in np.sort(rng.integers(0, 12 * 86_400, 4000)).tolist():
        time = START + timedelta(seconds=second)
        failing = at(9, 10) <= time < at(9, 11)
        status = 502 if failing else rng.choice([200, 404], p=[0.9, 0.1])
        lines[time < at(8)].append(
            f'192.0.2.1 - - [{time:%d/%b/%Y:%H:%M:%S} +0000] "GET / HTTP/1.1" {status} 9 "-" "x"'
        )
    (tmp_path / "access.log").write_text("\n".join(lines[True]))
    model = logmark.find(tmp_path / "access.log").model
    events = watched(model, lines[False])
    told = [(event["event"], event["start"][:13], event["reasons"]) for event in events]
    assert told == [(what, "2023-01-11T10", "status '502' for the first time") for what in ("open", "close")]
    assert watched(model, lines[False], 90) == events


def test_a_state_never_seen_opens_at_once():
    log = wide_log(20 * DAY, 900, 1).with_columns(
        state=pl.when(during(at(17, 9), 0.25))
        .then(pl.lit("failover"))
        .when(pl.col("time").dt.hour() < 8)
        .then(pl.lit("idle"))
        .otherwise(pl.lit("serving"))
    )
    (closed,) = of_kind(watched(logmark.find(log.head(14 * DAY)).model, log.slice(14 * DAY)), "close")
    assert (closed["start"], closed["end"]) == span(at(17, 9), 0.25)
    assert "'failover' for the first time" in closed["reasons"]


def test_a_wrong_year_costs_no_later_row(model, later):
    lines = lines_of(later.head(25 * DAY))
    for first in 1, 100:
        wrong = [line.replace("2023", "2024", 1) for line in lines[first : first + 25]]
        events = watched(model, [*lines[:first], *wrong, *lines[first + 25 :]], 60)
        assert spans(events)[-2:] == [span(start, 3) for start in TIMES[:2]]
        assert ["come back" in event["message"] for event in of_kind(events, "skipped")] == [True]


def test_a_later_header_may_have_another_order(model, later):
    second = later.slice(3 * DAY, 7 * DAY)
    lines = lines_of(later.head(3 * DAY)) + lines_of(second.select(second.columns[::-1]))
    assert watched(model, lines) == watched(model, lines, 17) == watched(model, later.head(10 * DAY))


@pytest.mark.parametrize("step", ["10m", "1h"])
@pytest.mark.parametrize("month", [3, 10])
def test_local_times_may_skip_or_repeat_an_hour(step, month):
    first = datetime(2024, month, 1)
    times = pl.datetime_range(first, first + timedelta(33), step, time_zone="Europe/Paris", eager=True)
    times = times.dt.replace_time_zone(None)
    working = times.dt.hour().is_between(8, 16).to_numpy()
    load = 20 + 30 * working + np.random.default_rng(0).normal(0, 1, len(times))
    start = first + timedelta(31, hours=12)
    log = planted(pl.DataFrame({"time": times, "load": load.round(2)}), start, 2, 20, "load")
    learned = pl.col("time") < first + timedelta(21)
    model, lines = logmark.find(log.filter(learned)).model, lines_of(log.filter(~learned))
    events = watched(model, lines)
    assert (len(events), spans(events)) == (2, [span(start, 2)])
    assert watched(model, lines, 7 if step == "1h" else 31) == events


@pytest.mark.parametrize(("noise", "channels"), [("heavy-tailed", 20), ("skewed", 6)])
def test_sensitivity_holds_under_heavy_tails(noise, channels):
    log = wide_log(30 * 7 * 24, 3600, channels, noise)
    model = logmark.find(log.head(28 * 24)).model
    assert len(spans(watched(model, log.slice(28 * 24)))) <= 2 * 0.1 * 26


def test_a_channel_that_was_off_all_along_is_no_second_landmark(model, calm):
    calm = planted(planted(calm, at(50, 6), 96, 8), at(50, 6), 96, 0.5, "c3")
    calm = planted(calm, at(52, 12), 6, 2.5, "c3")
    assert len(spans(watched(model, calm))) == 1


def test_an_earlier_landmark_of_the_day_keeps_no_later_one_open():
    log = wide_log(17 * 288, 300, 1)
    for hour, size in (2, 30), (17, -30):
        log = planted(log, at(15, hour), 0.5, size)
    events = watched(logmark.find(log.head(14 * 288)).model, log.slice(14 * 288))
    assert spans(events) == [span(at(15, hour), 0.5) for hour in (2, 17)]


def test_a_silence_within_a_landmark_closes_with_its_whole_length():
    log = planted(wide_log(20 * DAY, 900, 1), at(16), 48, 10).filter(~during(at(17), 6))
    events = watched(logmark.find(log.head(14 * DAY)).model, log.slice(14 * DAY))
    assert [e["reasons"] for e in of_kind(events, "close") if e["type"] == "silence"] == [
        "no data for 6 hours"
    ]


def test_a_steep_rise_on_top_of_a_slow_one_is_told_once(model, calm):
    calm = planted(calm, at(50, 3), 7, 1.5)
    for step in range(4):
        calm = planted(calm, at(50, 7 + step / 4), 3 - step / 4, 3 * 2**step)
    assert len(spans(watched(model, calm))) == 2


def test_a_close_keeps_what_its_open_told(model, calm):
    opened, closed = watched(model, planted(planted(calm, at(50), 0.5, 9), at(50, 0.5), 8, -5))
    assert spans([closed]) == [span(at(50), 8.5)]
    assert closed["reasons"] == opened["reasons"] + "; then c0 2.4 on average, usually 7"

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark.landmarks.supervised.step_labels import read_step_labels
from logmark.logs import ReadOptions, read_log
from tests.landmarks.supervised.samples import house, inside

LOG, EVENTS = house(21)
TRUTH = inside(LOG, EVENTS)
CHANNELS = LOG.columns[1:]


def marks_of(labels, frame=LOG, **options):
    log, step_labels = read_step_labels(labels, read_log(frame, ReadOptions(**options)))
    return log, step_labels.get(None, step_labels)


def with_column(no, yes, name="label"):
    return LOG.with_columns(pl.Series(name, [yes[i % len(yes)] if on else no for i, on in enumerate(TRUTH)]))


def test_intervals_mark_their_steps():
    assert_array_equal(marks_of(EVENTS)[1], TRUTH)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("From;To\n14.01.2024 03:00;14.01.2024 05:00\n\n", [315, 316]),
        ("when\n2024-01-01 05:40\n2024-01-02 00:10\n", [5, 24]),
        ("date,what\n2024-01-02,trip\n", range(24, 48)),
        ("start,end\n2024-01-01 02:30,2024-01-01 03:10\n2024-01-01 03:00,2024-01-01 05:00\n", [2, 3, 4]),
        ("time,label\n2024-01-01 01:00,0\n2024-01-01 02:00,1\n2024-01-01 03:00,0\n", [2]),
    ],
)
def test_files_as_people_write_them(text, steps, tmp_path):
    (tmp_path / "events.csv").write_text(text)
    assert np.flatnonzero(marks_of(str(tmp_path / "events.csv"))[1]).tolist() == list(steps)


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        (0, [1]),
        (False, [True]),
        (-1, [1]),
        (1, [2]),
        (0, [1, 2, 3]),
        ("no", ["Yes"]),
        ("normal", ["party", "visit"]),
        ("quiet day", ["party"]),
        (None, ["party", "visit"]),
        (None, ["x"]),
        (None, [1]),
    ],
)
def test_a_column_of_the_log(no, yes):
    frame = with_column(no, yes)
    log, step_labels = marks_of("Label", frame)
    assert_array_equal(step_labels, TRUTH)
    assert [channel.name for channel in log.schema.channels] == CHANNELS
    assert [channel.name for channel in read_log(frame, schema=log.schema).schema.channels] == CHANNELS


def test_labels_go_to_their_own_person_or_to_all():
    both = pl.concat([LOG.with_columns(who=pl.lit(name)) for name in ("Ann", "Bo")])
    step_labels = marks_of(EVENTS.with_columns(who=pl.lit("ann")), both, by="who")[1]
    assert (step_labels["Ann"].sum(), step_labels["Bo"].sum()) == (TRUTH.sum(), 0)
    assert_array_equal(marks_of(EVENTS, both, by="who")[1]["Bo"], TRUTH)
    with pytest.raises(logmark.InputError, match=r"labels are for 'Cy'.*'Ann', 'Bo'"):
        marks_of(EVENTS.with_columns(who=pl.lit("Cy")), both, by="who")


def test_labels_outside_the_log():
    late = EVENTS.select(pl.all() + timedelta(days=366))
    with pytest.raises(logmark.InputError, match=r"outside the log.*from 2025-01.*log from 2024-01-01"):
        marks_of(late)
    log, step_labels = marks_of(pl.concat([EVENTS, late.head(2)]))
    assert "Left out 2 labels outside the log" in log.notes[-1]
    assert_array_equal(step_labels, TRUTH)


@pytest.mark.parametrize(
    ("labels", "frame", "message"),
    [
        ("label", with_column(0, [0]), "one class only"),
        ("label", with_column(1, [1]), "one class only"),
        (pl.DataFrame({"start": ["2023-01-01"], "end": ["2025-01-01"]}), LOG, "every step.*both classes"),
        (EVENTS.with_columns(label=0), LOG, "one class only"),
        (EVENTS.clear(), LOG, "no rows"),
        ("events.csv", LOG, "neither a file nor"),
        ("room_heat", LOG.with_columns(pl.col("room_heat") + 20), "none that marks most times as ordinary"),
        ("label", with_column(0, [1]).select("time", "label"), "Nothing is left"),
    ],
)
def test_unusable_labels_are_named(labels, frame, message):
    with pytest.raises(logmark.InputError, match=message):
        marks_of(labels, frame)


@pytest.mark.parametrize(
    ("no", "yes"), [(0, [1]), (7.5, [1.0, 20.0]), (None, [1.5, 2.5]), ("home", ["bar", "club"])]
)
def test_a_column_that_gives_the_labels_away_is_left_out(no, yes):
    log, _ = marks_of(EVENTS, with_column(no, yes, "hint"))
    assert [channel.name for channel in log.schema.channels] == CHANNELS
    assert "Left out hint" in log.notes[-1]
    assert "gives them away" in log.notes[-1]


def test_a_perfect_sensor_stays_but_is_questioned():
    log, _ = marks_of(EVENTS, LOG.with_columns(pl.col("door_damp") + 50 * TRUTH))
    assert [channel.name for channel in log.schema.channels] == CHANNELS
    assert log.notes[-1].startswith("Check door_damp")


def test_one_kind_of_event_does_not_take_the_whole_event_log_with_it():
    rng = np.random.default_rng(0)
    times = LOG["time"].gather(rng.integers(len(LOG), size=3000)) + pl.Series(
        rng.integers(3600, size=3000) * 10**6
    ).cast(pl.Duration("us"))
    others = pl.DataFrame({"time": times, "event": rng.choice(["door", "fridge", "tap"], 3000)})
    frame = pl.concat([others, LOG.filter(TRUTH).select("time", event=pl.lit("music"))]).sort("time")
    log, _ = marks_of(EVENTS, frame, step="1h")
    assert len(log.schema.channels) >= 4
    assert log.notes[-1].startswith("Check")

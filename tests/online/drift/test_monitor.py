import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.signal import lfilter

import logmark
from logmark import InputError
from logmark.online import (
    DriftMonitor,
    OnlineProbit,
    progressive_validation,
)


def stable(seed, rows=5000):
    rng = np.random.default_rng(seed)
    return {
        "normal": rng.normal(size=rows),
        "heavy": rng.standard_cauchy(rows),
        "rare": (rng.random(rows) < 0.01) * 1.0,
        "constant": np.ones(rows),
        "gaps": np.where(rng.random(rows) < 0.3, np.nan, rng.poisson(2, rows)),
        "level": np.array([f"level {n}" for n in range(40)], object)[rng.zipf(1.5, rows) % 40],
    }


@pytest.mark.parametrize("rate", [1e-5, 1e-3])
def test_stable_rows_alarm_at_no_more_than_the_stated_rate(rate):
    losses = np.random.default_rng(0).exponential(size=(100, 5000))
    alarms = sum(len(DriftMonitor(rate).update(stable(seed), loss)) for seed, loss in enumerate(losses))
    assert alarms <= rate * losses.size


def test_runs_and_cycles_are_not_changes():
    rng = np.random.default_rng(0)
    sticky = lfilter([1], [1, -0.8], rng.normal(size=50_000))
    assert len(DriftMonitor().update({"sticky": sticky, "hour": np.arange(50_000) % 144})) <= 1


@pytest.mark.parametrize(
    ("column", "change", "how"),
    [
        ("normal", lambda x: x + 1, "higher"),
        ("normal", lambda x: x + 1000, "higher"),
        ("heavy", lambda x: x - 2, "lower"),
        ("normal", lambda x: x * 3, "wider"),
        ("normal", lambda x: x / 3, "narrower"),
        ("constant", lambda x: x - 1e-9, "lower"),
        ("rare", lambda x: np.arange(len(x)) % 4 == 0, "higher"),
        ("gaps", lambda x: np.nan, "more missing"),
        ("level", lambda x: np.where(x == "level 1", "new", x), "other levels"),
    ],
)
def test_one_change_gives_one_alarm_that_says_when_and_what(column, change, how):
    columns = stable(1)
    columns[column][2020:] = change(columns[column][2020:])
    (alarm,) = DriftMonitor().update(columns)
    assert alarm.changes == {column: how}
    assert abs(alarm.start - 2020) <= 50
    assert 2020 < alarm.row < 2400


def test_only_a_rising_loss_alarms_even_if_labels_begin_late():
    rng, rows = np.random.default_rng(0), np.arange(5000)
    loss = np.where((rows < 1000) | (rows % 3 == 0), np.nan, rng.exponential(size=5000))
    assert DriftMonitor().update(stable(0), loss * np.where(rows < 3000, 4, 1)) == []
    (alarm,) = DriftMonitor().update(stable(0), loss * np.where(rows < 3000, 1, 4))
    assert alarm.changes == {"(loss)": "higher"}
    assert abs(alarm.start - 3000) <= 50


def test_a_model_that_is_still_learning_raises_no_alarm():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(4000, 2))
        y = rng.normal(size=4000) < X[:, 0] * (seed % 3)
        assert DriftMonitor().update(loss=progressive_validation(OnlineProbit(), X, y).losses) == []


def test_a_loss_of_zeros_and_ones_can_rise_from_nothing():
    rows = np.arange(3000)
    (alarm,) = DriftMonitor().update(loss=(rows >= 2000) & (rows % 3 == 0))
    assert alarm.start == 2000


def test_a_brief_burst_is_no_change_when_changes_must_persist():
    values = np.random.default_rng(0).normal(size=(6000, 1))
    values[3000:3150] += 10
    assert DriftMonitor().update(values)
    assert not DriftMonitor(persist=1000).update(values)


def test_batches_containers_and_saving_change_no_alarm(tmp_path):
    columns = stable(2, 3000)
    columns["normal"][700:] += 2
    columns["heavy"][2000:] -= 5
    columns["gaps"][:1400] = np.nan
    frame = pl.DataFrame(columns | {"level": columns["level"].tolist()})
    expected = DriftMonitor().update(frame)
    assert [alarm.columns for alarm in expected] == [["normal"], ["gaps"], ["heavy"]]
    assert DriftMonitor().update(pd.DataFrame(columns)) == expected
    monitor, found = DriftMonitor(), []
    for start in range(0, 3000, 177):
        found += monitor.update(frame[start : start + 177])
        logmark.save(monitor, tmp_path / "monitor")
        monitor = logmark.load(tmp_path / "monitor")
    assert found == list(monitor.alarms_) == expected
    single = DriftMonitor()
    assert [alarm for row in frame.to_dicts() if (alarm := single.update_one(row))] == expected


def test_memory_is_constant_and_bad_rows_change_nothing():
    monitor, sizes = DriftMonitor(), []
    for seed in range(3):
        monitor.update(stable(seed, 20_000))
        sizes.append(len(before := pickle.dumps(monitor)))
    assert sizes[2] <= sizes[0] + 8
    for bad, message in (np.inf, "infinity"), ("text", "must hold numbers"):
        with pytest.raises(InputError, match=message):
            monitor.update([{"new": 1, "normal": 1.0}, {"normal": bad}])
    with pytest.raises(InputError, match="needs X"):
        monitor.update(loss=[0.5])
    with pytest.raises(InputError, match="infinity"):
        monitor.update_one({"normal": np.inf})
    with pytest.raises(InputError, match="loss has 1"):
        monitor.update(stable(0), [0.5])
    assert pickle.dumps(monitor) == before


def test_the_monitor_needs_no_scikit_learn():
    code = "import sys; from logmark.online import DriftMonitor; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_another_spelling_of_booleans_is_no_drift():
    flags = np.random.default_rng(0).random(3000) < 0.3
    monitor = DriftMonitor()
    monitor.update({"a": flags[:1000]})
    monitor.update({"a": flags[1000:2000].astype(int)})
    for flag in flags[2000:]:
        monitor.update_one({"a": "TRUE" if flag else "FALSE"})
    assert monitor.n_alarms_ == 0

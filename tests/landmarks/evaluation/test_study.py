from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import logmark
from logmark._core.persistence.codec import encode
from logmark.landmarks import evaluate
from logmark.landmarks.evaluation.compared_models import MODELS, FoldData
from logmark.landmarks.evaluation.splits import WeeklySplitter
from logmark.landmarks.supervised.step_labels import read_step_labels
from logmark.logs import read_log
from tests.landmarks.supervised.samples import house, inside

LOG, EVENTS = house(28, every=2)


@pytest.fixture(scope="module")
def study():
    return evaluate(LOG, EVENTS)


def periods_of(log, labels):
    return WeeklySplitter.of(*read_step_labels(labels, read_log(log)))


def state_of(model):
    arrays = {}
    return encode(model, arrays), {name: bytes(array) for name, array in arrays.items()}


def test_changing_the_test_days_changes_nothing_learned():
    rng, week = np.random.default_rng(0), np.arange(len(LOG)) // (7 * 24)
    log = LOG.select(
        "time",
        noise="room_noise",
        heat="room_heat",
        visitors="door_visitors",
        damp="door_damp",
        sky=rng.choice(["clear", "cloud", "rain"], len(LOG)),
        label=inside(LOG, EVENTS),
    )
    # Other values, correlations, levels and labels, in the week that is held out.
    other = pl.Series(rng.normal(50, 9, len(log)))
    changes = {"noise": other, "heat": other, "damp": -other, "sky": pl.lit("snow"), "label": other > 60}
    changed = log.with_columns(
        pl.when(pl.Series(week == 1)).then(new).otherwise(name).alias(name) for name, new in changes.items()
    )
    folds = [periods_of(each, "label").fold(np.array([0, 2, 3]), np.array([1])) for each in (log, changed)]
    first, second = (FoldData.of(fold, "weekday", 0) for fold in folds)
    assert not first.test.frame.equals(second.test.frame)
    default, again = MODELS["default"](first), MODELS["default"](second)
    assert state_of(default.label_model) == state_of(again.label_model)
    # The habit of the category differs only in how the reader numbered its levels.
    assert state_of(default.model.routines[None].baselines[:4]) == state_of(
        again.model.routines[None].baselines[:4]
    )
    for name in MODELS.keys() - {"default"}:
        assert_array_equal(
            MODELS[name](first).scores(first), MODELS[name](second).scores(first), err_msg=name
        )


def test_every_step_is_tested_once_and_never_trained_on():
    periods = periods_of(LOG, EVENTS)
    for most in 16, 3:
        folds = [periods.fold(*plan) for plan in periods.each_held_out(most)]
        assert len(folds) == min(most, 4)
        assert np.concatenate([fold.steps[0] for fold in folds]).tolist() == list(range(len(LOG)))
        for fold in folds:
            training = fold.training.timelines[0]
            seen = training.clock[~np.isnan(training.values).all(axis=0)]
            assert not np.isin(fold.whole.timelines[0].clock[fold.steps[0]], seen).any()
    plans = [(training.tolist(), test.tolist()) for training, test in periods.growing()]
    assert plans == [([0], [3]), ([0, 1], [3]), ([0, 1, 2], [3])]


def test_the_table_has_every_model_and_metric(study):
    overall = {row["model"]: row for row in study.part("overall").to_dicts()}
    assert list(overall) == list(MODELS)
    rate = inside(LOG, EVENTS).mean()
    assert overall["chance"]["average_precision"] == pytest.approx(rate)
    assert overall["chance"]["accuracy"] == pytest.approx(1 - rate)
    for name, row in overall.items():
        assert row["low"] <= row["average_precision"] <= row["high"]
        assert row["average_precision"] > 4 * rate or name == "chance"
        assert min(row["spread"], row["learn_seconds"], row["apply_seconds"]) > 0
        assert (row["arcs"] is not None) == (name == "default" or "network" in name)
    assert study.part("weekday")["day"].n_unique() == 7
    assert study.part("growing").filter(model="SVM")["periods"].to_list() == [1, 2, 3]


def test_the_chart_names_every_model(study):
    words = "".join(ElementTree.fromstring(study.to_svg()).itertext())
    assert all(name in words for name in MODELS)
    assert "nan" not in study.to_svg()


def test_the_command_on_a_short_log_of_two_people(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logs = [house(8, seed, every=1) for seed in (0, 1)]
    for place, name in enumerate(["log.csv", "events.csv"]):
        pl.concat(pair[place].with_columns(who=i) for i, pair in enumerate(logs)).write_csv(name)
    words = "evaluate", "log.csv", "--labels", "events.csv", "--by", "who"
    printed = command(*words, "--out", "study.csv", "--folds", 2, "--split", "none")
    assert "Each quarter held out" in printed
    assert "grouped SVM" in printed
    assert set(pl.read_csv("study.csv")["study"]) == {"overall", "weekday", "growing"}
    assert (tmp_path / "log-evaluation.svg").read_text().startswith("<svg")
    assert "named twice" in command(*words, "--out", "events.csv", status=1)
    assert "ends with .svg" in command(*words, "--chart", "chart.png", status=1)


def test_too_little_to_hold_out_is_named():
    with pytest.raises(logmark.InputError, match="labels in two different weeks"):
        evaluate(LOG, EVENTS.head(1))
    with pytest.raises(logmark.InputError, match="3 days; holding some out"):
        evaluate(LOG.head(72), EVENTS)

"""The finder still gives the scores of 0.1.0. That its files open is tested in test_finder_files.py."""

import json
import shutil

import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import logmark
from tests.models.make import FOLDER, inputs

STORED = FOLDER / "format1"


def assert_frozen(scores, name):
    assert_allclose(scores, json.loads((FOLDER / f"{name}.json").read_text()), 1e-3, 1e-4)


@pytest.mark.parametrize("name", ["LandmarkModel", "LandmarkModel-labels", "LandmarkModel-feedback"])
def test_a_model_gives_the_same_scores(name):
    findings = logmark.find(inputs("log"), model=FOLDER / f"{name}.logmark", top=5)
    assert_frozen([*findings.landmarks["score"], *findings.scores["score"][::20]], name)


def test_a_watcher_gives_the_same_scores():
    events = logmark.load(FOLDER / "Watcher.logmark").feed(inputs("log").write_csv().splitlines()[285:])
    assert_frozen([event["score"] for event in events], "Watcher")


def test_a_folders_model_writes_the_same_tables(tmp_path):
    logmark.find(STORED / "people.parquet", model=STORED / "folder/model.logmark", out=tmp_path)
    for name in "landmarks.csv", "scores.csv":
        assert_frame_equal(pl.read_csv(tmp_path / name), pl.read_csv(STORED / "folder" / name), rel_tol=1e-3)


def test_a_checkpoint_gives_the_same_events(tmp_path):
    checkpoint = shutil.copy(STORED / "checkpoint.logmark", tmp_path)
    model = STORED / "folder/model.logmark"
    events = logmark.watch(STORED / "later.csv", model, follow=False, checkpoint=checkpoint)
    expected = json.loads((STORED / "answers.json").read_text())["watch"][1]
    assert list(events) == [event | {"score": pytest.approx(event["score"], 1e-3)} for event in expected]

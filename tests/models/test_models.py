"""Model files saved by earlier releases still load, and answer as they did."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import logmark
from logmark._core.persistence import codec
from logmark._core.persistence.registry import PACKAGES, saved_classes, to_record
from tests.models.make import FOLDER, SUBJECTS


@pytest.mark.parametrize("name", [name for name, (_, ask) in SUBJECTS.items() if ask])
def test_a_kept_file_gives_the_same_answers(name):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    assert expected
    assert_allclose(
        np.ravel(SUBJECTS[name][1](logmark.load(FOLDER / f"{name}.logmark"))), expected, 1e-3, 1e-4
    )


@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*.logmark")), ids=lambda path: path.stem)
def test_a_kept_file_opens_and_is_saved_again_unchanged(path, tmp_path, command):
    assert len(command("inspect", path).splitlines()) > 1
    logmark.save(logmark.load(path), tmp_path / "once")
    logmark.save(logmark.load(tmp_path / "once"), tmp_path / "twice")
    with np.load(tmp_path / "once") as once, np.load(tmp_path / "twice") as twice:
        assert {key: once[key].tobytes() for key in once} == {key: twice[key].tobytes() for key in twice}


def objects_in(model, monkeypatch):
    """Every object that saving a model meets."""
    met = []
    monkeypatch.setattr(codec, "to_record", lambda each: met.append(each) or to_record(each))
    codec.encode(model, {})
    return met


def test_every_class_that_can_be_saved_is_in_a_kept_file(monkeypatch):
    models = [logmark.load(path) for path in FOLDER.rglob("*.logmark")]
    kept = {to_record(each).tag for each in objects_in(models, monkeypatch)}
    assert {tag for package in PACKAGES for tag in saved_classes(package)} - kept == set()

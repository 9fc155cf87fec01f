"""Model files saved by earlier releases still load, and answer as they did."""

import importlib
import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import logmark
from logmark._core.state import PACKAGES
from tests.models.make import FOLDER, SUBJECTS


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_kept_file_gives_the_same_answers(name, command):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    assert expected
    assert_allclose(
        np.ravel(SUBJECTS[name][1](logmark.load(FOLDER / f"{name}.logmark"))), expected, 1e-3, 1e-4
    )
    assert len(command("inspect", FOLDER / f"{name}.logmark").splitlines()) > 1


def test_every_class_that_can_be_saved_is_in_a_kept_file():
    kept = set()
    for path in FOLDER.glob("*.logmark"):
        with np.load(path) as entries:
            kept |= set(re.findall(r'"object": "([\w.]+)"', entries["logmark"].tobytes().decode()))
    listed = {
        f"{p}.{name}" for p in PACKAGES for name in importlib.import_module(f"logmark.{p}._saved").CLASSES
    }
    assert listed - kept == set()

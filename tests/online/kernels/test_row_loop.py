import os
import subprocess
import sys

import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from benchmarks.workspace import ROOT
from logmark.online import AdaptiveProbit, OnlineProbit, OnlineRegressor


def answers():
    X = np.random.default_rng(0).normal(size=(14, 2))
    table, y = {"a": X[:, 0], "b": (X[:, 1] > 0).astype(str), "t": np.arange(14)}, np.arange(14) % 6
    clock, row = {"half_life": 5, "time": "t"}, {"a": 0.5, "b": "True", "t": 20}
    classes, numbers = OnlineProbit(**clock), OnlineRegressor(**clock)
    parts = [
        classes.progressive_proba(table, y),
        list(classes.predict_proba_one(row).values()),
        numbers.progressive_interval(table, y)[1],
        numbers.predict_one(row),
        AdaptiveProbit().progressive_proba(csr_array(X * 100), y > 2),
    ]
    return np.concatenate([np.ravel(part) for part in parts])


def test_the_kernels_answer_alike_without_the_compiler(tmp_path):
    code = "import numpy, tests.online.kernels.test_row_loop as t;"
    code += f"numpy.save({str(tmp_path / 'a.npy')!r}, t.answers())"
    subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True
    )
    assert_allclose(np.load(tmp_path / "a.npy"), answers(), atol=1e-9)

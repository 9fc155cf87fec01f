import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.workspace import ROOT
from tests.core.jit.engines import ENGINES


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_gives_the_same_answers_with_the_jit_off(engine, tmp_path):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-m", "tests.core.jit.engines", engine]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([*command, tmp_path / "plain.npz"], check=True, cwd=ROOT, env=environment)
    tolerance = 1e-5 if engine == "prototypes" else 1e-9  # its distances are single precision
    with np.load(tmp_path / "plain.npz") as answers:
        for plain, compiled in zip(answers.values(), ENGINES[engine](), strict=True):
            assert_allclose(plain, compiled, rtol=tolerance, atol=1e-11)

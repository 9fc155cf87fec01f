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


@pytest.mark.parametrize("checked", [True, False], ids=["this Numba", "a later Numba"])
def test_a_kernel_is_cached_and_needs_no_compiler_if_the_release_is_checked(tmp_path, checked):
    later = "" if checked else "numba.version_info = numba.version_info._replace(short=(9, 9))\n"
    (tmp_path / "own.py").write_text(
        f"import sys\nimport numba\nimport numpy as np\n{later}"
        "from logmark._core.jit.decorators import kernel\n"
        "@kernel\ndef ones(n):\n    return np.ones(n)\n"
        "@kernel\ndef total(n):\n    return ones(n).sum()\n"
        "print(len(ones(3)), 'numba.np.arraymath' in sys.modules, sys.argv[1:] and total(4))\n"
        "assert bool(ones.stats.cache_hits) == bool(sys.argv[1:])\n"
    )
    command = [sys.executable, tmp_path / "own.py"]
    printed = [subprocess.check_output(command + more, text=True).strip() for more in ([], ["both"])]
    assert printed == ["3 True []", f"3 {not checked} 4.0"]

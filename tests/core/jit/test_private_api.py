"""What logmark uses of Numba that Numba does not promise to keep."""

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

from logmark._core.jit.cache import CHECKED_RELEASES
from logmark._core.jit.decorators import kernel, subroutine

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


def test_the_installed_release_is_checked():
    assert numba.version_info.short in CHECKED_RELEASES, (
        f"Add Numba {numba.__version__} to CHECKED_RELEASES in _core/jit/cache.py, and keep it there "
        "if tests/core/jit and tests/cli/test_imports.py then pass."
    )


def _ones(n):
    return np.ones(n).sum()


_inlined_ones = subroutine(lambda n: np.ones(n).sum())


def _through_a_subroutine(n):
    return _inlined_ones(n)


@pytest.mark.parametrize(
    "compiled", [kernel(allocates=False)(_ones), kernel(_through_a_subroutine)], ids=["kernel", "subroutine"]
)
def test_the_private_option_nrt_still_turns_off_numbas_runtime(compiled):
    with pytest.raises(NumbaError, match="Only accept returning of array"):
        compiled(3)

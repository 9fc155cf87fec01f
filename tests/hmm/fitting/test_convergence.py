import pytest

from logmark import LogmarkWarning, hmm
from tests.hmm.models import gaussian, two


def test_neither_a_fall_nor_the_last_iteration_is_convergence():
    monitor = hmm.ConvergenceMonitor(tol=0.01, n_iter=3)
    for score in -10, -9, -12:
        monitor.report(score)
        assert not monitor.converged
    with pytest.warns(LogmarkWarning, match="not converged"):
        assert not gaussian([4, 5], n_iter=2).fit(two()[0]).monitor_.converged

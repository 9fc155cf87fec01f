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


@pytest.mark.parametrize(("ratio", "converged"), [(0.5, True), (0.999, False), (1.1, False)])
def test_small_gains_are_convergence_only_if_they_die_away(ratio, converged):
    monitor = hmm.ConvergenceMonitor(tol=0.001, n_iter=100)
    for score in -10, -10 + 8e-4, -10 + 8e-4 * (1 + ratio):
        monitor.report(score)
    assert monitor.converged == converged

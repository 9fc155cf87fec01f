"""The record of a fit, and the test that ends it."""

import math
import sys
from collections import deque

REMAINDER = 100  # in units of `tol`: the most that all further iterations may be projected to gain


class ConvergenceMonitor:
    """`history` holds the log-likelihood before each M-step. Subclass it for a stopping rule of your own."""

    def __init__(self, tol: float, n_iter: int, verbose: bool = False) -> None:
        self.tol, self.n_iter, self.verbose = tol, n_iter, verbose
        self.history: deque[float] = deque()
        self.iter = 0

    def __repr__(self) -> str:
        return f"{type(self).__name__}(iter={self.iter}, tol={self.tol}, history={list(self.history)})"

    def report(self, log_prob: float) -> None:
        if self.verbose:
            gain = log_prob - self.history[-1] if self.history else math.nan
            sys.stderr.write(f"{self.iter + 1:>10d} {log_prob:>16.8f} {gain:>+16.8f}\n")
        self.history.append(log_prob)
        self.iter += 1

    @property
    def converged(self) -> bool:
        """Whether the last change was smaller than `tol`, and the gains are dying away.

        Running out of iterations is not convergence, nor is a fall, nor a crawl across a plateau. Aitken's
        extrapolation tells the last: it takes the gains to come for a geometric series.
        """
        history = self.history
        if len(history) < 2 or not abs(gain := history[-1] - history[-2]) < self.tol:
            return False
        if len(history) < 3 or gain <= 1e-13 * abs(history[-1]):  # no more than rounding
            return True
        return gain * gain < REMAINDER * self.tol * (abs(history[-2] - history[-3]) - gain)

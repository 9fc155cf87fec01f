"""The record of a fit, and the test that ends it."""

import math
import sys
from collections import deque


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
        """Whether the last change was smaller than `tol`. Running out of iterations, or a fall, is not."""
        return len(self.history) >= 2 and abs(self.history[-1] - self.history[-2]) < self.tol

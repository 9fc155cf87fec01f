"""What every benchmark shares: timing, fresh processes and result tables."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.workspace import ROOT


@dataclass
class Result:
    """One table of a performance page. `method` says what was measured, in a few sentences."""

    title: str
    method: str
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        lines = [self.headers, ["---"] * len(self.headers), *self.rows]
        table = "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)
        return f"## {self.title}\n\n{self.method}\n\n{table}\n"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def timed(call: Callable[[], object], budget: float = 0.4) -> tuple[float, object]:
    """The best time in seconds and the result. A call is repeated until `budget` seconds are spent.

    A call slower than the budget runs once, so warm it up first.
    """
    best, spent = float("inf"), 0.0
    while spent < budget:
        start = time.perf_counter()
        result = call()
        took = time.perf_counter() - start
        best, spent = min(best, took), spent + took
    return best, result


# A child inherits its parent's peak memory, so a small launcher stands between them.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3))
"""


def run_process(words: Sequence[object], *, cold: bool = False) -> tuple[float, float]:
    """Wall seconds and peak megabytes of a command. `cold` gives it an empty compile cache."""
    compileall.compile_dir(ROOT / "src", quiet=1)  # as pip does on installing, and has done for the peer
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | ({"NUMBA_CACHE_DIR": cache} if cold else {})
        done = subprocess.run(
            [sys.executable, "-c", LAUNCHER, *map(str, words)], env=env, capture_output=True, text=True
        )
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes

"""Settings of the whole process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

# Set before any estimator is imported, if the whole process is one command that needs no scikit-learn.
plain_estimators = False

_lock = Lock()
_thresholds: list[tuple[int, int, int]] = []  # as each open block of `collecting_seldom` found them


def keep_freed_memory() -> None:
    """Have glibc reuse the memory of temporary arrays, and not fault in new pages for each.

    Its thresholds for giving memory back rise to the largest block yet freed, up to 32 MB; see mallopt(3).
    """
    bytes(31 << 20)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """For work that makes many lasting objects and no cycles, which the collector would keep revisiting.

    Blocks may overlap, on any threads. The last to end restores the thresholds that the first found.
    """
    with _lock:
        _thresholds.append(before := gc.get_threshold())
        gc.set_threshold(before[0] and max(before[0], 100_000))
    try:
        yield
    finally:
        with _lock:
            gc.set_threshold(*_thresholds.pop())

"""Settings of the whole process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Set before any estimator is imported, if the whole process is one command that needs no scikit-learn.
plain_estimators = False


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """For work that makes many lasting objects and no cycles, which the collector would keep revisiting."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], 100_000))
    try:
        yield
    finally:
        gc.set_threshold(*before)

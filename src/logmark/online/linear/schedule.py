"""When things happen while a model learns: the order of predictions and labels, and Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from logmark._core.arrays import Array
from logmark.online.kernels.record_types import LEARN, PREDICT


def learning_schedule(start: int, stop: int, delay: int | None, last: bool) -> Array:
    """The steps for rows `start` to `stop` of a block, whose earlier rows still wait for their labels."""
    rows = np.arange(start, stop)
    if not delay:
        return rows * 4 + (LEARN if delay is None else PREDICT | LEARN)
    steps = np.column_stack([rows * 4 + PREDICT, (rows - delay) * 4 + LEARN]).ravel()
    rest = np.arange(max(stop - delay, 0) if last else stop, stop) * 4 + LEARN
    return np.concatenate([steps[steps >= 0], rest])


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Answer Ctrl-C only at the end, so that the table, its size and its names stay in step."""
    handler, caught = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])

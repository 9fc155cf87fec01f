"""Long tasks on threads. Only the main thread hears Ctrl-C, so the others must be told."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor

from logmark._core.threads import Item, Result, thread_count

_worker = threading.local()


def check_halt() -> None:
    """End the task of this thread if nobody waits for it any more."""
    if hasattr(_worker, "halt") and _worker.halt.is_set():
        raise CancelledError


def map_haltable(
    work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield `work(item)` in order. After a failure, running tasks end at their next `check_halt`."""
    threads, halt = thread_count(n_jobs), threading.Event()
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "halt", halt)) as pool:
        try:
            yield from pool.map(work, items)
        finally:
            halt.set()

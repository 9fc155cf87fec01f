"""Serial kernels on threads, with results in a fixed order so that any `n_jobs` gives the same bits."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from itertools import islice
from numbers import Integral
from typing import TypeVar

from logmark._core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
_worker = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """Threads to use, as in scikit-learn: None is one, -1 every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + int(n_jobs))


def check_halt() -> None:
    """End this thread's task if nobody waits for it any more. Only the main thread hears Ctrl-C."""
    if hasattr(_worker, "halt") and _worker.halt.is_set():
        raise CancelledError


def map_ordered(
    work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, ahead: int = 0
) -> Iterator[Result]:
    """Yield `work(item)` in order. Few items are in flight, which bounds memory and the wait on Ctrl-C.

    While one slow item is awaited, `ahead` more may be worked on, and at least two for each thread.
    """
    threads = thread_count(n_jobs)
    if threads == 1 or (isinstance(items, list | range | tuple) and len(items) < 2):
        yield from map(work, items)
        return
    halt = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "halt", halt))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > max(ahead, 2 * threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        halt.set()
        pool.shutdown(cancel_futures=True)


def map_chunks(
    work: Callable[[int, int], Result], length: int, size: int, n_jobs: int | None
) -> list[Result]:
    """Call `work(start, stop)` on chunks of a fixed size that cover `range(length)`."""
    starts = range(0, length, size)
    return list(map_ordered(lambda start: work(start, min(start + size, length)), starts, n_jobs))


def prefetch(items: Iterable[Item], pool: Executor | None) -> Iterator[Item]:
    """Yield the items of a lazy iterable, while the pool, if there is one, computes the next."""
    if pool is None:
        yield from items
        return
    remaining = iter(items)
    coming = pool.submit(list, islice(remaining, 1))
    while ready := coming.result():
        coming = pool.submit(list, islice(remaining, 1))
        yield ready.pop()

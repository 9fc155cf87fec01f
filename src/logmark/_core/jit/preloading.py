"""Starting Numba while other work waits on a file."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target


@contextmanager
def preloading_numba() -> Iterator[None]:
    """Load Numba's registries on a second thread during the block. The first kernel would wait for them."""

    def load() -> None:
        with global_compiler_lock:
            cpu_target.target_context.refresh()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(load)
        yield

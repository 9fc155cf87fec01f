"""Progress of long work: silent, a bar, or the caller's own function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = bool | Callable[[int, int], None]
# Each is called once, when a kernel is next compiled instead of being loaded from the cache.
awaiting_compile: list[Callable[[], None]] = []


@contextmanager
def tracking(progress: Progress, title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the amount done. True draws a bar on standard error."""
    if callable(progress):
        yield lambda done: progress(done, total)
    elif progress:
        import rich.console
        import rich.progress

        with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=total)
            yield lambda done: bar.update(task, completed=done)
    else:
        yield lambda done: None

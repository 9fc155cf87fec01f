"""How far the reading of a long file has come, for whoever shows progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_part: ContextVar[tuple[float, float]] = ContextVar("part", default=(0, 1))  # its start and its size
_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Callable[[float], None]) -> Iterator[None]:
    """Within it, `listener` hears each share that is read. It never goes back."""
    furthest = 0.0

    def forward(share: float) -> None:
        nonlocal furthest
        listener(furthest := max(furthest, share))

    token = _listener.set(forward)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def reading_part(start: float, size: float) -> Iterator[None]:
    """Within it, a share is that of one file, which makes up this part of the log."""
    token = _part.set((start, size))
    try:
        yield
        report(1)
    finally:
        _part.reset(token)


def report(share: float) -> None:
    if listener := _listener.get():
        start, size = _part.get()
        listener(start + size * share)

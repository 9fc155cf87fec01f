"""How far the reading of a long file has come, for whoever shows progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Callable[[float], None]) -> Iterator[None]:
    """Within it, `listener` hears each share that is read. A second file never takes it back."""
    furthest = 0.0

    def forward(share: float) -> None:
        nonlocal furthest
        listener(furthest := max(furthest, share))

    token = _listener.set(forward)
    try:
        yield
    finally:
        _listener.reset(token)


def report(share: float) -> None:
    if listener := _listener.get():
        listener(share)

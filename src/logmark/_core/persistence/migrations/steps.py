"""Building blocks of an upgrade."""

from collections.abc import Callable
from typing import Any, TypeAlias

from logmark._core.persistence.registry import Record

Upgrade: TypeAlias = Callable[[Record], Any]


def renamed(tag: str | None = None, /, **names: str) -> Upgrade:
    """An upgrade that gives a record a new tag, and its fields new names, as `old="new"`."""
    return lambda record: Record(
        tag or record.tag, {names.get(name, name): value for name, value in record.fields.items()}
    )

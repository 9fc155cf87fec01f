"""Imports of optional dependencies."""

import importlib
from typing import Any

from logmark._core.errors import LogmarkError


class MissingExtraError(LogmarkError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        message = f'This needs {module}. In the logmark checkout, run: pip install ".[{extra}]"'
        raise MissingExtraError(message) from error


def axes_or_new(ax: Any, size: tuple[float, float] = (8, 4)) -> Any:
    """The matplotlib axes that the caller gave, or those of a new figure."""
    if ax is not None:
        return ax
    return import_extra("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]

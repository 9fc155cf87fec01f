"""The errors and warnings that logmark raises on purpose."""

import difflib
import warnings
from collections.abc import Iterable
from itertools import islice


class LogmarkError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(LogmarkError, ValueError):
    """The data or an argument is wrong; the message names the cause."""


class CellTypeError(InputError, TypeError):
    """A cell holds something that is neither text nor a number."""


class LimitError(InputError):
    """The job is past a stated limit of size."""


class ModelFileError(LogmarkError, ValueError):
    """A model cannot be saved, or a model file cannot be read."""


class LogmarkWarning(UserWarning):
    """The call succeeded, but the user should know something about the result."""


def warn(message: str) -> None:
    warnings.warn(message, LogmarkWarning, stacklevel=3)


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    shown = [repr(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def unknown(what: str, value: object, known: Iterable[object]) -> InputError:
    """An error for a name that is not among the known ones, with the likeliest intended."""
    known = list(known)
    close = difflib.get_close_matches(str(value), [str(name) for name in known[:1000]], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {what} {value!r}; known: {listing(known)}.{hint}")

"""The whole command that repeats a run with `--feedback`, for the report to show."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

FLAGS = {"groups": "group", "types": "type"}
FEEDBACK = "verdicts.csv"


def rerun_command(log: Any, keywords: Mapping[str, Any]) -> str:
    """From the arguments of `find`. If one is an object that no command can name, it is a Python call."""
    given = {name: value for name, value in keywords.items() if value is not None and not _is_empty(value)}
    logs = list(_texts(log))
    options = [(FLAGS.get(name, name), text) for name, value in given.items() for text in _texts(value)]
    if None in logs or any(text is None for _, text in options):
        arguments = [
            _source("log", log),
            *(f"{name}={_source(name, value)}" for name, value in given.items()),
        ]
        return f"logmark.find({', '.join(arguments)}, feedback={FEEDBACK!r})"
    words = ["logmark", "find", *(f"./{path}" if path[:1] == "-" else path for path in map(str, logs))]
    for name, text in options:
        flag = f"--{name.replace('_', '-')}"
        if given.get(name) is True:
            words.append(flag)
        else:
            words += [f"{flag}={text}"] if str(text).startswith("-") else [flag, str(text)]
    return shell_words([*words, "--feedback", FEEDBACK])


def shell_words(words: Sequence[str]) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _is_empty(value: Any) -> bool:
    return isinstance(value, list | tuple | dict) and not value


def _texts(value: Any) -> Iterator[str | None]:
    """A value as the words of a repeated option. None stands for an object, such as a frame."""
    if isinstance(value, Mapping):
        yield from (f"{key}={text}" for key, inner in value.items() for text in _texts(inner))
    elif isinstance(value, list | tuple):
        yield from (text for inner in value for text in _texts(inner))
    elif isinstance(value, str | os.PathLike | int | float | date):
        yield str(value).encode(errors="replace").decode()  # a file's name need not be UTF-8
    else:
        yield None


def _source(name: str, value: Any) -> str:
    """A value as Python source, or the argument's name in place of an object."""
    texts = list(_texts(value))
    if None in texts:
        return name
    if isinstance(value, list | tuple):
        return repr(texts)
    return repr(value if isinstance(value, int | float | Mapping) else texts[0])

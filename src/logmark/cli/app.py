"""The list of commands, and the one place where errors become messages."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from logmark._core import process
from logmark._core.errors import LogmarkError
from logmark._core.progress import awaiting_compile
from logmark._core.version import VERSION
from logmark.cli.output import note

COMPILING = "Compiling for this machine, which takes a few seconds, once."
ABOUT = """Find the few episodes worth remembering in a timestamped log.

Example: `logmark find examples/airports.csv.gz`
"""
# Each has a module of its name, which holds a function of that name or, for an engine, an `app`.
WORKFLOW = ("find", "view", "search", "similar", "watch", "evaluate", "inspect")
ENGINES = ("hmm", "network", "online", "prototypes")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. Bad input ends it with one line and exit status 1; bad usage, with status 2."""
    if arguments is None:
        _prepare_process(sys.argv[1:])
    os.umask(umask := os.umask(0o077))  # a command may narrow it
    awaiting_compile[:] = [lambda: note(COMPILING)]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except BrokenPipeError:
        _drop_output()
        sys.exit(141)
    except KeyboardInterrupt:
        note("Interrupted.")
        sys.exit(130)
    except LogmarkError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.strerror}: {error.filename}" if error.filename else str(error))
    except MemoryError:
        _fail("Out of memory.")
    finally:
        os.umask(umask)
        awaiting_compile.clear()
        if arguments is None:
            gc.freeze()  # Python would search every library's objects for cycles as it exits


def _prepare_process(words: list[str]) -> None:
    if words and words[0] in (*ENGINES, "inspect"):
        process.plain_estimators = True
    # Imports make hundreds of thousands of lasting objects, which the default would keep revisiting.
    gc.set_threshold(200_000, 10, 10)
    if words[:1] in (["find"], ["online"]):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # they would only spin beside its own threads
    if words[:1] == ["find"]:
        gc.set_threshold(2_000_000)  # so that most jobs end before the first search
        process.keep_freed_memory()
        os.environ["PYTHONSAFEPATH"] = "1"  # its workers must import nothing from the current folder
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _run(words: list[str]) -> None:
    from cyclopts import App, CycloptsError

    app = App(
        name="logmark",
        help=ABOUT,
        version=VERSION,
        result_action="return_none",
        suppress_keyboard_interrupt=False,
    )
    names = (*WORKFLOW, *ENGINES)
    named = [word for word in words[:1] if word in names]
    for place, name in enumerate(named or names):
        module = import_module(f"logmark.cli.commands.{name}")
        app.command(getattr(module, "app" if name in ENGINES else name), name=name)
        app[name].sort_key = place
    try:
        app(words, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        error.verbose = False
        _fail(f"{error} See `{' '.join(['logmark', *(error.command_chain or named)])} --help`.", 2)


def _drop_output() -> None:
    """Python would try to write what is left, and complain, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int = 1) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    note("Error: " + " ".join(line.strip() for line in message.splitlines()))
    sys.exit(status)

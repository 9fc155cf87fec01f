"""The list of commands, and the one place where errors become messages."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App

from logmark._core.errors import LogmarkError
from logmark._core.progress import awaiting_compile
from logmark.cli.output import note

COMPILING = "Compiling for this machine, which takes a few seconds, once."
# Each is imported only when it runs or its help is shown.
COMMANDS = {
    "find": "find:find",
    "search": "search:search",
    "similar": "similar:similar",
    "watch": "watch:watch",
    "evaluate": "evaluate:evaluate",
    "inspect": "inspect:inspect",
    "hmm": "hmm:app",
    "network": "network:app",
    "online": "online:app",
    "prototypes": "prototypes:app",
}


def build() -> App:
    app = App(
        name="logmark",
        help="Find the few episodes worth remembering in a timestamped log.",
        version=lambda: version("logmark"),
        result_action="return_none",
    )
    for name, target in COMMANDS.items():
        app.command(f"logmark.cli.{target}", name=name)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. Bad input ends it with one message and exit status 1."""
    awaiting_compile[:] = [lambda: note(COMPILING)]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            build()(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except LogmarkError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.strerror}: {error.filename}" if error.filename else str(error))
    except MemoryError:
        _fail("Out of memory.")
    finally:
        awaiting_compile.clear()


def _fail(message: str) -> None:
    note(f"Error: {message}")
    sys.exit(1)

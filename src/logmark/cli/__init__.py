"""The `logmark` command."""

from logmark.cli.app import main

__all__ = ["main"]

"""`logmark inspect`."""

from pathlib import Path

from logmark.cli.output import say


def inspect(model: Path, /) -> None:
    """Describe any model file.

    Example: `logmark inspect airports-landmarks/model.logmark`

    Parameters
    ----------
    model
        A file written by a logmark command or by `logmark.save`.
    """
    from logmark._core.persistence.archive import load

    loaded = load(model)
    say(f"{model}: {type(loaded).__name__}, {model.stat().st_size:,} bytes")
    if hasattr(loaded, "summary"):
        say(loaded.summary())

"""`logmark view`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from logmark.cli.options import Flag
from logmark.cli.output import note, say


def view(
    folder: Annotated[Path, Parameter(name="DIR")],
    /,
    *,
    no_open: Flag = False,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535), show_default=False)] = 0,
) -> None:
    """Browse a run, and teach it: verdicts and names are saved in its folder as you click.

    Example: `logmark view airports-landmarks`

    Parameters
    ----------
    folder
        The folder that `logmark find` wrote.
    no_open
        Start no browser; only print the address.
    port
        The port on 127.0.0.1. Default: any that is free.
    """
    import webbrowser
    from threading import Thread

    from logmark.report.viewer import Viewer
    from logmark.workflow.open_folder import OpenFolder

    with Viewer(OpenFolder(folder), port, warn=note) as viewer:
        say(viewer.address)
        sys.stdout.flush()
        note(f"Verdicts are saved in {folder} as you give them. Press Ctrl-C to stop.")
        if not no_open:  # a browser in the terminal returns only when it is closed
            Thread(target=webbrowser.open, args=[viewer.address], daemon=True).start()
        viewer.serve()

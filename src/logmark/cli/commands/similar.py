"""`logmark similar`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from logmark.cli.commands.search import show_episodes
from logmark.cli.output import deliver, say, when
from logmark.cli.result_files import keep_as_private_as


def similar(
    folder: Annotated[Path, Parameter(name="DIR")],
    which: Annotated[list[str], Parameter(name="RANK_OR_TIME")],
    /,
    *,
    entity: str | None = None,
    top: int = 10,
    out: Path | None = None,
) -> None:
    """List the episodes that are most like one.

    Example: `logmark similar airports-landmarks 1`

    Parameters
    ----------
    folder
        The folder that `logmark find` wrote.
    which
        The episode's rank, its name, or a time or date within it.
    entity
        Only this value of the --by column.
    top
        List this many.
    out
        Write the result to a .csv, .json or .jsonl file.
    """
    from logmark.landmarks.search import api
    from logmark.landmarks.search.index import EpisodeIndex

    index = EpisodeIndex.open(folder)
    episode = api.locate(index, " ".join(which), entity)
    found = api.similar(index, episode["rank"][0], entity=entity, top=top)
    whose = f" of {episode[index.by][0]}" if index.by else ""
    start = when(episode["start"].dt.epoch("us")[0], index.step)
    say(f"Like number {episode['rank'][0]}{whose}, {start}: {episode['reasons'][0]}\n")
    if out is not None:
        keep_as_private_as([folder / "episodes.parquet" if folder.is_dir() else folder])
        deliver(found, out)
    elif len(found):
        show_episodes(found, index)
    else:
        say("There is no other episode.")

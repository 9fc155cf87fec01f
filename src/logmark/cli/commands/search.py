"""`logmark search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from logmark._core.text import titled
from logmark.cli.output import deliver, say, show_table, when
from logmark.cli.result_files import keep_as_private_as

if TYPE_CHECKING:
    import polars as pl

    from logmark.landmarks.search.index import EpisodeIndex

MOST_SHOWN = 20


def search(
    folder: Annotated[Path, Parameter(name="DIR")],
    /,
    *words: str,
    before: str | None = None,
    after: str | None = None,
    within: str | None = None,
    entity: str | None = None,
    top: int | None = None,
    out: Path | None = None,
) -> None:
    """Find episodes again by what happened and when.

    Example: `logmark search airports-landmarks "friday evening windy"`

    Parameters
    ----------
    folder
        The folder that `logmark find` wrote.
    words
        Names, channels, states, words of the reasons, weekdays, months, dates and times of day.
    before
        Show what came before a landmark (its rank or name) or a time, nearest first.
    after
        Show what came after it.
    within
        How far to look before or after, such as 2d.
    entity
        Only this value of the --by column.
    top
        List this many. Default: 20 on the screen, and all in a file.
    out
        Write the result to a .csv, .json or .jsonl file.
    """
    from logmark.landmarks.search import api
    from logmark.landmarks.search.index import EpisodeIndex

    index, query = EpisodeIndex.open(folder), " ".join(words)
    found = api.search(index, query, before=before, after=after, within=within, entity=entity, top=top)
    if out is not None:
        keep_as_private_as([folder / "episodes.parquet" if folder.is_dir() else folder])
        deliver(found, out)
    elif len(found):
        show_episodes(found.head(top or MOST_SHOWN), index)
        if top is None and len(found) > MOST_SHOWN:
            say(f"... and {len(found) - MOST_SHOWN:,} more; --top or --out gives them.")
    if found.is_empty():
        _explain(index, query, narrowed=(before, after, entity) != (None, None, None))


def _explain(index: "EpisodeIndex", query: str, narrowed: bool) -> None:
    from logmark.landmarks.search.parser import parse_query
    from logmark.landmarks.search.vocabulary import Vocabulary

    counts = [f"{text!r} fits {match.mask.sum():,}" for text, match in parse_query(Vocabulary(index), query)]
    alone = f" Of all {len(index.episodes):,}, {', '.join(counts)}." if counts else ""
    say(f"No episode matches{' within those bounds' if narrowed else ''}.{alone}")


def _why(row: dict[str, Any]) -> str:
    also = f"; also {row['also']}" if row.get("also") else ""
    context = f" ({row['context']})" if row["context"] else ""
    return titled(row["reasons"], row["name"], row["own_name"]) + also + context


def show_episodes(episodes: "pl.DataFrame", index: "EpisodeIndex") -> None:
    import polars as pl

    from logmark.logs.parsing.durations import format_duration

    by = [index.by] if index.by else []
    numbers = [name for name in ("likeness", "score") if name in episodes.columns]
    rows = [
        [
            row["rank"] if row["landmark"] else f"({row['rank']})",
            *(row[name] for name in by),
            when(row["start"], index.step),
            format_duration(row["end"] - row["start"]),
            *(f"{row[name]:.2f}" for name in numbers),
            _why(row),
        ]
        for row in episodes.with_columns(pl.col("start", "end").cast(pl.Int64)).iter_rows(named=True)
    ]
    show_table(["#", *by, "start", "lasts", *numbers, "why"], rows)
    if not episodes["landmark"].all():
        say("A number in brackets is an episode that is no landmark.")

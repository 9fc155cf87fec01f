"""Spotify's streaming history: the year in its account data, and the extended history.

Both date a play by its end, in UTC. https://support.spotify.com/article/understanding-my-data/
"""

from collections.abc import Iterator

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import TableColumns
from logmark.logs.timeline import HOUR

ARTISTS = ("artistName", "podcastName", "master_metadata_album_artist_name", "episode_show_name")
TITLES = ("trackName", "episodeName", "master_metadata_track_name", "episode_name", "audiobook_title")


def _plays(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    extended = "ms_played" in frame.columns
    milliseconds = declare.number("ms_played" if extended else "msPlayed").clip(lower_bound=0)
    yield DeclaredTable(
        "music",
        frame,
        [
            declare.amount("listening", milliseconds / 60_000, "min"),
            declare.events("plays"),
            declare.context("artist", _text(frame, ARTISTS)),
            declare.context("title", _text(frame, TITLES)),
        ],
        end="ts" if extended else "endTime",
        duration=milliseconds * 1000,
        utc=True,
        step=HOUR,
        priority=int(extended),  # it repeats the account data's plays, to the second
    )


def _text(frame: pl.DataFrame, names: tuple[str, ...]) -> pl.Expr:
    """The first of these columns that a row fills. A private session has none."""
    text = pl.coalesce(*(pl.col(name).cast(pl.String) for name in names if name in frame.columns), None)
    if "incognito_mode" not in frame.columns:
        return text
    return pl.when(pl.col("incognito_mode").cast(pl.String).ne_missing("true")).then(text)


EXPORTS = (
    Export("Spotify", TableColumns("endTime", "msPlayed"), _plays),
    Export("Spotify", TableColumns("ts", "ms_played"), _plays),
)

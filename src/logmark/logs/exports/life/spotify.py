"""Spotify's streaming history: the year in its account data, and the extended history.

Both date a play by its end, in UTC. https://support.spotify.com/article/understanding-my-data/
"""

from collections.abc import Iterator

import polars as pl

from logmark.logs.exports import declare
from logmark.logs.exports.export_protocol import DeclaredTable, Export
from logmark.logs.exports.signatures import TableColumns
from logmark.logs.timeline import DAY, HOUR

ARTISTS = ("artistName", "podcastName", "master_metadata_album_artist_name", "episode_show_name")
TITLES = ("trackName", "episodeName", "master_metadata_track_name", "episode_name", "audiobook_title")
LONGEST_OFFLINE = 90 * DAY // 1000  # milliseconds; past that, the device's clock was wrong
CLOCK = pl.col("ts").cast(pl.String).str.head(19).str.replace(" ", "T")
ENDS = CLOCK.str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False).dt.epoch("ms")


def _plays(frame: pl.DataFrame) -> Iterator[DeclaredTable]:
    extended = "ms_played" in frame.columns
    milliseconds = declare.number("ms_played" if extended else "msPlayed").clip(lower_bound=0)
    if extended:
        frame = _without_copies(_dated_when_played(frame, milliseconds), milliseconds)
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


def _dated_when_played(frame: pl.DataFrame, milliseconds: pl.Expr) -> pl.DataFrame:
    """An offline play's `ts` is when the device came back online. `offline_timestamp` has its start."""
    if not {"offline", "offline_timestamp"} <= set(frame.columns):
        return frame
    stamp = declare.number("offline_timestamp")
    end = pl.when(stamp < 1e11).then(1000 * stamp).otherwise(stamp) + milliseconds  # some are in seconds
    offline = (pl.col("offline").cast(pl.String) == "true") & (ENDS - end).is_between(0, LONGEST_OFFLINE)
    written = pl.when(offline).then(end).cast(pl.Int64).cast(pl.Datetime("ms")).dt.to_string("%FT%TZ")
    return frame.with_columns(ts=pl.coalesce(written, pl.col("ts").cast(pl.String)))


def _without_copies(frame: pl.DataFrame, milliseconds: pl.Expr) -> pl.DataFrame:
    """A play may be listed again, with an end too near for the track to have been played twice."""
    plays = frame.select(end=ENDS, length=milliseconds, title=_first(frame, TITLES)).with_row_index()
    plays = plays.sort("title", "length", "end")
    same = pl.all_horizontal(pl.col("title", "length") == pl.col("title", "length").shift())
    copies = plays.filter(same & (pl.col("end").diff() < pl.col("length") / 2))["index"]
    return frame.filter(~pl.int_range(pl.len()).is_in(copies.cast(pl.Int64).implode()))


def _first(frame: pl.DataFrame, names: tuple[str, ...]) -> pl.Expr:
    present = (pl.col(name).cast(pl.String) for name in names if name in frame.columns)
    return pl.coalesce(*present, pl.lit(None, pl.String))


def _text(frame: pl.DataFrame, names: tuple[str, ...]) -> pl.Expr:
    """The first of these columns that a row fills. A private session has none."""
    text = _first(frame, names)
    if "incognito_mode" not in frame.columns:
        return text
    return pl.when(pl.col("incognito_mode").cast(pl.String).ne_missing("true")).then(text)


EXPORTS = (
    Export("Spotify", TableColumns("endTime", "msPlayed"), _plays),
    Export("Spotify", TableColumns("ts", "ms_played"), _plays),
)

"""An inverted index: each episode's terms, and the entries that lead from words to terms.

A term is a fact about an episode, such as that its wind was high. All that words mean is settled here.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from logmark._core.text import vocabulary
from logmark.landmarks.results import LOG_SILENCE
from logmark.landmarks.search.index import EpisodeIndex
from logmark.landmarks.search.tokens import spellings, stem
from logmark.logs.timeline import Channel

DIRECTIONS = {
    **dict.fromkeys("high higher more many much lots heavy strong up spike peak rise".split(), "high"),  # noqa: SIM905
    **dict.fromkeys("low lower less fewer few little weak down drop dip".split(), "low"),  # noqa: SIM905
    **dict.fromkeys(("rare", "unusual"), "rare"),
}
SWITCHES = {"high": "on", "low": "off"}
# Everyday words for a high and for a low value, and the words that such channels have in their names.
SYNONYMS = [
    ("loud noisy", "quiet silent", "noise loud loudness sound audio db decibel"),
    ("hot warm heat", "cold cool chilly freezing", "temperature temp celsius fahrenheit"),
    ("bright sunny", "dark dim", "light lux brightness illuminance"),
    ("windy gusty", "calm", "wind gust"),
    ("rain rainy wet", "dry", "rain rainfall precipitation precip"),
    ("humid damp", "dry", "humidity"),
    ("", "fog foggy misty", "visibility"),
    ("active walking", "still", "step motion movement acc acceleration activity"),
    ("fast", "slow", "speed"),
    ("late delayed slow", "fast", "delay latency"),
    ("far away", "", "distance"),
    (
        "busy crowded",
        "quiet empty",
        "people passenger ride rider visitor occupancy device traffic request count",
    ),
]
# Terms that the reasons put in other words, as regular expressions.
IN_REASONS = {"new": "first time", "outage": "at zero for|no data for", LOG_SILENCE: "no data for"}
TYPES = vocabulary("deviation change absence silence outage stuck variance missed combination record shape")
# The terms that a verdict can change. The page works them out for itself, under the same names.
TAUGHT = {
    "landmark": pl.col("landmark"),
    "kept": pl.col("verdict") == "keep",
    "dismissed": pl.col("verdict") == "dismiss",
    "named": pl.col("name").is_not_null(),
    "repeat": pl.col("repeat_of").is_not_null(),
}
SIGN_TERM = pl.concat_str(pl.lit("sign"), "channel", "direction", "state", separator="\0", ignore_nulls=True)


class Entry(NamedTuple):
    """The phrases that find some terms: one or more of `words`, with any of the others, in any order."""

    words: Sequence[str]
    terms: Sequence[str]
    optional: Sequence[str] = ()
    modifiers: Sequence[str] = ("",)  # directions, or exact words. Without "", one must be typed
    field: str = ""  # within one, an entry that has the very words hides those that only resemble them


def fixed_terms(index: EpisodeIndex) -> pl.DataFrame:
    """A `rank` and a `term` in each row, and a `text` for a sign that the reasons leave out."""
    told = pl.concat_str("type", "reasons", separator=" ").str.to_lowercase()
    types = told.str.extract_all(rf"\b({'|'.join(sorted(TYPES))})\b").list.unique(maintain_order=True)
    terms: list[pl.Expr] = [
        pl.when(pl.col("reasons").str.contains(said)).then(pl.lit(term)) for term, said in IN_REASONS.items()
    ]
    terms += [_labelled("context", "context"), *([_labelled("entity", index.by)] if index.by else [])]
    signs = index.signs.drop_nulls("channel").select("rank", "text", term=SIGN_TERM)
    typed = index.episodes.select("rank", term=types).explode("term").drop_nulls()
    return pl.concat([signs, typed, *_rows(index, terms)], how="diagonal")


def taught_terms(index: EpisodeIndex) -> pl.DataFrame:
    terms = [pl.when(test).then(pl.lit(word)) for word, test in TAUGHT.items()]
    return pl.concat(_rows(index, [*terms, _labelled("name", "name")]))


def _labelled(kind: str, column: str) -> pl.Expr:
    return pl.lit(f"{kind} ") + pl.col(column)


def _rows(index: EpisodeIndex, terms: list[pl.Expr]) -> list[pl.DataFrame]:
    return [index.episodes.select("rank", term=term).drop_nulls() for term in terms]


def keywords(index: EpisodeIndex) -> dict[str, list[str]]:
    """Words that find terms by themselves, and only as they are spelt here."""
    sides = defaultdict(list)
    for _, side, _, term in _distinct_signs(index):
        sides[side].append(term)
    own = {word: [word] for word in (*TAUGHT, "new", *sorted(TYPES))}
    return own | {word: sides[side] for word, side in DIRECTIONS.items()}


def label_entries(index: EpisodeIndex, kind: str) -> list[Entry]:
    """For each "name", "context" or "entity". "ann" is not Anne or Annabel where there is an Ann."""
    column, field = (index.by, kind) if kind == "entity" else (kind, "")
    values = index.episodes[column].drop_nulls().unique(maintain_order=True) if column else ()
    return [Entry(spellings(value), [f"{kind} {value}"], field=field) for value in values]


def channel_entries(index: EpisodeIndex) -> Iterator[Entry]:
    signs = defaultdict(list)
    for name, side, state, term in _distinct_signs(index):
        signs[name].append((side, state, term))
    for channel in index.channels:
        words = spellings(f"{channel.name} {channel.group}")
        by_side = defaultdict(list)
        for side, state, term in signs[channel.name]:
            by_side[side].append(term)
            if state is not None:  # "heavy rain" finds the state "rain"
                yield Entry(spellings(state), [term], words, ("", "high", "low", "rare"))
        yield from _directed(channel, words, by_side)
        yield Entry(["data"], [*by_side["silence"], LOG_SILENCE], ["from", *words], ("no",))


def _directed(channel: Channel, words: list[str], by_side: dict[str, list[str]]) -> Iterator[Entry]:
    """A channel as a whole and in each direction, by its own words and by everyday ones."""
    field, stems, everyday = f"channel {channel.name}", set(map(stem, spellings(channel.name))), set()
    for high, low, subjects in SYNONYMS:
        for synonyms, side, other in (high.split(), "high", "low"), (low.split(), "low", "high"):
            if synonyms and stems & set(map(stem, subjects.split())):
                # "heavy fog" is fog, though visibility is then low.
                yield Entry(synonyms, by_side[side], words, ("", "high", "rare", "of"), field)
                yield Entry(synonyms, by_side[other], words, ("low",), field)
                everyday.update(synonyms)
    own = [word for word in words if word not in everyday]  # "rain" is never the lack of it
    yield Entry(own, [term for terms in by_side.values() for term in terms], (), ("", "rare"), field)
    for side, switch in SWITCHES.items():
        yield Entry(own, by_side[side], (), (side, switch if channel.kind == "flag" else "of"), field)


def _distinct_signs(index: EpisodeIndex) -> list[tuple[str, str, str | None, str]]:
    signs = index.signs.select("channel", "direction", "state").drop_nulls("channel")
    return signs.unique(maintain_order=True).with_columns(term=SIGN_TERM).rows()

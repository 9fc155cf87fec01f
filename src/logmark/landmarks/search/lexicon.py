"""A run's vocabulary as plain data, with which the page searches as `logmark search` does."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from logmark.landmarks.search import parser, time_terms, vocabulary
from logmark.landmarks.search.index import EpisodeIndex
from logmark.landmarks.search.vocabulary import Vocabulary, tokenise

NumberedSign = tuple[int, str, int | None]  # a channel's number, its direction, and its state's number


def build_lexicon(
    index: EpisodeIndex, ranks: Collection[int]
) -> tuple[dict[str, Any], dict[int, list[NumberedSign]]]:
    """The words of the language and of the episodes with these ranks, and by rank each episode's signs."""
    known = Vocabulary(index)
    channels = {name: number for number, name in enumerate(known.channels)}
    states: dict[tuple[str, str], int] = {}
    signs: dict[int, list[NumberedSign]] = defaultdict(list)
    for rank, channel, side, state in index.signs.select("rank", "channel", "direction", "state").iter_rows():
        if rank in ranks and channel is not None:
            number = None if state is None else states.setdefault((channel, state), len(states))
            signs[rank].append((channels[channel], side, number))
    everyday = sorted({word for high, low, _ in vocabulary.SYNONYMS for word in f"{high} {low}".split()})
    words = {
        "channels": [
            {"name": name, "words": own, "group": known.groups[name]} for name, own in known.channels.items()
        ],
        "states": [(channels[key[0]], known.states[key]) for key in states],
        "flags": [word for each in index.channels if each.kind == "flag" for word in tokenise(each.name)],
        "synonyms": {
            word: [(channels[name], side) for name, side in sides.items()]
            for word in everyday
            if (sides := known.synonym_directions(word))
        },
    }
    return words | _language(), signs


def _language() -> dict[str, Any]:
    patterns = {
        "word": vocabulary.WORD.pattern,
        "skipped": vocabulary.SKIPPED,
        "beforeClock": vocabulary.BEFORE_CLOCK,
        "ending": vocabulary.ENDING,
        "dashed": parser.DASHED,
    }
    return {
        "patterns": {name: _for_javascript(pattern) for name, pattern in patterns.items()},
        "forms": time_terms.FORMS,
        "periods": {word: vars(period) for word, period in time_terms.PERIODS.items()},
        "directions": dict(sorted(vocabulary.DIRECTIONS.items())),
        "switches": parser.SWITCHES,
        "types": sorted(vocabulary.TYPE_WORDS),
        "fillers": sorted(parser.FILLERS),
        "negations": sorted(parser.NEGATIONS),
        "until": sorted(parser.UNTIL),
        "mostWords": parser.MOST_WORDS,
    }


def _for_javascript(pattern: str) -> str:
    """There the class of word characters holds only ASCII."""
    letters = r"\p{L}\p{N}"
    pattern = pattern.replace(r"[^\W_]", f"[{letters}]").replace(r"[\w", f"[_{letters}")
    return pattern.replace(r"\w", f"[_{letters}]")

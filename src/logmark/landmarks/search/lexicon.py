"""A run's vocabulary as plain data, with which the page searches as `logmark search` does."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from logmark.landmarks.search import parser, terms, time_terms, tokens, vocabulary
from logmark.landmarks.search.index import EpisodeIndex


def build_lexicon(index: EpisodeIndex) -> tuple[dict[str, Any], dict[int, list[int]]]:
    """The words that find the episodes, and by rank the numbers of each one's terms.

    Names and the terms that verdicts change are left to the page, which learns of them first.
    """
    numbers: dict[str, int] = {}
    by_rank: dict[int, list[int]] = defaultdict(list)
    for rank, term in terms.fixed_terms(index).select("rank", "term").iter_rows():
        by_rank[rank].append(numbers.setdefault(term, len(numbers)))

    def numbered(own: Sequence[str]) -> list[int | str]:
        return [numbers.get(term, term) for term in own]

    labels = terms.label_entries(index, "context") + terms.label_entries(index, "entity")
    entries = [*terms.channel_entries(index), *labels]
    patterns = {name: getattr(tokens, name.upper()) for name in ("word", "skipped", "before_clock", "ending")}
    return {
        "entries": [entry._replace(terms=numbered(entry.terms)) for entry in entries],  # type: ignore[arg-type]
        "keywords": {word: numbered(own) for word, own in terms.keywords(index).items()},
        "patterns": {
            name: _for_javascript(own) for name, own in (patterns | {"dashed": parser.DASHED}).items()
        },
        "forms": list(map(_for_javascript, time_terms.FORMS)),
        "periods": {word: vars(period) for word, period in time_terms.PERIODS.items()},
        "directions": terms.DIRECTIONS,
        "fillers": sorted(vocabulary.FILLERS),
        "negations": sorted(parser.NEGATIONS),
        "until": sorted(parser.UNTIL),
        "mostWords": parser.MOST_WORDS,
    }, by_rank


def _for_javascript(pattern: str) -> str:
    """There the class of word characters holds only ASCII, and a named group has no P."""
    letters = r"\p{L}\p{N}"
    pattern = pattern.replace(r"[^\W_]", f"[{letters}]").replace(r"[\w", f"[_{letters}")
    return pattern.replace(r"\w", f"[_{letters}]").replace("(?P<", "(?<")
